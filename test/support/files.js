import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { open } from "../../dist/index.js";
import { temporaryFolder } from "./folders.js";

/** A database in memory, and a folder for the files that it reads. Paths come quoted, ready for SQL. */
export async function openWithFolder(context, settings = {}) {
  const folder = temporaryFolder(context);
  const db = await open(undefined, { settings });
  context.after(() => db.close());
  const path = (name) => `'${join(folder, name)}'`;
  const query = (sql, changes) => db.query(sql, [], { rowMode: "array", settings: changes });
  return {
    db,
    folder,
    path,
    write(name, content) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), content);
      return path(name);
    },
    rows: async (sql, changes) => (await query(sql, changes)).rows,
    /** The columns as `name Type`, without Nullable, and then the rows. */
    async table(source, changes) {
      const { columns, rows } = await query(`SELECT * FROM ${source}`, changes);
      return [columns.map(({ name, type }) => `${name} ${type.replace(/^Nullable\((.*)\)$/, "$1")}`), ...rows];
    },
  };
}

/** Expects a failure with this code, whose message and hint hold all of `parts`. */
export function failsWith(promise, codeName, ...parts) {
  return assert.rejects(promise, (error) => {
    assert.equal(error.codeName, codeName, error.message);
    const text = `${error.message} ${error.hint}`;
    for (const part of parts) assert.ok(text.includes(part), `"${part}" is not in: ${text}`);
    return true;
  });
}
