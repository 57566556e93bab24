import assert from "node:assert/strict";

const spellCell = (cell) => {
  if (cell === null) return "NULL";
  const text = String(cell);
  return /^-?\d+\.\d+(e[-+]?\d+)?$/.test(text) ? String(Number(Number(text).toPrecision(11))) : text;
};

export const spellRows = (rows) => rows.map((row) => row.map(spellCell).join(" | "));

/** Fails with the first row that differs. */
export function assertSameRows(got, expected, context) {
  const row = expected.findIndex((line, i) => line !== got[i]);
  assert.ok(row < 0, `${context}\nrow ${row}: got ${got[row]}, expected ${expected[row]}`);
  assert.equal(got.length, expected.length, context);
}

/** Runs a query under each of some settings, and compares its rows with DuckDB's. */
export async function agreeWithOracle({ db, oracle }, sql, variants, { ordered = false, oracleSql = sql } = {}) {
  const arrange = (rows) => (ordered ? spellRows(rows) : spellRows(rows).sort());
  const expected = arrange((await oracle.query(oracleSql)).rows);
  for (const settings of variants) {
    const context = `${sql}\nwith ${JSON.stringify(settings)}`;
    const { rows } = await db.query(sql, [], { rowMode: "array", settings }).catch((cause) => {
      throw new Error(`${context}\n${cause.message}`, { cause });
    });
    assertSameRows(arrange(rows), expected, context);
  }
}
