import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { theme } from "../ui/theme.ts";
import { ZoomButtons, zoomByKey } from "../ui/ZoomButtons.tsx";
import { GraphCanvas } from "./canvas.ts";
import type { Diagram } from "./diagram.ts";
import { Outline } from "./Outline.tsx";

interface Props {
  label: string;
  diagram: Diagram;
  legend: ComponentChildren;
  chosen?: string;
  onChoose?: (id: string) => void;
}

/** There a drawing would be cut off or too small to read, and a swipe on it would not scroll the page. */
const small = matchMedia("(max-width: 640px), (pointer: coarse) and (max-width: 1100px)");
const isSmall = signal(small.matches);
small.addEventListener("change", () => (isSmall.value = small.matches));

export const GraphView = (props: Props) =>
  isSmall.value ? <Outline {...props} /> : <Drawing {...props} />;

/** A graph that is also a list box: arrow keys move between its boxes, and Enter chooses one. */
function Drawing({ label, diagram, legend, chosen, onChoose }: Props) {
  const container = useRef<HTMLDivElement>(null);
  const choose = useRef(onChoose);
  choose.current = onChoose;
  const [canvas, setCanvas] = useState<GraphCanvas>();
  const [cursor, setCursor] = useState<string>();
  const prefix = useId();
  const colour = theme.value;
  // Live updates bring equal diagrams, which need no new layout.
  const drawn = JSON.stringify(diagram);

  useLayoutEffect(() => {
    if (!container.current) return;
    const created = new GraphCanvas(container.current, (id) => choose.current?.(id), setCursor);
    setCanvas(created);
    return () => created.destroy();
  }, []);
  useEffect(() => canvas?.draw(diagram, colour), [canvas, drawn, colour]);
  useEffect(() => {
    canvas?.mark("chosen", chosen);
    canvas?.mark("cursor", cursor);
  }, [canvas, drawn, colour, chosen, cursor]);

  const { boxes } = diagram;
  const at = boxes.findIndex((box) => box.id === cursor);
  const zoom = { zoomBy: (factor: number) => canvas?.zoomBy(factor), fit: () => canvas?.fit() };
  const moveTo = (id: string | undefined) => {
    setCursor(id);
    if (id !== undefined) canvas?.reveal(id);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key.startsWith("Arrow"))
      moveTo(cursor && at >= 0 ? canvas?.neighbour(cursor, key) : boxes[0]?.id);
    else if (key === "Home") moveTo(boxes[0]?.id);
    else if (key === "End") moveTo(boxes.at(-1)?.id);
    else if (key === "PageDown") moveTo(boxes[(at + 1) % boxes.length]?.id);
    else if (key === "PageUp") moveTo(boxes.at(Math.max(at, 0) - 1)?.id);
    else if ((key === "Enter" || key === " ") && cursor !== undefined) onChoose?.(cursor);
    else if (!zoomByKey(key, zoom)) return;
    event.preventDefault();
  };

  return (
    <div class="figure">
      <div
        class={`stage ${at >= 0 && onChoose ? "pointing" : ""}`}
        role="listbox"
        tabIndex={0}
        aria-label={label}
        aria-activedescendant={at >= 0 ? `${prefix}-${at}` : undefined}
        onKeyDown={onKeyDown}
        onFocus={(event) => {
          if (at < 0 && event.currentTarget.matches(":focus-visible")) moveTo(boxes[0]?.id);
        }}
        onBlur={({ relatedTarget }) => {
          // The inspector hands the focus back, and then the cursor is where it was.
          if (!(relatedTarget instanceof Element && relatedTarget.matches("aside")))
            setCursor(undefined);
        }}
      >
        <div class="drawing" ref={container} aria-hidden="true" />
        {boxes.map((box, index) => (
          <div
            key={box.id}
            id={`${prefix}-${index}`}
            class="unseen"
            role="option"
            aria-selected={box.id === chosen}
          >
            {box.description}
          </div>
        ))}
      </div>
      <div class="figure-foot">
        {legend}
        <ZoomButtons {...zoom} />
        {at >= 0 && (
          <p class="caption" aria-hidden="true">
            {boxes[at]?.description}
          </p>
        )}
      </div>
    </div>
  );
}
