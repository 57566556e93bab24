export const quote = (text) => `'${text.replaceAll("'", "''")}'`;

const TRAILING_LIMIT = /\s+LIMIT\s+\d+(\s+OFFSET\s+\d+)?\s*$/i;

/** The parts of a query that decide which of its answers are right. */
export function endingOf(sql) {
  const limit = TRAILING_LIMIT.exec(sql)?.[0] ?? "";
  const body = sql.slice(0, sql.length - limit.length);
  let outermost = body.replace(/'[^']*'/g, "");
  while (/\([^()]*\)/.test(outermost)) outermost = outermost.replace(/\([^()]*\)/g, "");
  return { body, limit, isOrdered: /\bORDER\s+BY\b/i.test(outermost) };
}
