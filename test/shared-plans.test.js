// Texts that differ only in literals share a plan, and nothing but the query log may show it.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { open } from "../dist/index.js";
import { Random } from "./support/random-sql.js";
import { basic, startServer } from "./support/server.js";

let db;
before(async () => {
  db = await open();
  await db.exec(`
    CREATE TABLE t (id UInt32, tiny Int8, price Decimal(6, 2), ratio Float32, name String, code FixedString(2),
      day Date, level Enum8('lo' = 1, 'hi' = 2), maybe Nullable(Int16), tag LowCardinality(String),
      INDEX names name TYPE bloom_filter GRANULARITY 1) ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 64;
    INSERT INTO t SELECT number, number % 200 - 100, number / 4, number / 8, concat('n', toString(number % 90 + 10)),
      toString(number % 20), toDate('2024-01-01') + number % 40, number % 2 + 1, nullIf(number % 70, 3),
      toString(number % 10) FROM numbers(900);
    CREATE INDEX by_maybe ON t (maybe);
    CREATE TABLE big ENGINE = MergeTree ORDER BY id AS SELECT number AS id FROM numbers(200000)`);
});
after(() => db.close());

async function originOf(connection, queryId) {
  return (await connection.text("SELECT plan_origin FROM system.query_log WHERE query_id = ?", [queryId])).trim();
}

const outcomeOf = (running) =>
  running.then(
    ({ rows, columns }) => ({ rows, columns }),
    ({ codeName, message, span }) => ({ codeName, message, span }),
  );

/** `#` stands for a digit. */
const SHAPES = [
  "SELECT * FROM t WHERE id = ###",
  "SELECT count(), sum(price) FROM t WHERE id BETWEEN 1## AND ###",
  "SELECT id FROM t WHERE tiny >= -1## AND 1## > tiny ORDER BY id DESC LIMIT 5",
  "SELECT tag, count() FROM t WHERE price < 1#.## OR NOT ratio <> 1#.5 GROUP BY tag ORDER BY tag",
  "SELECT min(id) FROM t WHERE name = 'n##' AND tag != '#'",
  "SELECT count() FROM t WHERE code = '1#' AND day <= '2024-0#-#1'",
  "SELECT id FROM t WHERE maybe = ## ORDER BY id LIMIT 3",
  "SELECT intDiv(100, id % 5) FROM t WHERE id = ##",
  "SELECT ###, 'a#' AS text, #.#, id FROM t WHERE id = 7",
  "SELECT 1## AS n, n + id FROM t WHERE id = #",
  "SELECT #, id FROM t WHERE id < 1# ORDER BY 2 DESC LIMIT 1",
  "SELECT a.id, b.name FROM t a JOIN (SELECT * FROM t WHERE id < ##) b ON a.id = b.id + 1 WHERE a.id = ## ORDER BY 1",
  "WITH c AS (SELECT id FROM t WHERE id > 8##) SELECT count() FROM c UNION ALL SELECT -1 WHERE # = # ORDER BY 1",
  "SELECT (SELECT count() FROM t WHERE id < ##) FROM t WHERE id = #",
];

for (const semantics of ["standard", "clickhouse"]) {
  test(`a shared plan gives what a text's own plan does, under ${semantics} semantics`, async () => {
    const random = new Random(7);
    const settings = { semantics };
    for (const [i, shape] of SHAPES.entries()) {
      for (let round = 0; round < 24; round++) {
        const sql = shape.replaceAll("#", () => String(random.pick([0, 1, 1, 2, 2, 3, 5, 9])));
        // A comment of its own gives a text a shape of its own, and moves no span.
        const alone = await outcomeOf(db.query(`${sql} -- ${"x".repeat(round + 1)}`, [], { settings }));
        const shared = await outcomeOf(db.query(sql, [], { settings, queryId: `${semantics} ${i}` }));
        assert.deepEqual(shared, alone, sql);
      }
    }
    const sharing = await db.text(
      "SELECT uniqExact(query_id) FROM system.query_log WHERE plan_origin = 'shared' AND startsWith(query_id, ?)",
      [semantics],
    );
    assert.ok(Number(sharing) >= SHAPES.length - 3, `only ${sharing} shapes were shared`);
  });
}

test("a shared plan sees new rows, and is not used for a text that reads many", async () => {
  const count = (from, queryId) => db.text(`SELECT sum(id % 1 + 1) FROM big WHERE id >= ${from}`, [], { queryId });
  for (const from of [199001, 199002]) await count(from);
  assert.equal(await count(199003, "few"), "997\n");
  assert.equal(await count(100003, "many"), "99997\n");
  assert.deepEqual([await originOf(db, "few"), await originOf(db, "many")], ["shared", "new"]);
  await db.exec("INSERT INTO big VALUES (300000)");
  assert.equal(await count(199004), "997\n");
});

test("what looks like a literal in a text of the same shape is not taken for one", async () => {
  for (const name of ["n10xxxxxxxxxx", "n11xxxxxxxxxx"]) await db.query(`SELECT count() FROM t WHERE name = '${name}'`);
  assert.equal(await db.text("SELECT count() FROM t WHERE name = 'n12' OR ''>'x'"), "10\n");
  await db.exec("CREATE TABLE t1 AS SELECT 1 AS k, 'one' AS v; CREATE TABLE t2 AS SELECT 1 AS k, 'two' AS v");
  for (const k of [5, 6, 7]) await db.query(`SELECT v FROM t1 WHERE k < ${k}`);
  assert.equal(await db.text("SELECT v FROM t2 WHERE k < 8"), "two\n");
});

test("the log has the plan of a run with that run's values", async () => {
  for (const id of [701, 702, 703]) await db.query(`SELECT name FROM t WHERE id = ${id}`);
  await db.query("SELECT name FROM t WHERE id = 704", [], { queryId: "logged" });
  assert.equal(await originOf(db, "logged"), "shared");
  const shown = await db.text("SELECT * FROM explain_run('logged')");
  assert.match(shown, /id = 704/);
  assert.doesNotMatch(shown, /70[123]\)|= 70[123]|literal/);
});

test("a shared plan ends with the privilege, and obeys a new row policy", async () => {
  const server = await startServer({ pgPort: false });
  try {
    await server.db.exec(`CREATE TABLE s AS SELECT number AS id FROM numbers(90);
      CREATE USER ann IDENTIFIED BY 'a long password'; GRANT SELECT ON s TO ann`);
    const headers = { authorization: basic("ann", "a long password") };
    const ask = (id) => server.post(`SELECT id FROM s WHERE id = ${id}`, { query_id: `q${id}` }, { headers });
    for (const id of [11, 12, 13]) assert.equal((await ask(id)).text, `${id}\n`);
    assert.equal(await originOf(server.db, "q13"), "shared");
    await server.db.exec("CREATE ROW POLICY low ON s USING id < 20 TO ann");
    for (const id of [14, 15, 16, 26]) assert.equal((await ask(id)).text, id < 20 ? `${id}\n` : "");
    await server.db.exec("REVOKE SELECT ON s FROM ann");
    assert.match((await ask(17)).text, /ACCESS_DENIED/);
  } finally {
    await server.close();
  }
});
