import { endingOf, quote } from "./sql-text.js";

const TOLERANCE = 1e-9;
const TIMESTAMP = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(\.\d+)?Z?$/;
const EXACT_NUMBER = /^-?\d+(\.\d+)?$/;

/** One spelling for each timestamp and decimal. */
function plain(value) {
  if (typeof value !== "string") return value;
  const withoutZeros = (text) => text.replace(/(\.\d*?)0+$/, "$1").replace(/\.$/, "");
  if (TIMESTAMP.test(value)) return withoutZeros(value.replace(TIMESTAMP, "$1 $2$3"));
  return EXACT_NUMBER.test(value) ? withoutZeros(value) : value;
}

function sameValue(a, b) {
  if (Object.is(a, b) || plain(a) === plain(b)) return true;
  if (a === null || b === null) return false;
  // Floats arrive as numbers, but for those so large that they are whole.
  const isFloat = (value) =>
    typeof value === "number" || (Math.abs(value) > 2 ** 53 && String(Number(value)) === value);
  return (isFloat(a) && isFloat(b)) || typeof a !== typeof b ? Math.abs(a - b) <= TOLERANCE * Math.abs(b) : false;
}

const sameRow = (a, b) => a.length === b.length && a.every((value, i) => sameValue(value, b[i]));
export const sameRows = (a, b) => a.length === b.length && a.every((row, i) => sameRow(row, b[i]));

function sorted(rows) {
  const keyOf = (row) =>
    row.map((value) => (typeof value === "number" ? value.toPrecision(6) : plain(value))).join("\0");
  return rows
    .map((row) => [keyOf(row), row])
    .sort(([a], [b]) => (a < b ? -1 : Number(a > b)))
    .map(([, row]) => row);
}

/** Whether each of `rows` is in the reference's answer to the query without its LIMIT. */
async function areAllCandidates(rows, body, reference) {
  const names = rows[0].map((_, i) => `c${i}`);
  const narrowing = names.flatMap((name, i) => {
    const values = rows.map((row) => row[i]);
    if (!values.every((value) => typeof value === "string")) return [];
    return `${name} IN (${[...new Set(values)].map((value) => quote(plain(value)))})`;
  });
  const candidates = await reference(`FROM (${body}) t(${names}) WHERE ${[...narrowing, "true"].join(" AND ")}`);
  return rows.every((row) => {
    const found = candidates.findIndex((candidate) => sameRow(row, candidate));
    return found >= 0 && candidates.splice(found, 1);
  });
}

/**
 * Says "same", "same but for ties" or "DIFFERENT". `subject` and `reference` run a query on each engine.
 *
 * ORDER BY and LIMIT leave ties open. Answers that differ still pass if each of our rows is a row of the reference's
 * answer without the LIMIT, and the engines agree once the query is also ordered by all its columns.
 */
export async function compareAnswers(sql, ours, theirs, subject, reference) {
  if (sameRows(ours, theirs)) return "same";
  const { body, limit, isOrdered } = endingOf(sql);
  const areSameSet = sameRows(sorted(ours), sorted(theirs));
  if (areSameSet && !isOrdered) return "same";
  if (ours.length !== theirs.length) return "DIFFERENT";
  if (!areSameSet && !(limit && (await areAllCandidates(ours, body, reference)))) return "DIFFERENT";
  const total = `${body}${isOrdered ? "," : " ORDER BY"} ${ours[0].map((_, i) => i + 1).join(", ")}${limit}`;
  return sameRows(await subject(total), await reference(total)) ? "same but for ties" : "DIFFERENT";
}
