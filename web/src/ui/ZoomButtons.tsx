const STEP = 1.5;

interface Zoomable {
  zoomBy: (factor: number) => void;
  fit: () => void;
}

/** Handles the keys that do what the buttons do, and says whether it was one of them. */
export function zoomByKey(key: string, { zoomBy, fit }: Zoomable) {
  if (key === "+" || key === "=") zoomBy(STEP);
  else if (key === "-") zoomBy(1 / STEP);
  else if (key === "0") fit();
  else return false;
  return true;
}

export function ZoomButtons({ zoomBy, fit }: Zoomable) {
  return (
    <div class="zoom">
      <button
        class="repeats"
        aria-label="Zoom out"
        title="Zoom out (−)"
        onClick={() => zoomBy(1 / STEP)}
      >
        −
      </button>
      <button class="repeats" aria-label="Zoom in" title="Zoom in (+)" onClick={() => zoomBy(STEP)}>
        +
      </button>
      <button title="Show all (0)" onClick={fit}>
        Fit
      </button>
    </div>
  );
}
