import type { ExecutionDetail, Query, SourceFigures } from "../../api/types.ts";
import { open } from "../../state/address.ts";
import { partnersOf, startsWorkers } from "../../state/catalog.ts";
import { followable, type Followed, showResults } from "../../state/figures.ts";
import { submit, watch } from "../../state/plans.ts";
import { Card } from "../../ui/Card.tsx";
import { duration, figure, listed, sentence } from "../../ui/format.ts";
import { explain, Failure, Warnings } from "../../ui/states.tsx";
import { type Stat, Stats } from "../../ui/Stats.tsx";
import { when, withTimes } from "../../ui/time.ts";
import { useAction } from "../../ui/useAction.ts";
import { StateBadge } from "../StateBadge.tsx";
import { StopButton } from "../StopButton.tsx";
import { StartWorkers } from "../workers/StartWorkers.tsx";
import { DROPPED } from "./figures.tsx";

function Choice({ shown }: { shown: Followed }) {
  if (followable.value.length < 2) return null;
  return (
    <div class="examples" role="group" aria-label="Queries">
      {followable.value.map((each) => (
        <button
          key={each.id}
          class="small"
          aria-pressed={each.id === shown.id}
          onClick={() => showResults(each)}
        >
          {each.request.name}
          {!each.query && " (stopped)"}
        </button>
      ))}
    </div>
  );
}

const absent = (sources: SourceFigures[]) =>
  sources.filter(({ state }) => state === "absent").map(({ name }) => name);

function Totals({ results, sources, has_windows, lag_ms }: ExecutionDetail) {
  const sum = (read: (source: SourceFigures) => number) =>
    sources.reduce((total, source) => total + read(source), 0);
  const ifAny = (label: string, count: number, about: string): Stat[] =>
    count > 0 ? [[label, figure(count), about]] : [];
  const dropped = {
    Malformed: "malformed",
    Late: "late",
    "In the future": "future",
    Untimed: "untimed",
    Lost: "lost",
  } as const;
  const ofWindows: Stat[] = [
    ["Incomplete", figure(results.incomplete_rows), "Written rows whose window misses a source."],
  ];
  if (lag_ms !== null)
    ofWindows.push([
      "Behind",
      duration(lag_ms / 1000),
      "How far the slowest source's time is behind the clock.",
    ]);
  return (
    <Stats
      entries={[
        ["Rows written", figure(results.rows), "The results that the sink has."],
        ["Rows read", figure(sum(({ rows }) => rows)), "By the sources' present workers."],
        [
          "Sources",
          `${figure(sources.length - absent(sources).length)} of ${figure(sources.length)}`,
          "Those whose node has not failed.",
        ],
        ...(has_windows ? ofWindows : []),
        ...ifAny(
          "Revisions",
          results.revision,
          "How often windows were written again, with rows that they had missed.",
        ),
        ...ifAny("Refused", results.refused_rows, "Results that the sink's server did not take."),
        ...(Object.keys(dropped) as (keyof typeof dropped)[]).flatMap((label) =>
          ifAny(
            label,
            sum((source) => source[dropped[label]]),
            DROPPED[label],
          ),
        ),
      ]}
    />
  );
}

/** What is wrong now. What was wrong is in the timeline. */
function Trouble({
  query: { execution, error },
  detail,
}: {
  query: Query;
  detail: ExecutionDetail | undefined;
}) {
  const { state, reason, node, lacking_workers } = execution;
  if (state === "finished")
    return (
      <p class="notice good" role="status">
        It has finished: its sources have ended, and all results are written.
      </p>
    );
  const [stuck, gone] = [detail?.stuck, absent(detail?.sources ?? [])];
  const cause = [
    node !== null && `It failed on ${node}.`,
    reason ? sentence(reason) : stuck && `It is stuck: ${withTimes(stuck)}.`,
    error && explain(error),
  ].filter(Boolean);
  return (
    <>
      {cause.length > 0 && (
        <p class={`notice ${state === "failed" ? "bad" : "warn"}`} role="status">
          {cause.join(" ")}
        </p>
      )}
      <Warnings
        lines={
          gone.length > 0
            ? [
                `New results lack the rows of ${listed(gone)}, which ${gone.length === 1 ? "has" : "have"} failed`,
              ]
            : []
        }
      />
      {lacking_workers.length > 0 && !startsWorkers.value && <StartWorkers />}
    </>
  );
}

export function ExecutionCard({
  shown,
  detail,
}: {
  shown: Followed;
  detail: ExecutionDetail | undefined;
}) {
  const { query, request, stopped_at_ms } = shown;
  const action = useAction();
  const partners = query ? partnersOf(query) : [];
  const note = (
    <>
      {query ? <StateBadge query={query} /> : <span class="badge">stopped</span>}
      {[request.name, query?.strategy ?? request.strategy].filter(Boolean).join(" · ")}
    </>
  );
  const actions = query ? (
    <>
      <button
        class="small"
        title="Show its plan"
        onClick={() => {
          watch(query);
          open("plan");
        }}
      >
        Plan
      </button>
      <StopButton query={query} action={action} onStop={() => showResults(query)} />
    </>
  ) : (
    <button
      class="small"
      aria-disabled={action.busy}
      onClick={() => action.run(() => submit(request))}
    >
      Submit again
    </button>
  );
  return (
    <Card title="Execution" note={note} actions={actions}>
      <Choice shown={shown} />
      <Failure error={action.error} />
      <div class="halves">
        <pre class="sql" tabIndex={0} role="group" aria-label="SQL">
          {request.query?.trim()}
        </pre>
        {detail && detail.deployments.length > 0 && <Totals {...detail} />}
      </div>
      {partners.length > 0 && (
        <small>
          It shares operators with {listed(partners)}, so its links and sources count for all of
          them.
        </small>
      )}
      {query && <Trouble query={query} detail={detail} />}
      {stopped_at_ms !== undefined && (
        <p class="notice plain" role="status">
          It was stopped at {when(stopped_at_ms, false)}. Its results stay here for an hour.
        </p>
      )}
    </Card>
  );
}
