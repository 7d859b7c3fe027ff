/** A press that moves less than this is a tap. */
const TAP_PX = 5;

export interface Gestures {
  drag: (dx: number, dy: number) => void;
  zoom: (factor: number, x: number, y: number) => void;
  tap: (x: number, y: number) => void;
}

/** Turns mouse, wheel and fingers into drags, zooms and taps. */
export function watchGestures(element: HTMLElement, on: Gestures) {
  const pointers = new Map<number, { x: number; y: number }>();
  let travelled = 0;

  element.onpointerdown = ({ pointerId, offsetX: x, offsetY: y }) => {
    element.setPointerCapture(pointerId);
    travelled = pointers.size > 0 ? Infinity : 0;
    pointers.set(pointerId, { x, y });
  };
  element.onpointermove = ({ pointerId, offsetX: x, offsetY: y }) => {
    const last = pointers.get(pointerId);
    if (!last) return;
    pointers.set(pointerId, { x, y });
    travelled += Math.hypot(x - last.x, y - last.y);
    const other = [...pointers].find(([id]) => id !== pointerId)?.[1];
    if (!other) on.drag(x - last.x, y - last.y);
    else
      on.zoom(
        Math.hypot(x - other.x, y - other.y) /
          (Math.hypot(last.x - other.x, last.y - other.y) || 1),
        other.x,
        other.y,
      );
  };
  element.onpointerup = ({ pointerId, offsetX, offsetY }) => {
    if (pointers.delete(pointerId) && travelled < TAP_PX) on.tap(offsetX, offsetY);
  };
  element.onpointercancel = ({ pointerId }) => pointers.delete(pointerId);
  element.onwheel = (event) => {
    event.preventDefault();
    const pixels =
      event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : event.deltaY * 30;
    on.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), event.offsetX, event.offsetY);
  };
}
