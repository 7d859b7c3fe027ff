import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { figure, known } from "./format.ts";
import { Pager } from "./Pager.tsx";

export interface Column<T> {
  title: string;
  /** A heading over it and its neighbours of the same group. */
  group?: string;
  class?: string;
  cell: (row: T) => ComponentChildren;
}

/** Two columns: what is measured, and what the plan or the topology predicts. */
export function beside<T>(
  group: string | undefined,
  read: (row: T) => [measured: number | null, predicted: number | null],
  show = figure,
): Column<T>[] {
  return [
    { group, title: "Measured", class: "measured", cell: (row) => known(read(row)[0], show) },
    { group, title: "Predicted", class: "predicted", cell: (row) => known(read(row)[1], show) },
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

function Head<T>({ columns }: Pick<Props<T>, "columns">) {
  const grouped = columns.filter(({ group }) => group);
  const heading = (column: Column<T>, at: number) => (
    <th
      key={at}
      scope="col"
      class={column.class}
      rowSpan={grouped.length > 0 && !column.group ? 2 : 1}
    >
      {column.title}
    </th>
  );
  const upper = (column: Column<T>, at: number) => {
    if (!column.group) return heading(column, at);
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

export function Table<T>({ label, columns, rows, keyOf, classOf }: Props<T>) {
  return (
    <div class="scrolls">
      <table aria-label={label}>
        <Head columns={columns} />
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

/** Shows `size` rows at a time. */
export function PagedTable<T>({ rows, size = 10, ...table }: Props<T> & { size?: number }) {
  const [asked, turn] = useState(0);
  const offset = asked < rows.length ? asked : 0;
  return (
    <>
      <Table {...table} rows={rows.slice(offset, offset + size)} />
      <Pager total={rows.length} size={size} offset={offset} onTurn={turn} />
    </>
  );
}

/** Keeps the order otherwise, so that rows do not jump about as their figures change. */
export const troubledFirst = <T,>(rows: T[], isTroubled: (row: T) => boolean) =>
  rows.toSorted((a, b) => Number(isTroubled(b)) - Number(isTroubled(a)));
