import { fail, type Span } from "./errors.js";

const MOST_COLUMNS = 20_000;

/** `what` is a table, a file or a query. Check before doing work for each column. */
export function checkColumnCount(count: number, what: string, span?: Span): void {
  if (count <= MOST_COLUMNS) return;
  fail("TOO_MANY_COLUMNS", `${what} has ${count} columns, and the limit is ${MOST_COLUMNS}`, { span });
}
