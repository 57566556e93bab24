import { Lexer, type Token } from "../../sql/lexer.js";

const MAY_DIFFER = /pg_catalog|\bCOLLATE\b|ISOLATION\s+LEVEL\s*;?\s*$/i;
const SHOW_ISOLATION = /^\s*SHOW\s+TRANSACTION\s+ISOLATION\s+LEVEL\s*;?\s*$/i;
const CATALOG_COLLATION = /^(default|C)$/;

function tokensOf(sql: string): Token[] {
  const lexer = new Lexer(sql, 0, { backslashEscapes: false });
  const tokens: Token[] = [];
  try {
    for (let token = lexer.next(); token.type !== "end"; token = lexer.next()) tokens.push(token);
  } catch {
    // The parser reports it.
  }
  return tokens;
}

/**
 * Blanks out what PostgreSQL's tools write only to be safe from a search path: `pg_catalog.`, `OPERATOR(...)` around an
 * operator, and the default collation. Every other character keeps its place, for the positions in errors.
 */
export function inOwnSpelling(sql: string): string {
  if (!MAY_DIFFER.test(sql)) return sql;
  if (SHOW_ISOLATION.test(sql)) return "SHOW transaction_isolation";
  const all = tokensOf(sql);
  const isSchema = (i: number): boolean =>
    all[i]?.type !== "string" && all[i]?.text === "pg_catalog" && all[i + 1]?.key === ".";
  const blanked = all.filter((_, i) => isSchema(i) || isSchema(i - 1));
  const rest = all.filter((_, i) => !isSchema(i) && !isSchema(i - 1));
  for (const [i, token] of rest.entries()) {
    if (token.key === "COLLATE" && CATALOG_COLLATION.test(rest[i + 1]?.text)) blanked.push(token, rest[i + 1]);
    if (token.key !== "OPERATOR" || rest[i + 1]?.key !== "(") continue;
    const close = rest.slice(i + 2, i + 5).find(({ key }) => key === ")");
    if (close) blanked.push(token, rest[i + 1], close);
  }
  const characters = sql.split("");
  for (const { start, end } of blanked) characters.fill(" ", start, end);
  return characters.join("");
}
