import { BlockTable, pieceOf } from "../../catalog/block-table.js";
import { NumbersTable } from "../../catalog/numbers-table.js";
import { types } from "../../types/data-type.js";
import { clustersTable } from "../remote/clusters.js";
import { accessTables } from "./access.js";
import type { SystemTable } from "./define.js";
import { dictionariesTable } from "./dictionaries.js";
import { functionsTable } from "./functions.js";
import { informationSchema } from "./information-schema.js";
import { processorsLogTable, queryLogTable } from "./logs.js";
import { partTables } from "./parts.js";
import { processesTable } from "./processes.js";
import { schemaTables } from "./schema.js";
import { settingsTable } from "./settings.js";

const SYSTEM_DATABASE = "system";

const ENDLESS = { first: 0n, count: Number.POSITIVE_INFINITY, step: 1n };
const DUMMY = [{ name: "dummy", type: types.UInt8 }];
const one = new BlockTable("system.one", DUMMY, [pieceOf(DUMMY, [[0]])], "ReadFromSystemOne");
const numbers = new NumbersTable("system.numbers", ENDLESS, false);
const parallelNumbers = new NumbersTable("system.numbers_mt", ENDLESS, true);

/** Each is opened anew for each statement that reads it. Make one with `defineSystemTable`. */
const systemTables = new Map<string, SystemTable>([
  ["numbers", () => numbers],
  ["numbers_mt", () => parallelNumbers],
  ["one", () => one],
  clustersTable,
  dictionariesTable,
  functionsTable,
  processesTable,
  ...accessTables,
  processorsLogTable,
  queryLogTable,
  settingsTable,
  ...schemaTables,
  ...partTables,
]);

/** The databases that are always there, and that cannot be changed. */
export const builtInDatabases = new Map([
  [SYSTEM_DATABASE, systemTables],
  ["information_schema", informationSchema],
]);
