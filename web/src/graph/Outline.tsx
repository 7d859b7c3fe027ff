import type { ComponentChildren } from "preact";
import type { Box, Diagram } from "./diagram.ts";

/** Deeper levels are not indented further. */
const MOST_INDENTS = 8;

interface Props {
  label: string;
  diagram: Diagram;
  legend: ComponentChildren;
  chosen?: string;
  onChoose?: (id: string) => void;
}

/** Each box once, under the one that it sends to. A route counts before an idle link. */
function lines({ boxes, arrows }: Diagram) {
  const targets = (id: string) => {
    const own = arrows.filter(({ from }) => from === id);
    const used = own.filter(({ look }) => look !== "idle");
    return { all: (used.length > 0 ? used : own).map(({ to }) => to), isUsed: used.length > 0 };
  };
  const left = new Map(boxes.map((box) => [box.id, { box, ...targets(box.id) }]));
  const found: { box: Box; depth: number; also: string[] }[] = [];
  const visit = (box: Box, depth: number, also: string[]) => {
    left.delete(box.id);
    found.push({ box, depth, also });
    const senders = [...left.values()].filter(({ all }) => all.includes(box.id));
    for (const sender of senders) left.delete(sender.box.id);
    for (const { box: sender, all, isUsed } of senders)
      visit(sender, depth + 1, isUsed ? all.filter((id) => id !== box.id) : []);
  };
  const ends = [...left.values()].sort((a, b) => a.all.length - b.all.length);
  for (const { box } of ends) if (left.has(box.id)) visit(box, 0, []);
  return found;
}

/** A diagram as an indented list, from the sink down. */
export function Outline({ label, diagram, legend, chosen, onChoose }: Props) {
  const titleOf = (id: string) => diagram.boxes.find((box) => box.id === id)?.title;
  return (
    <div class="figure">
      <ul class="outline" aria-label={label}>
        {lines(diagram).map(({ box: { id, title, detail, chips, look }, depth, also }) => (
          <li
            key={id}
            class={depth > 0 ? "sends" : undefined}
            style={{ marginLeft: `${Math.min(depth, MOST_INDENTS) * 14}px` }}
            aria-current={id === chosen}
          >
            {!chips && (
              <span class={`key ${look ?? "plain"}`} role="img" aria-label={look ?? "not used"} />
            )}
            {onChoose ? (
              <button class="link" onClick={() => onChoose(id)}>
                {title}
              </button>
            ) : (
              <b>{title}</b>
            )}
            {chips?.map(({ text, role }) => (
              <span key={role + text} class={`chip ${role}`}>
                {text}
              </span>
            ))}
            {detail && <code>{detail}</code>}
            {also.length > 0 && <small>also to {also.map(titleOf).join(", ")}</small>}
          </li>
        ))}
      </ul>
      {legend}
    </div>
  );
}
