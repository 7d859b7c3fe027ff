import { figure } from "./format.ts";

/** With more pages, there are buttons for both ends. */
const FEW_PAGES = 4;

interface Props {
  total: number;
  size: number;
  offset: number;
  onTurn: (offset: number) => void;
}

export function Pager({ total, size, offset, onTurn }: Props) {
  if (offset === 0 && total <= size) return null;
  const last = Math.max(Math.ceil(total / size) - 1, 0) * size;
  const turn = (label: string, to: number) => (
    <button class="small repeats" disabled={to === offset} onClick={() => onTurn(to)}>
      {label}
    </button>
  );
  const isLong = total > FEW_PAGES * size;
  return (
    <div class="row pager">
      <small>
        {figure(offset + 1)} to {figure(Math.min(offset + size, total))} of {figure(total)}
      </small>
      {isLong && turn("First", 0)}
      {turn("Previous", Math.min(Math.max(offset - size, 0), last))}
      {turn("Next", Math.min(offset + size, last))}
      {isLong && turn("Last", last)}
    </div>
  );
}
