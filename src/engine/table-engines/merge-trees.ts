import type { ColumnDefinition, Folding, KeyDefinition, TableDefinition } from "../../catalog/definitions.js";
import { fail } from "../../common/errors.js";
import { columnsOf } from "../../expressions/expression.js";
import type * as ast from "../../sql/ast.js";
import { elementsOf } from "../../sql/build.js";
import { isNumber, typeName } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import { findColumn } from "../insert-columns.js";
import type { TableEngine } from "./definition.js";

type Requirement = Readonly<{ wanted: string; fits(column: ColumnDefinition): boolean }>;

const isWord = ({ type }: ColumnDefinition): boolean => layoutOf(type).kind === "integer" && layoutOf(type).width <= 8;
const VERSION: Requirement = { wanted: "an integer of up to 64 bits, a date or a timestamp", fits: isWord };
const FLAG: Requirement = {
  wanted: "an integer or a Bool",
  fits: ({ type }) => type.kind === "Int" || type.kind === "Bool",
};
const SIGN: Requirement = { wanted: "a signed integer", fits: ({ type }) => type.kind === "Int" && type.signed };
const SUMMAND: Requirement = { wanted: "a number", fits: ({ type }) => isNumber(type) };

/** Each role that a column has in a folding, with what it asks of the column. */
export function foldingRoles(folding: Folding | undefined): [id: number | undefined, Requirement][] {
  if (folding?.kind === "replacing")
    return [
      [folding.version, VERSION],
      [folding.isDeleted, FLAG],
    ];
  if (folding?.kind === "collapsing")
    return [
      [folding.sign, SIGN],
      [folding.version, VERSION],
    ];
  return folding?.kind === "summing" ? (folding.columns?.map((id) => [id, SUMMAND]) ?? []) : [];
}

/** A merge that adds values up could make two of them equal. */
function checkUniqueKeys({ folding, indexes, sortKey, partitionKey, engine }: TableDefinition): void {
  if (folding?.kind !== "summing" && folding?.kind !== "aggregating") return;
  const idsIn = (keys: readonly KeyDefinition[]): number[] =>
    keys.flatMap(({ expression }) => [...columnsOf(expression)]);
  const kept = idsIn([...sortKey, ...partitionKey]);
  const exposed = indexes.find(({ unique, keys }) => unique && !idsIn(keys).every((id) => kept.includes(id)));
  if (exposed)
    fail("BAD_ARGUMENTS", `In a ${engine.name}, the unique key ${exposed.name} can have only columns of the sort key`);
}

export function checkFolding(table: TableDefinition): void {
  const { folding, columns, engine } = table;
  checkUniqueKeys(table);
  for (const [id, { wanted, fits }] of foldingRoles(folding).filter(([id]) => id !== undefined)) {
    const column = columns.find((each) => each.id === id);
    if (!column) fail("ALTER_OF_COLUMN_IS_FORBIDDEN", `The engine ${engine.name} needs the columns that it names`);
    if (fits(column)) continue;
    fail("BAD_TYPE_OF_FIELD", `${engine.name} needs ${wanted} in ${column.name}, which is ${typeName(column.type)}`);
  }
}

function columnIdOf(syntax: ast.Expression, table: TableDefinition): number {
  if (syntax.kind !== "identifier") fail("BAD_ARGUMENTS", `${table.engine.name} takes the names of columns`, syntax);
  const text = syntax.parts.map((part) => part.text).join(".");
  return findColumn({ ...syntax.parts[0], text }, table).id;
}

/** `foldingOf` gets the ids of the columns that each argument names. */
function foldingEngine(
  name: string,
  summary: string,
  [fewest, most]: readonly [number, number],
  foldingOf: (...ids: number[][]) => Folding,
): TableEngine {
  const define = (table: TableDefinition, args: readonly ast.Expression[]): TableDefinition => {
    if (args.length < fewest || args.length > most) {
      const wanted = fewest === most ? fewest : `${fewest} to ${most}`;
      fail("NUMBER_OF_ARGUMENTS_DOESNT_MATCH", `The engine ${name} takes ${wanted} arguments, but got ${args.length}`);
    }
    const folding = foldingOf(...args.map((arg) => elementsOf(arg).map((column) => columnIdOf(column, table))));
    checkFolding({ ...table, folding });
    return { ...table, folding };
  };
  return { name, summary, storage: "disk", hasKeys: true, define };
}

export const mergeTreeEngines: readonly TableEngine[] = [
  { name: "MergeTree", summary: "Keeps its rows in sorted parts, which it merges.", storage: "disk", hasKeys: true },
  foldingEngine("ReplacingMergeTree", "Keeps the latest row of each sort key.", [0, 2], (version, isDeleted) => {
    return { kind: "replacing", version: version?.[0], isDeleted: isDeleted?.[0] };
  }),
  foldingEngine("SummingMergeTree", "Adds up the numbers of each sort key.", [0, 1], (columns) => ({
    kind: "summing",
    columns,
  })),
  foldingEngine("AggregatingMergeTree", "Merges the aggregate states of each sort key.", [0, 0], () => ({
    kind: "aggregating",
  })),
  foldingEngine("CollapsingMergeTree", "A row of sign -1 cancels the one before it.", [1, 1], ([sign]) => ({
    kind: "collapsing",
    sign,
  })),
  foldingEngine(
    "VersionedCollapsingMergeTree",
    "A row of sign -1 cancels one of the same version.",
    [2, 2],
    ([sign], [version]) => {
      return { kind: "collapsing", sign, version };
    },
  ),
];
