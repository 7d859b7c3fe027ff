import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { MapDetail, NodeDetail, Placement } from "../api/types.ts";
import { renew } from "../state/plans.ts";
import { counted, figure, ms } from "../ui/format.ts";
import { Legend } from "../ui/Legend.tsx";
import { Failure } from "../ui/states.tsx";
import { ZoomButtons, zoomByKey } from "../ui/ZoomButtons.tsx";
import { MapCanvas, slowest } from "./canvas.ts";

const KEY_STEP_PX = 60;
const LISTED = 30;
const DRAGS: Record<string, [number, number] | undefined> = {
  ArrowLeft: [KEY_STEP_PX, 0],
  ArrowRight: [-KEY_STEP_PX, 0],
  ArrowUp: [0, KEY_STEP_PX],
  ArrowDown: [0, -KEY_STEP_PX],
};

interface Props {
  placement: Placement;
  /** The chosen node, and its way to the sink. */
  route: NodeDetail["route"] | undefined;
  onChoose: (id: string) => void;
}

/** The keyboard's way to a node. */
function InView({ detail, onChoose }: { detail: MapDetail; onChoose: Props["onChoose"] }) {
  const { nodes, nodes_in_view, complete } = detail;
  return (
    <details>
      <summary>
        {counted(nodes_in_view, "node")} in view
        {!complete && `, ${figure(nodes.length)} of them as dots and the rest as shade`}
      </summary>
      <div class="examples" role="group" aria-label="Nodes in view">
        {nodes.slice(0, LISTED).map(({ id }) => (
          <button key={id} class="small" onClick={() => onChoose(id)}>
            {id}
          </button>
        ))}
      </div>
    </details>
  );
}

export function MapView({ placement, route, onChoose }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [map, setMap] = useState<MapCanvas>();
  useLayoutEffect(() => {
    if (!canvas.current) return;
    const created = new MapCanvas(canvas.current, onChoose);
    setMap(created);
    return () => created.destroy();
  }, [onChoose]);
  useLayoutEffect(() => map?.show(placement, route), [map, placement, route]);

  const zoom = { zoomBy: (factor: number) => map?.zoomBy(factor), fit: () => map?.fit() };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const drag = DRAGS[event.key];
    if (drag) map?.drag(...drag);
    if (drag ?? zoomByKey(event.key, zoom)) event.preventDefault();
  };
  const { data, error } = map?.detail.state.value ?? {};
  const retry = () => {
    renew();
    map?.detail.reload();
  };
  const ramp = `Latency, 0 to ${ms(slowest(placement))}`;
  return (
    <div class="figure">
      <Failure error={error} retry={retry} />
      <div
        class="stage"
        role="application"
        tabIndex={0}
        aria-label="Map. Arrow keys pan, plus and minus zoom."
        onKeyDown={onKeyDown}
      >
        <canvas class="drawing" ref={canvas} />
      </div>
      <div class="figure-foot">
        <Legend entries={{ sink: "Sink", aggregator: "Aggregator", link: "Link", ramp }} />
        <ZoomButtons {...zoom} />
      </div>
      {data?.is_schematic && (
        <small>These nodes have no positions, so each ring is one hop further from the sink.</small>
      )}
      {data ? (
        <InView detail={data} onChoose={onChoose} />
      ) : (
        <small role="status">{error ? "No map" : "Drawing the map…"}</small>
      )}
    </div>
  );
}
