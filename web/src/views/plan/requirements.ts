import type { PlanRequest } from "../../api/types.ts";

/** A query's objective and rules, in words. */
export function requirementsOf({ objective, keep_raw_within, max_share }: PlanRequest) {
  return [
    objective && `least ${objective}`,
    keep_raw_within && `raw rows stay within ${keep_raw_within}`,
    max_share && `at most ${max_share} of the sources behind one aggregator`,
  ].filter(Boolean);
}
