import type { Deployment, ExecutionDetail, Repair } from "../../api/types.ts";
import { Card } from "../../ui/Card.tsx";
import { counted, duration, listed, sentence } from "../../ui/format.ts";
import { moment, when, withTimes } from "../../ui/time.ts";

const KINDS = {
  "node-lost": ["bad", "lost"],
  "node-back": ["good", "back"],
  restart: ["warn", "restarted"],
  "link-cut": ["bad", "link cut"],
  "link-back": ["good", "link back"],
  "no-route": ["bad", "cut off"],
  overload: ["warn", "overloaded"],
} as const;
const TONES = { preparing: "warn", started: "good", "rolled-back": "bad" };

interface Entry {
  at: number | null;
  title: string;
  badge: readonly [tone: string, word: string];
  lines: (string | false | null)[];
}

function gapText({
  source,
  first_end_ms: first,
  last_end_ms: last,
}: ExecutionDetail["results"]["gaps"][number]) {
  if (first === last) return `The window that ends at ${when(last)} misses ${source}.`;
  return `The windows that end from ${when(first)} ${Number.isSafeInteger(last) ? `to ${when(last)}` : "on"} miss ${source}.`;
}

const isLoss = ({ kind }: Repair) =>
  kind === "node-lost" || kind === "restart" || kind === "no-route";

/** Whether a loss has cost rows, as far as that is known by now. A gap has event times, so it cannot be matched by the clock. */
function cost(
  repair: Repair,
  { sources, results: { gaps }, has_windows, repairs }: ExecutionDetail,
) {
  const own = isLoss(repair) ? sources.filter(({ node }) => node === repair.node) : [];
  const losses = repairs.filter((it) => it.node === repair.node && isLoss(it));
  const gap = gaps.findLast(({ source }) => own.some(({ name }) => name === source));
  if (gap)
    return losses.length === 1
      ? gapText(gap)
      : `Some windows miss ${gap.source}, for this loss or another.`;
  if (repair === losses.at(-1) && own.some(({ state }) => state === "absent"))
    return "The rows of its source are missing while it is away.";
  if (repair.is_open) return null;
  if (own.length > 0 && !has_windows)
    return "Rows that its source did not receive meanwhile are missing.";
  // A source that was lost itself answers for its own gaps.
  const hasOwnLoss = (node: string) => repairs.some((it) => it.node === node && isLoss(it));
  const hurt = sources.filter(
    ({ name, node, lost }) =>
      lost > 0 || (!hasOwnLoss(node) && gaps.some(({ source }) => source === name)),
  );
  return hurt.length > 0
    ? `Results miss rows of ${listed(hurt.map(({ name }) => name))}, for this or another cause.`
    : "No rows are missing for it.";
}

function ofRepair(repair: Repair, detail: ExecutionDetail, isOver: boolean): Entry {
  const { at_ms, node, cause, kind, is_open, took_ms } = repair;
  const badge = kind ? KINDS[kind] : (["warn", "changed"] as const);
  const outcome =
    took_ms === null
      ? is_open && (isOver ? "It was not repaired." : "Not repaired yet.")
      : `A new plan ran ${duration(took_ms / 1000)} later.`;
  return {
    at: at_ms,
    title: node,
    badge,
    lines: [
      sentence(cause),
      outcome,
      (badge[0] === "bad" || kind === "restart") && cost(repair, detail),
    ],
  };
}

function ofDeployment({ epoch, state, cause, reason, at_ms, took_ms }: Deployment): Entry {
  const took =
    took_ms !== null && state === "started" && `The workers took ${duration(took_ms / 1000)}.`;
  return {
    at: at_ms,
    title: `Epoch ${epoch}`,
    badge: [TONES[state], state.replace("-", " ")],
    lines: [sentence(cause), reason && sentence(reason), took],
  };
}

export function TimelineCard({ detail, isOver }: { detail: ExecutionDetail; isOver: boolean }) {
  const entries = [
    ...detail.repairs.map((repair) => ofRepair(repair, detail, isOver)),
    ...detail.deployments.map(ofDeployment),
    ...detail.notices.map(({ at_ms, node, text }): Entry => ({
      at: at_ms,
      title: node,
      badge: ["", "notice"],
      lines: [sentence(withTimes(text))],
    })),
  ].sort((a, b) => (a.at ?? Infinity) - (b.at ?? Infinity) || 0);
  return (
    <Card title="Timeline" note={counted(entries.length, "event")} class="timeline">
      {entries.length === 0 && <small>It has not been deployed yet.</small>}
      <ol class="rows" tabIndex={0} aria-label="Events, the latest first">
        {entries.toReversed().map(({ at, title, badge: [tone, word], lines }, place) => (
          <li key={entries.length - place} class="stack tight">
            <div class="row">
              <h3>
                {title} <span class={`badge ${tone}`}>{word}</span>
              </h3>
              {at !== null && <small title={moment(at)}>{when(at, false)}</small>}
            </div>
            <small>{lines.filter(Boolean).join(" ")}</small>
          </li>
        ))}
      </ol>
    </Card>
  );
}
