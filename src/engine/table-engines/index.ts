import type { TableDefinition } from "../../catalog/definitions.js";
import { fail, type Span } from "../../common/errors.js";
import { didYouMean } from "../../common/suggest.js";
import { dictionaryEngine } from "../dictionaries/engine.js";
import type { TableEngine } from "./definition.js";
import { distributedEngine } from "./distributed.js";
import { mergeEngine } from "./merge.js";
import { mergeTreeEngines } from "./merge-trees.js";
import { remoteEngines } from "./remote.js";
import { liveViewEngine, materializedViewEngine, viewEngine } from "./views.js";

const logEngines = ["Log", "TinyLog", "StripeLog"].map(
  (name): TableEngine => ({ name, summary: "A merge tree that keeps its rows as they came.", storage: "disk" }),
);

export const tableEngines = (): readonly TableEngine[] => [
  ...mergeTreeEngines,
  ...logEngines,
  { name: "Memory", summary: "Keeps its rows in memory, until the database is closed.", storage: "memory" },
  { name: "Null", summary: "Keeps no rows, but feeds its materialized views.", storage: "none" },
  dictionaryEngine,
  ...remoteEngines,
  distributedEngine,
  { name: "Set", summary: "A merge tree with no key, for the right side of IN.", storage: "disk" },
  mergeEngine,
  viewEngine,
  liveViewEngine,
  materializedViewEngine,
];

let byName: ReadonlyMap<string, TableEngine> | undefined;

function lookUp(name: string, span?: Span): TableEngine {
  byName ??= new Map(tableEngines().map((engine) => [engine.name.toLowerCase(), engine]));
  const engine = byName.get(name.toLowerCase());
  if (engine) return engine;
  const hint =
    didYouMean(
      name,
      tableEngines().map((known) => known.name),
    ) ?? "system.table_engines lists the engines";
  return fail("UNKNOWN_STORAGE", `Unknown table engine ${name}`, { span, hint });
}

export const engineOf = ({ engine }: TableDefinition): TableEngine => lookUp(engine.name);

/** For CREATE TABLE. */
export function findTableEngine({ name, span }: Readonly<{ name: string; span: Span }>): TableEngine {
  const engine = lookUp(name, span);
  if (engine.createdBy)
    fail("INCORRECT_QUERY", `A table of the engine ${name} is made by ${engine.createdBy}`, { span });
  return engine;
}
