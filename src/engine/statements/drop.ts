import { fail } from "../../common/errors.js";
import { findStoredTable, lookUpTable, writableDatabaseOf } from "../names.js";
import type { Handler } from "../result.js";

export const drop: Handler<"drop"> = async ({ object, names, ifExists, span }, context) => {
  if (object !== "table") fail("NOT_IMPLEMENTED", `DROP ${object.toUpperCase()} is not supported`, { span });
  context.beginWrite();
  const tables = names.flatMap((name) =>
    ifExists
      ? (lookUpTable(name.name, writableDatabaseOf(name, context), context) ?? [])
      : findStoredTable(name, context),
  );
  if (tables.length > 0)
    await context.catalog.commit([...new Set(tables)].map((table) => ({ kind: "dropTable", table })));
};
