import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { rounded } from "../ui/format.ts";
import { type Theme, theme } from "../ui/theme.ts";
import { isDate, when } from "../ui/time.ts";
import type { Series } from "./series.ts";

const HEIGHT = 250;
/** Hues this far apart stay apart, however many there are. Those that come near differ in lightness. */
const GOLDEN_ANGLE = 137.5;
/** By the step between ticks: the tick's form, and what a new year or day adds under it. */
const TICKS = [
  [86_400_000, "{MMM} {D}", "\n{YYYY}", null, null, null, null, null, 1],
  [60_000, "{HH}:{mm}", "\n{MMM} {D}", null, "\n{MMM} {D}", null, null, null, 1],
  [1000, "{HH}:{mm}:{ss}", "\n{MMM} {D}", null, "\n{MMM} {D}", null, null, null, 1],
  [1, "{HH}:{mm}:{ss}.{fff}", "\n{MMM} {D}", null, "\n{MMM} {D}", null, null, null, 1],
];

const tick = new Intl.NumberFormat("en", {
  notation: "compact",
  maximumSignificantDigits: 6,
  signDisplay: "negative",
});

interface Props {
  label: string;
  series: Series;
  /** Whether a line goes on over the times at which its key has no row. */
  spansGaps: boolean;
}

function options(labels: string[], hasDates: boolean, spanGaps: boolean, colour: Theme) {
  const line = { stroke: colour("line"), width: 1 };
  const axis = { stroke: colour("muted"), font: `12px ${colour("sans")}`, grid: line, ticks: line };
  // Without a pointer on the chart, the legend has the newest values.
  const shown =
    (show: (value: number) => string) =>
    (plot: uPlot, value: number | null, of: number, at: number | null) => {
      const figure =
        at === null ? Array.from(plot.data[of] ?? []).findLast((it) => it !== null) : value;
      return typeof figure === "number" ? show(figure) : "–";
    };
  return {
    ms: 1,
    scales: { x: { time: hasDates } },
    axes: [
      { ...axis, space: 100, ...(hasDates && { values: TICKS }) },
      {
        ...axis,
        size: 70,
        values: (_: uPlot, ticks: number[]) => ticks.map((it) => tick.format(it)),
      },
    ],
    series: [
      { label: "Time", value: shown(when) },
      ...labels.map((label, at) => ({
        label,
        spanGaps,
        // A hairline is drawn many times faster.
        width: labels.length > 8 ? 1 : 1.5,
        stroke: `oklch(${Number(colour("series")) + 0.09 * ((at % 3) - 1)} 0.15 ${230 + at * GOLDEN_ANGLE})`,
        value: shown(rounded),
      })),
    ],
  } satisfies Partial<uPlot.Options>;
}

/** Lines over time. Dragging zooms in and holds the view, and a double click lets it go. */
export function Chart({ label, series: { times, lines }, spansGaps }: Props) {
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const isZoomed = useRef(false);
  const [labels, hasDates, colour] = [
    lines.map((line) => line.label),
    isDate(times[0] ?? 0),
    theme.value,
  ];
  const data: uPlot.AlignedData = [times, ...lines.map(({ values }) => values)];

  useEffect(() => {
    const element = host.current;
    if (!element) return;
    const size = () => ({ width: element.clientWidth, height: HEIGHT });
    const hooks = { setSelect: [() => void (isZoomed.current = true)] };
    const created = new uPlot(
      { ...options(labels, hasDates, spansGaps, colour), ...size(), hooks },
      data,
      element,
    );
    const resizes = new ResizeObserver(() => {
      if (element.clientWidth !== created.width) created.setSize(size());
    });
    resizes.observe(element);
    [plot.current, isZoomed.current] = [created, false];
    return () => {
      resizes.disconnect();
      created.destroy();
    };
  }, [JSON.stringify(labels), hasDates, spansGaps, colour]);
  useEffect(() => {
    plot.current?.setData(data, !isZoomed.current);
    if (isZoomed.current) plot.current?.redraw();
  }, [lines]);

  return (
    <div
      class="chart"
      role="group"
      aria-label={label}
      ref={host}
      onDblClick={() => (isZoomed.current = false)}
    />
  );
}
