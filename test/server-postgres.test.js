import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { after, test } from "node:test";
import { Kysely, PostgresDialect, sql as raw } from "kysely";
import pg from "pg";
import copyStreams from "pg-copy-streams";
import postgres from "postgres";
import { needing, PASSWORD, runProgram, startServer, until } from "./support/server.js";

const server = await startServer({ maxQuerySize: 100_000 });
const { db } = server;
const address = { host: "127.0.0.1", port: server.pgPort, user: "default", password: PASSWORD, database: "default" };
const client = new pg.Client(address);
await client.connect();
const sql = postgres({ ...address, max: 1, onnotice: () => undefined });
after(() => Promise.all([client.end(), sql.end()]).then(server.close));

await db.exec(`
  CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT DEFAULT 'x' COMMENT 'its name', price DECIMAL(10, 2));
  CREATE INDEX by_name ON items (name);
  INSERT INTO items VALUES (1, 'one', 1.5), (2, 'two', 2.25), (3, NULL, NULL);
  CREATE VIEW cheap AS SELECT id FROM items WHERE price < 2;
  CREATE DATABASE other; CREATE TABLE other.hidden (a INTEGER)`);

const rowsOf = async (query, values) => (await client.query({ text: query, values, rowMode: "array" })).rows;
const ENDLESS = "SELECT count() FROM system.numbers";
const isRunning = async (query) =>
  (await db.query("SELECT 1 FROM system.processes WHERE query = ?", [query])).rows.length > 0;

const COLUMNS = `flag BOOLEAN, small Int8, big BIGINT, huge UInt64, real Float64, exact DECIMAL(20, 5), word TEXT,
  day DATE, moment TIMESTAMP, id UUID, list Array(Nullable(String)), numbers Array(Int32)`;
const VALUES = [
  true,
  -5,
  "-9007199254740993",
  "18446744073709551615",
  Number.NEGATIVE_INFINITY,
  "-12345.06780",
  "a\\b\t'é\"\n",
  "1969-12-31",
  new Date("1969-12-31T23:59:58.123Z"),
  "00112233-4455-6677-8899-aabbccddeeff",
  ["a,b", null, "", "NULL", 'q"\\', "it's", "\\n"],
  [1, -2],
];
pg.types.setTypeParser(1082, String);

test("pg sends and gets every kind of value", async () => {
  await client.query(`CREATE TABLE kinds (${COLUMNS})`);
  const inserted = await client.query(`INSERT INTO kinds VALUES (${VALUES.map((_, i) => `$${i + 1}`)})`, VALUES);
  assert.deepEqual([inserted.command, inserted.rowCount], ["INSERT", 1]);
  assert.deepEqual(await rowsOf("SELECT * FROM kinds"), [VALUES]);
  assert.deepEqual(await rowsOf("SELECT map('a', 1), (1, 'b'), [[1], []], NULL, 'a\\b'"), [
    [{ a: 1 }, [1, "b"], [[1], []], null, "a\\b"],
  ]);
  const binary = await client.query({
    text: "SELECT flag, small, real, $1::int AS n FROM kinds",
    values: [7],
    binary: true,
  });
  assert.deepEqual([binary.rows[0].flag, binary.rows[0].n, binary.fields[0].format], [true, 7, "binary"]);
});

test("a parameter takes its type from its place", async () => {
  const cases = [
    ["SELECT id FROM items WHERE id = $1 OR price > $2 ORDER BY id LIMIT $3", [1, 2.249, 5], [[1], [2]]],
    ["SELECT id FROM items WHERE id = ANY($1) AND id < $2 ORDER BY id", [[1, 3], 1e12], [[1], [3]]],
    ["SELECT id FROM items WHERE id IN ($1, $2) AND name LIKE $3", [1, 2, "t%"], [[2]]],
    ["SELECT substring(name, $1, $2) FROM items WHERE id = 1", [2, 2], [["ne"]]],
    ["SELECT id FROM items WHERE ($1 IS NULL OR id = $1) AND id < 3 ORDER BY id", [null], [[1], [2]]],
    ["SELECT $1, $2::int * 2 = 8", ["007", 4], [["007", true]]],
  ];
  for (const [query, values, expected] of cases) {
    assert.deepEqual(await rowsOf(query, values), expected, query);
    assert.deepEqual([...(await sql.unsafe(query, values).values())], expected, query);
  }
  const { types, columns } = await sql`SELECT price FROM items WHERE id = ${1} AND name = ${"a"}`.describe();
  assert.deepEqual([types, columns[0].type], [[23, 25], 1700]);
});

test("errors have their SQLSTATE, place and hint, and the connection goes on", async () => {
  const states = {
    "SELEC 1": "42601",
    "SELECT * FROM absent": "42P01",
    "SELECT intDiv(1, id - 1) FROM items": "22012",
    "INSERT INTO items (id) VALUES (1)": "23505",
    "INSERT INTO items (id) VALUES (NULL)": "23502",
    "CREATE TABLE items (a INT)": "42P07",
  };
  for (const [query, code] of Object.entries(states)) await assert.rejects(client.query(query), { code }, query);
  const expected = { code: "42703", position: "13", hint: "did you mean `name`?" };
  await assert.rejects(client.query("SELECT '😀', nmae FROM items WHERE id = $1", [1]), expected);
  await assert.rejects(client.query("SELECT $1::int", ["x"]), { code: "22P02" });
  await assert.rejects(client.query("SELECT $1, $2", [1]), { code: "08P01" });
  assert.deepEqual(
    (await client.query("SELECT 1 AS a; SELECT 2 AS b")).map(({ rows }) => rows),
    [[{ a: 1 }], [{ b: 2 }]],
  );
  assert.equal((await client.query(" ; ")).command, null);
});

test("a transaction commits whole, and one that has failed can only roll back", async () => {
  await client.query("CREATE TABLE ledger (a INT NOT NULL)");
  await sql.begin(async (tx) => {
    await tx`INSERT INTO ledger VALUES (${1}), (${2})`;
    assert.deepEqual(await rowsOf("SELECT a FROM ledger"), []);
    assert.equal((await tx`UPDATE ledger SET a = a + ${10} WHERE a > ${1}`).count, 1);
  });
  await client.query("BEGIN; INSERT INTO ledger VALUES (3)");
  await assert.rejects(client.query("INSERT INTO ledger VALUES (NULL)"));
  await assert.rejects(client.query("SELECT 1"), { code: "25P02" });
  assert.equal((await client.query("COMMIT")).command, "ROLLBACK");
  assert.deepEqual(await rowsOf("SELECT a FROM ledger ORDER BY a"), [[1], [12]]);
});

test("a portal gives rows a few at a time, and a query can be cancelled", async () => {
  const batches = [];
  for await (const rows of sql`SELECT toInt32(number) AS n FROM system.numbers`.cursor(2)) {
    if (batches.push(rows.map(({ n }) => n)) === 2) break;
  }
  assert.deepEqual(batches, [
    [0, 1],
    [2, 3],
  ]);
  const query = sql.unsafe(ENDLESS).execute();
  await until(() => isRunning(ENDLESS));
  query.cancel();
  await assert.rejects(query, { code: "57014" });
  await client.query("SET statement_timeout = '20ms'");
  await assert.rejects(client.query(ENDLESS), { code: "57014" });
  await client.query("RESET statement_timeout");
});

test("a client that leaves cancels its query and its transaction, and a wrong password is refused", async () => {
  const leaver = new pg.Client(address).on("error", () => undefined);
  await leaver.connect();
  const running = leaver.query(`BEGIN; DELETE FROM items; ${ENDLESS}`);
  await until(async () => (await db.query("SELECT 1 FROM system.processes WHERE read_rows > 1000")).rows.length > 0);
  leaver.connection.stream.destroy();
  await assert.rejects(running);
  await until(async () => (await db.query("SHOW PROCESSLIST")).rows.length === 1);
  assert.deepEqual(await rowsOf("SELECT toInt32(count()) FROM items"), [[3]]);
  await assert.rejects(new pg.Client({ ...address, password: "guess" }).connect(), { code: "28P01" });
});

test("COPY goes both ways as text, CSV and binary", async () => {
  const copyIn = (query, data) => pipeline(Readable.from([data]), client.query(copyStreams.from(query)));
  const copyOut = (query) => client.query(copyStreams.to(query));
  await client.query(`CREATE TABLE copies (${COLUMNS})`);
  for (const options of ["", "(DELIMITER '|', NULL 'none')", "CSV HEADER", "(FORMAT binary)"]) {
    await copyIn(`COPY copies FROM STDIN ${options}`, await buffer(copyOut(`COPY kinds TO STDOUT ${options}`)));
    assert.deepEqual(await rowsOf("SELECT * FROM copies"), [VALUES], options);
    await client.query("TRUNCATE copies");
  }
  await copyIn("COPY copies (word, small) FROM STDIN CSV", '"",1\n,2\n a ,3\n');
  assert.equal(
    await text(copyOut("COPY (SELECT word, small FROM copies ORDER BY 2) TO STDOUT")),
    "\t1\n\\N\t2\n a \t3\n",
  );
  await assert.rejects(copyIn("COPY copies (small) FROM STDIN", "4\nfive\n"), { code: "22P02" });
  assert.equal((await rowsOf("SELECT small FROM copies")).length, 3);
});

test("Kysely builds queries and finds the tables", async () => {
  const kysely = new Kysely({ dialect: new PostgresDialect({ pool: new pg.Pool({ ...address, max: 1 }) }) });
  await kysely.schema
    .createTable("pets")
    .addColumn("id", "integer", (column) => column.primaryKey())
    .addColumn("name", "varchar(20)")
    .execute();
  await kysely.transaction().execute((tx) =>
    tx
      .insertInto("pets")
      .values([
        { id: 1, name: "Rex" },
        { id: 2, name: "Tom" },
      ])
      .execute(),
  );
  const query = kysely.selectFrom("pets").innerJoin("items", "items.id", "pets.id").select(["pets.name", "price"]);
  assert.deepEqual(await query.where("price", ">", 2).limit(5).execute(), [{ name: "Tom", price: "2.25" }]);
  assert.match((await raw`EXPLAIN SELECT * FROM pets`.execute(kysely)).rows[0].explain, /\(cost=/);

  const tables = await kysely.introspection.getTables();
  const { columns, schema } = tables.find(({ name }) => name === "items");
  assert.deepEqual(
    columns.map(({ name, dataType, isNullable, hasDefaultValue, comment }) => [
      name,
      dataType,
      isNullable,
      hasDefaultValue,
      comment,
    ]),
    [
      ["id", "int4", false, false, undefined],
      ["name", "text", true, true, "its name"],
      ["price", "numeric", true, false, undefined],
    ],
  );
  assert.deepEqual([schema, tables.find(({ isView }) => isView).name], ["default", "cheap"]);
  await kysely.destroy();
});

test("psql lists databases and tables, describes one, and copies", needing("psql"), async () => {
  const script = String.raw`
    \l
    \dt i*
    \d items
    \d+ cheap
    \dt other.*
    \d+ other.hidden
    \di by*
    \du
    SET TIME ZONE 'Asia/Kolkata';
    SELECT TIMESTAMP '2024-01-01 00:00:00Z', current_setting('server_version_num');
    COPY other.hidden FROM STDIN;
41
\.
    SELECT a + 1 FROM other.hidden;`;
  const args = ["-X", "-A", "-h", address.host, "-p", String(address.port), "-U", "default"];
  const { out, err } = await runProgram("psql", args, { input: script, env: { PGPASSWORD: PASSWORD } });
  assert.equal(err, "");
  for (const line of [
    "other|default|UTF8|C|C|",
    "default|items|table|default\n(1 row)",
    'Table "default.items"',
    "id|integer||not null|\nname|text|||'x'\nprice|numeric(10,2)|||\n",
    'PRIMARY KEY, sorted (id)\n    "by_name" sorted (name)',
    "SELECT id FROM items WHERE price < 2",
    "other|hidden|table|default",
    "2024-01-01 05:30:00+05:30|150000",
    "COPY 1\n",
    "\n42\n",
  ]) {
    assert.ok(out.includes(line), `${line} is not in\n${out}`);
  }
});
