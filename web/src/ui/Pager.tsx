import { figure } from "./format.ts";

interface Props {
  total: number;
  size: number;
  offset: number;
  onTurn: (offset: number) => void;
}

export function Pager({ total, size, offset, onTurn }: Props) {
  if (offset === 0 && total <= size) return null;
  const turn = (label: string, to: number, possible: boolean) => (
    <button class="small" disabled={!possible} onClick={() => onTurn(to)}>
      {label}
    </button>
  );
  return (
    <div class="row">
      <small>
        {figure(offset + 1)} to {figure(Math.min(offset + size, total))} of {figure(total)}
      </small>
      {turn("Previous", Math.min(offset, Math.ceil(total / size) * size) - size, offset > 0)}
      {turn("Next", offset + size, offset + size < total)}
    </div>
  );
}
