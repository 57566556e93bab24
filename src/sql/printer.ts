/** The one way from syntax back to SQL text. What it prints parses to a tree with the same meaning. */

export { clickhouseDialect, dialectOf, nameOf, quoteName } from "./printer/dialect.js";
export { printExpression } from "./printer/expressions.js";
export { printQuery, printTableName } from "./printer/queries.js";
export { printStatement } from "./printer/statements.js";
