import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { counted } from "../../explain/words.js";
import type { QueryError, Table } from "../server.js";
import { isNumeric, textOf } from "./cells.js";
import { downloadCsv, downloadJsonLines } from "./download.js";

/** As in the style sheet. */
const ROW_PIXELS = 24;
const SPARE_ROWS = 10;
const MEASURED_ROWS = 200;
const LONGEST_CELL = 2000;
const WIDEST_COLUMN = 60;

/** In characters. A lone column, such as that of EXPLAIN, may be as wide as it likes. */
function widthsOf({ columns, rows }: Table): number[] {
  const sample = [...rows.slice(0, MEASURED_ROWS), ...rows.slice(-1)];
  return columns.map(({ name, type }, i) => {
    const longest = Math.max(name.length, 0.85 * type.length, ...sample.map((row) => textOf(row[i]).length));
    return Math.ceil(Math.min(longest, columns.length > 1 ? WIDEST_COLUMN : LONGEST_CELL)) + 3;
  });
}

/** Only the rows in sight are in the document. */
function Grid({ table }: Readonly<{ table: Table }>): JSX.Element {
  const { columns, rows } = table;
  const [scrolled, setScrolled] = useState(0);
  const widths = useMemo(() => [String(rows.length).length + 3, ...widthsOf(table)], [table]);
  const first = Math.max(0, Math.floor(scrolled / ROW_PIXELS) - SPARE_ROWS);
  const shown = rows.slice(first, first + Math.ceil(innerHeight / ROW_PIXELS) + 2 * SPARE_ROWS);
  const classes = columns.map((column) => (isNumeric(column) ? "number" : ""));
  const gap = (count: number): JSX.Element => <tr aria-hidden style={{ height: `${count * ROW_PIXELS}px` }} />;
  return (
    <section
      class="grid"
      aria-label="Rows"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls what has the focus
      tabIndex={0}
      onScroll={(event) => setScrolled(event.currentTarget.scrollTop)}
    >
      <table aria-rowcount={rows.length + 1} style={{ width: `${widths.reduce((a, b) => a + b)}ch` }}>
        <thead>
          <tr>
            <th style={{ width: `${widths[0]}ch` }} />
            {columns.map(({ name, type }, i) => (
              <th key={i} class={classes[i]} title={`${name} ${type}`} style={{ width: `${widths[i + 1]}ch` }}>
                {name}
                <small>{type}</small>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {gap(first)}
          {shown.map((row, offset) => (
            <tr key={first + offset} aria-rowindex={first + offset + 2}>
              <td class="number muted">{first + offset + 1}</td>
              {row.map((cell, i) => {
                const text = textOf(cell).slice(0, LONGEST_CELL);
                return (
                  <td
                    key={i}
                    class={cell === null ? `${classes[i]} muted` : classes[i]}
                    title={text.length + 3 > widths[i + 1] ? text : undefined}
                  >
                    {text.replaceAll("\n", "↵")}
                  </td>
                );
              })}
            </tr>
          ))}
          {gap(rows.length - first - shown.length)}
        </tbody>
      </table>
    </section>
  );
}

export function Result({
  table,
  error,
}: Readonly<{ table: Table | undefined; error: QueryError | undefined }>): JSX.Element {
  if (error) {
    return (
      <div role="alert" class="failure">
        <code>{error.codeName}</code>
        <p>{error.message}</p>
        {error.hint && <p class="muted">{error.hint}</p>}
      </div>
    );
  }
  if (!table?.columns.length) return <p class="note">{table ? "Done." : "Results appear here."}</p>;
  return (
    <div class="result">
      <Grid table={table} />
      <footer class="controls">
        <span>
          {table.isCut
            ? `Only the first ${counted(table.rows.length, "row")} were fetched`
            : counted(table.rows.length, "row")}
        </span>
        <button type="button" onClick={() => downloadCsv(table)}>
          Download CSV
        </button>
        <button type="button" onClick={() => downloadJsonLines(table)}>
          Download JSON Lines
        </button>
      </footer>
    </div>
  );
}
