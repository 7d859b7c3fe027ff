import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { figure, known } from "./format.ts";
import { Pager } from "./Pager.tsx";
import { Glossary } from "./Stats.tsx";

type Rank = number | string | null | undefined;

export interface Column<T> {
  title: string;
  /** A heading over it and its neighbours of the same group. */
  group?: string;
  class?: string;
  about?: string;
  cell: (row: T) => ComponentChildren;
  /** What it is sorted by. */
  rank?: (row: T) => Rank;
}

/** By a column's position. */
export interface Order {
  at: number;
  isDescending: boolean;
}

export function figures<T>(
  title: string,
  read: (row: T) => number | null,
  show = figure,
  about?: string,
): Column<T> {
  return { title, about, class: "varying", cell: (row) => known(read(row), show), rank: read };
}

/** Two columns: what is measured, and what the plan or the topology predicts. */
export function beside<T>(
  group: string | undefined,
  read: (row: T) => [measured: number | null, predicted: number | null],
  about?: string,
  show = figure,
): Column<T>[] {
  return [
    { ...figures("Measured", (row: T) => read(row)[0], show, about), group, class: "measured" },
    { ...figures("Predicted", (row: T) => read(row)[1], show), group, class: "predicted" },
  ];
}

interface Props<T> {
  label: string;
  /** The first one heads its row. */
  columns: Column<T>[];
  rows: T[];
  keyOf: (row: T, at: number) => string | number;
  classOf?: (row: T) => string | undefined;
}

interface Sorting {
  order: Order | undefined;
  onSort: (order: Order | undefined) => void;
}

/** A click sorts figures from the largest and names from A, the next the other way, and the third not at all. */
function Head<T>({ columns, rows, order, onSort }: Pick<Props<T>, "columns" | "rows"> & Sorting) {
  const grouped = columns.filter(({ group }) => group);
  const heading = (column: Column<T>) => {
    const at = columns.indexOf(column);
    const own = order?.at === at ? order : undefined;
    const sort = () => {
      const atFirst = !rows.some((row) => typeof column.rank?.(row) === "string");
      onSort(
        own && own.isDescending !== atFirst
          ? undefined
          : { at, isDescending: own ? !atFirst : atFirst },
      );
    };
    return (
      <th
        key={at}
        scope="col"
        class={column.class}
        title={column.about}
        rowSpan={grouped.length > 0 && !column.group ? 2 : 1}
        aria-sort={own && (own.isDescending ? "descending" : "ascending")}
      >
        {column.rank ? (
          <button class="sorts repeats" onClick={sort}>
            {column.title}
          </button>
        ) : (
          column.title
        )}
      </th>
    );
  };
  const upper = (column: Column<T>, at: number) => {
    if (!column.group) return heading(column);
    const members = grouped.filter(({ group }) => group === column.group);
    return (
      members[0] === column && (
        <th key={at} scope="colgroup" class="group" colSpan={members.length}>
          {column.group}
        </th>
      )
    );
  };
  return (
    <thead>
      <tr>{columns.map(upper)}</tr>
      {grouped.length > 0 && <tr class="lower">{grouped.map(heading)}</tr>}
    </thead>
  );
}

/** Shows the rows as they are given. */
export function Table<T>({
  label,
  columns,
  rows,
  keyOf,
  classOf,
  order,
  onSort,
}: Props<T> & Sorting) {
  return (
    <div class="scrolls" tabIndex={0} role="group" aria-label={`${label}, a table`}>
      <table aria-label={label}>
        <Head columns={columns} rows={rows} order={order} onSort={onSort} />
        <tbody>
          {rows.map((row, place) => (
            <tr key={keyOf(row, place)} class={classOf?.(row)}>
              {columns.map((column, at) => {
                const Cell = at === 0 ? "th" : "td";
                return (
                  <Cell key={at} scope={at === 0 ? "row" : undefined} class={column.class}>
                    {column.cell(row)}
                  </Cell>
                );
              })}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export const byName = new Intl.Collator("en", { numeric: true });

/** What is not known comes last either way. */
function sorted<T>(rows: T[], rank: (row: T) => Rank, isDescending: boolean) {
  const ranked = rows.map((row) => ({ row, by: rank(row) ?? null }));
  ranked.sort(({ by: a }, { by: b }) => {
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    const sign =
      typeof a === "number" && typeof b === "number"
        ? Number(a > b) - Number(a < b)
        : byName.compare(String(a), String(b));
    return isDescending ? -sign : sign;
  });
  return ranked.map(({ row }) => row);
}

/** Sorts all rows, and shows `size` at a time. */
export function PagedTable<T>({
  rows,
  size = 10,
  onTurn,
  ...table
}: Props<T> & { size?: number; onTurn?: () => void }) {
  const [{ asked, order }, setView] = useState<{ asked: number; order?: Order }>({ asked: 0 });
  const offset = asked < rows.length ? asked : 0;
  const rank = order && table.columns[order.at]?.rank;
  const all = useMemo(() => (rank ? sorted(rows, rank, order.isDescending) : rows), [rows, order]);
  const turn = (to: number) => {
    setView({ asked: to, order });
    onTurn?.();
  };
  return (
    <>
      <Table
        {...table}
        rows={all.slice(offset, offset + size)}
        order={order}
        onSort={(next) => setView({ asked: 0, order: next })}
      />
      <Pager total={rows.length} size={size} offset={offset} onTurn={turn} />
      <Glossary terms={table.columns.map(({ group, title, about }) => [group ?? title, about])} />
    </>
  );
}

/** Keeps the order otherwise, so that rows do not jump about as their figures change. */
export const troubledFirst = <T,>(rows: T[], isTroubled: (row: T) => boolean) =>
  rows.toSorted((a, b) => Number(isTroubled(b)) - Number(isTroubled(a)));
