import { aggregateFunctions } from "../../functions/aggregate/index.js";
import type { FunctionInfo } from "../../functions/definition.js";
import { scalarFunctions } from "../../functions/scalar/index.js";
import { windowFunctions } from "../../functions/window/index.js";
import { types } from "../../types/data-type.js";
import { storedFunctions } from "../user-functions.js";
import { defineSystemTable } from "./define.js";

const COLUMNS = {
  name: types.String,
  is_aggregate: types.UInt8,
  alias_to: types.String,
  categories: types.String,
  description: types.String,
  example: types.String,
  example_result: types.String,
  origin: types.String,
  create_query: types.String,
};

type Row = Record<keyof typeof COLUMNS, unknown>;

function rowsOf(
  { name, aliases = [], category, summary, examples }: FunctionInfo,
  kind: "Scalar" | "Aggregate" | "Window",
): Row[] {
  const row = {
    name,
    is_aggregate: Number(kind !== "Scalar"),
    alias_to: "",
    categories: category ?? `${kind} functions`,
    description: summary,
    example: examples.map(({ sql }) => sql).join(";\n"),
    example_result: examples.map(({ result }) => result).join("\n"),
    origin: "System",
    create_query: "",
  };
  return [row, ...aliases.map((alias) => ({ ...row, name: alias, alias_to: name }))];
}

export const functionsTable = defineSystemTable("functions", COLUMNS, (context) => [
  ...scalarFunctions.all().flatMap((definition) => rowsOf(definition, "Scalar")),
  ...aggregateFunctions.all().flatMap((definition) => rowsOf(definition, "Aggregate")),
  ...windowFunctions.all().flatMap((definition) => rowsOf(definition, "Window")),
  ...[...storedFunctions(context)].map(([name, { sql }]) => ({
    ...rowsOf({ name, category: "User functions", summary: "", examples: [] }, "Scalar")[0],
    origin: "SQLUserDefined",
    create_query: sql,
  })),
]);
