const WIDTHS = [12, 12, 8, 12, 12, 12];

export const figure = (value, unit = "") =>
  value === undefined ? "-" : `${value >= 100 ? Math.round(value) : value.toPrecision(3)}${unit}`;

/** How many times better Glasshouse is, where less is better. */
export const ratioOf = (ours, theirs) => (ours === undefined || theirs === undefined ? undefined : theirs / ours);

export function printLine(label, cells, note = "") {
  const padded = WIDTHS.map((width, i) => (cells[i] ?? "").padStart(width));
  console.log(`${label.padEnd(22)}${padded.join("")}  ${note}`.trimEnd());
}

export function printHeading(title) {
  console.log(`\n${title}`);
  printLine("", ["Glasshouse", "DuckDB", "ratio", "first run", "CPU", "DuckDB CPU"], "answers");
}

export function printPair(label, ours, theirs, unit) {
  printLine(label, [figure(ours, unit), figure(theirs, unit), figure(ratioOf(ours, theirs), "×")]);
}

export function printQuery({ name, glasshouse, duckdb, verdict }) {
  const ms = (value) => figure(value, " ms");
  const ratio = figure(ratioOf(glasshouse?.ms, duckdb?.ms), "×");
  const details = [glasshouse?.firstMs, glasshouse?.cpuMs, duckdb?.cpuMs].map(ms);
  printLine(name, [ms(glasshouse?.ms), ms(duckdb?.ms), ratio, ...details], verdict);
}

export const geometricMean = (values) =>
  values.length === 0 ? undefined : Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);

/** The means are over the queries that every engine answered rightly. */
export function printMeans(results) {
  const passed = results.filter(({ failed }) => !failed);
  const mean = (engine) => geometricMean(passed.flatMap((result) => result[engine]?.ms ?? []));
  printPair(`geometric mean of ${passed.length}`, mean("glasshouse"), mean("duckdb"), " ms");
  const failed = results.filter((result) => result.failed).map(({ name }) => name);
  if (failed.length > 0) console.log(`Failed, and not in the mean: ${failed.join(", ")}`);
}
