import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "../dist/index.js";
import { temporaryFolder } from "./support/folders.js";

/** Three values of each type, in ascending order. */
const VALUES = {
  "Array(Int32)": ["[]", "[-1, 5]", "[2]"],
  "Array(Array(String))": ["[[]]", "[['a'], ['b']]", "[['a', 'b']]"],
  "Array(Nullable(Float64))": ["[-0.5]", "[1, NULL]", "[2]"],
  "Tuple(a Int8, b String)": ["(-1, 'z')", "(1, '')", "(1, 'a')"],
  "Map(String, Int64)": ["map()", "map('a', 2)", "map('b', 1, 'c', 3)"],
  "Enum8('z' = -1, 'a' = 3, 'm' = 7)": ["'z'", "'a'", "'m'"],
  "FixedString(3)": ["'abc'", "'abd'", "'b00'"],
  UUID: [
    "'00000000-0000-0000-0000-000000000001'",
    "'61f0c404-5cb3-11e7-907b-a6006ad3dba0'",
    "'ffffffff-0000-0000-ffff-000000000000'",
  ],
  IPv4: ["'9.0.0.1'", "'10.0.0.1'", "'255.255.255.255'"],
  IPv6: ["'::1'", "'2001:db8::1'", "'ff02::2'"],
  IntervalDay: ["INTERVAL -1 DAY", "INTERVAL 2 DAY", "INTERVAL 10 DAY"],
  Time: ["'00:00:00'", "'09:30:00'", "'23:59:59'"],
  "Time64(3)": ["'00:00:00.001'", "'00:00:00.002'", "'12:00:00'"],
  "DateTime('Asia/Tokyo')": ["'1999-12-31 23:59:59'", "'2000-01-01 00:00:00'", "'2038-02-01 00:00:00'"],
  "DateTime64(3, 'America/Lima')": ["'1960-01-01 00:00:00.5'", "'2000-01-01 00:00:00'", "'2000-01-01 00:00:00.001'"],
  Int128: ["'-170141183460469231731687303715884105728'", "1", "'18446744073709551617'"],
  JSON: [`'{"a":1}'`, `'{"a":2,"b":[true]}'`, `'{"c":"x"}'`],
  "SimpleAggregateFunction(max, UInt32)": ["0", "7", "4000000000"],
};

for (const [type, values] of Object.entries(VALUES)) {
  test(`${type} works in storage, keys, sorts, joins and the library`, async (t) => {
    const folder = temporaryFolder(t);
    let db = await open(folder);
    t.after(() => db.close());
    const column = async (sql, params) =>
      (await db.query(sql, params)).rows.map((row) => Number(Object.values(row)[0]));
    const typed = values.map((value) => `CAST(${value} AS ${type})`);
    const three = [2, 0, 1].map((i) => `SELECT ${i} AS i, ${typed[i]} AS v`).join(" UNION ALL ");
    await db.exec(`
      CREATE TABLE t (i INT, v ${type}) ORDER BY v SETTINGS index_granularity = 256;
      CREATE TABLE copy (i INT, v ${type});
      INSERT INTO t SELECT i, v FROM (${three}), numbers(1000);
      INSERT INTO t ${three};
      OPTIMIZE TABLE t FINAL`);
    await db.close();
    db = await open(folder);
    for (const i of [0, 1, 2])
      assert.deepEqual(await column(`SELECT sum(i + 1) FROM t WHERE v = ${typed[i]}`), [1001 * (i + 1)]);
    assert.deepEqual(await column(`SELECT count() FROM t WHERE v > ${typed[0]}`), [2002]);
    assert.deepEqual(await column("SELECT min(i) FROM t GROUP BY v ORDER BY v DESC"), [2, 1, 0]);
    await db.insert("copy", (await db.query("SELECT DISTINCT i, v FROM t")).rows);
    assert.deepEqual(await column("SELECT i FROM copy ORDER BY v"), [0, 1, 2]);
    assert.deepEqual(await column("SELECT sum(if(t.i = copy.i, 1, 10000)) FROM t JOIN copy USING (v)"), [3003]);
    assert.deepEqual(await column("SELECT count() FROM t WHERE v IN (SELECT v FROM copy WHERE i = 1)"), [1001]);
  });
}
