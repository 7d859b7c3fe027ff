import { answer, api } from "../api/client.ts";
import type { NumberedRow, ResultColumn } from "../api/types.ts";

/** As many as the coordinator keeps, and gives at once. */
const MOST_ROWS = 50_000;
const PAGE_ROWS = 10_000;

/** The page's own copy of a query's results. It outlasts the coordinator. */
export interface History {
  id: number;
  edition: number;
  columns: ResultColumn[];
  /** The oldest first. */
  rows: NumberedRow[];
  next: number;
}

/** With the rows since. It is the same object if there are none. */
export async function extended(id: number, before: History | undefined) {
  let history = before?.id === id ? before : undefined;
  for (;;) {
    const params = { path: { id }, query: { from: history?.next ?? 0, limit: PAGE_ROWS } };
    const { edition, columns, rows, next } = await answer(
      api.GET("/api/v1/queries/{id}/results", { params }),
    );
    if (history && history.edition !== edition) {
      history = undefined;
      continue;
    }
    if (!history || rows.length > 0)
      history = {
        id,
        edition,
        columns,
        rows: (history?.rows ?? []).concat(rows).slice(-MOST_ROWS),
        next,
      };
    if (rows.length < PAGE_ROWS) return history;
  }
}
