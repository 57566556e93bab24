/** A Glasshouse of this very version. Under the same conventions it evaluates everything as we do. */
import { type Conventions, STANDARD } from "../../common/settings.js";
import { constantSyntax } from "../../expressions/expression-syntax.js";
import { clickhouseDialect, printExpression } from "../../sql/printer.js";
import { type DataType, sameType, typeName, types } from "../../types/data-type.js";
import type { Value } from "../../types/value.js";
import type { Dialect } from "../dialect.js";
import { clickhouse } from "./clickhouse.js";

/** Strings have escapes over HTTP. Numbers keep their spelling, which tells a float from a decimal. */
const LITERALS = { ...clickhouseDialect, number: undefined };

export const constantSql = (value: Value, type: DataType, { semantics }: Conventions = STANDARD): string =>
  printExpression(constantSyntax({ type, value }, semantics), { dialect: LITERALS });

export const castSql = (sql: string, type: DataType): string =>
  `_CAST(${sql}, ${constantSql(typeName(type), types.String)})`;

/** The driver asks for the standard semantics and UTC. */
export function conventionsSql({ semantics, timeZone }: Conventions = STANDARD): string[] {
  return [
    ...(semantics === "standard" ? [] : [`semantics = '${semantics}'`, "join_use_nulls = 1"]),
    ...(timeZone === "UTC" ? [] : [`session_timezone = ${constantSql(timeZone, types.String)}`]),
  ];
}

export const glasshouse: Dialect = {
  ...clickhouse,
  name: "Glasshouse",
  column: (sql, { type }) => ({ sql, type, isStored: true }),
  // Its optimizer may find another nullability than ours did.
  output: ({ sql, type, isStored }, wanted) => (isStored && sameType(type, wanted) ? sql : castSql(sql, wanted)),
  endOfRow: undefined,
  settings: conventionsSql,
  literal: constantSql,
  hasStandardNulls: true,
  hasJoins: true,
};
