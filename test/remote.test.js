import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { open } from "../dist/index.js";
import { clickhouse, mariadb, PASSWORD, postgres } from "./support/servers.js";

/** The same server, under a name that is not known to be this machine's. */
const asIfElsewhere = ({ address }) => address.replace(/^[^:]*/, "127.1");
const UNTRUSTED = { message: /self.signed/, hint: /sslmode=require/ };

const db = await open();
after(() => db.close());

const rowsOf = async (sql, params) => (await db.query(sql, params)).rows.map(Object.values);
const planOf = async (sql) => (await rowsOf(`EXPLAIN ${sql}`)).join("\n");
const sentBy = async (sql) => [...(await planOf(sql)).matchAll(/Remote SQL: (.*)/g)].map(([, sent]) => sent).join("\n");

async function eventually(isSo) {
  for (let tries = 0; !(await isSo()); tries++) {
    assert.ok(tries < 200, "it never came about");
    await setTimeout(25);
  }
}

const COLUMNS = {
  local:
    "id INT NOT NULL, n INT, big BIGINT, price DECIMAL(12, 2), f DOUBLE, word TEXT, tag TEXT NOT NULL, day DATE, seen TIMESTAMP",
  PostgreSQL: `id int NOT NULL, n int, big bigint, price numeric(12, 2), f float8, word varchar(20),
    tag text COLLATE blind NOT NULL, day date, seen timestamptz`,
  MySQL: `id int NOT NULL, n int, big bigint, price decimal(12, 2), f double, word varchar(20), tag varchar(9) NOT NULL,
    day date, seen timestamp NULL`,
  ClickHouse: `id Int32, n Nullable(Int32), big Nullable(Int64), price Nullable(Decimal(12, 2)), f Nullable(Float64),
    word Nullable(String), tag String, day Nullable(Date), seen Nullable(DateTime)`,
};
const WORDS = ["oak", "OAK", "oak ", "Öak", "elm", "Zq", "ab", "", null, "it's", "a\\b", "a\tb\n", "😀x", "50%", "\\N"];
const quoted = (text) => (text === null ? "NULL" : `'${text.replaceAll("'", "''")}'`);
const ROWS = Array.from({ length: 60 }, (_, i) => {
  const unless = (every, value) => (i % every === 0 ? "NULL" : value);
  return `(${[
    i,
    unless(7, i === 1 ? 2147483647 : ((i * 37) % 11) - 5),
    unless(9, 9223372036854775807n - BigInt(i % 4)),
    unless(5, (((i * 7919) % 2000) - 700) / 100),
    unless(8, i / 4 - 3),
    quoted(WORDS[i % WORDS.length]),
    quoted(["a", "A", "b", "a "][i % 4]),
    unless(6, `'202${i % 3}-0${1 + (i % 9)}-15'`),
    unless(11, `'2025-06-10 ${String(i % 24).padStart(2, "0")}:30:00'`),
  ]})`;
});
await db.query(`CREATE TABLE here (${COLUMNS.local})`);
await db.query(`INSERT INTO here VALUES ${ROWS}`);

const [ALL, STANDARD] = [/./, /PostgreSQL|MySQL/];
const filter = (condition, where = ALL) => [`SELECT id FROM @ WHERE ${condition} ORDER BY id`, /WHERE/, where];

/** A query, what the SQL that is sent must hold, and the servers for which it must. */
const QUERIES = [
  ["SELECT * FROM @ ORDER BY id"],
  ...WORDS.filter((word) => word !== null).map((word) => filter(`word = ${quoted(word)}`)),
  ...["word <> 'oak'", "word < 'b'", "word >= 'Zq'", "tag = 'a'", "tag IN ('a', 'b')", "word > tag"].map((c) =>
    filter(c),
  ),
  ...["word LIKE 'oa%'", "tag NOT LIKE '%A'", "n IS NULL", "n < id", "big > 9223372036854775805"].map((c) => filter(c)),
  filter("day >= DATE '2021-05-15'"),
  ...[
    "seen > TIMESTAMP WITH TIME ZONE '2025-06-10 10:00:00+05:30'",
    "char_length(word) = 3",
    "n NOT IN (1, 2)",
    "n > 2 OR word = 'elm'",
    "NOT (n > 2 AND price < 3)",
    "price < 2.555",
    "n + n > 4",
    "n - -1 = 0",
    "price * price > 30",
    "f > 2.25",
    "year(day) = 2021",
    "startsWith(word, 'oa')",
    "CASE WHEN n > 0 THEN word ELSE tag END = 'a'",
  ].map((condition) => filter(condition, STANDARD)),
  ...["word LIKE '_ak'", "upper(word) = 'ÖAK'", "n / 2 = 1", "n NOT IN (1, NULL)", "hour(seen) = 3", "day < seen"].map(
    (condition) => [filter(condition)[0]],
  ),
  ["SELECT id FROM @ WHERE n > 0 AND reverse(tag) = 'a' ORDER BY id LIMIT 3", /WHERE/, ALL],
  ["SELECT count() FROM @", /count\(\*\)/, ALL],
  ["SELECT count() FROM (SELECT max(n) FROM @)"],
  ["SELECT count() FROM (SELECT id FROM @ LIMIT 7 OFFSET 56)", /LIMIT 63/, ALL],
  ["SELECT count(n), sum(n), sum(big), min(word), max(word), min(day), avg(n) FROM @", /sum\(/, ALL],
  ["SELECT count(), sum(n), min(id), max(tag), avg(id), count(DISTINCT n) FROM @ WHERE id < 0", /sum\(/, ALL],
  ["SELECT word, count(), count(DISTINCT tag) FROM @ GROUP BY word ORDER BY word", /GROUP BY/, ALL],
  [
    "SELECT tag, avg(price), sum(price * (1 - price)), max(seen) FROM @ GROUP BY tag ORDER BY tag",
    /GROUP BY/,
    STANDARD,
  ],
  ["SELECT tag, count() FILTER (WHERE n > 0), sum(f) FROM @ GROUP BY ROLLUP (tag) ORDER BY tag"],
  ["SELECT tag, sum(n) FILTER (WHERE word < 'c') FROM @ GROUP BY tag ORDER BY tag", /GROUP BY/, STANDARD],
  ["SELECT n, count() AS c FROM @ GROUP BY n HAVING c > 4 ORDER BY c DESC, n LIMIT 4", /GROUP BY.*LIMIT/, ALL],
  ["SELECT n, sum(price), avg(price) FROM @ GROUP BY n ORDER BY n", /sum\(/, ALL],
  ["SELECT sum(price) FROM @ WHERE id = 5", /sum\(/, ALL],
  ["SELECT DISTINCT tag FROM @ ORDER BY tag", /GROUP BY/, ALL],
  ...["word", "word DESC", "n NULLS FIRST", "day DESC NULLS FIRST", "tag DESC"].map((key) => [
    `SELECT id FROM @ ORDER BY ${key}, id LIMIT 9 OFFSET 2`,
    /ORDER BY.*LIMIT 11/,
    ALL,
  ]),
  ["SELECT a.id, b.id AS o FROM @ a JOIN @ b ON a.word = b.word AND a.id < 9 ORDER BY 1, 2", /JOIN/, STANDARD],
  [
    "SELECT a.id, one, b.tag FROM @ a LEFT JOIN (SELECT 1 AS one, * FROM @ WHERE n > 0) b ON a.n = b.id ORDER BY 1",
    /LEFT JOIN/,
    STANDARD,
  ],
  ["SELECT id FROM @ a WHERE NOT EXISTS (SELECT 1 FROM @ b WHERE b.n = a.id) ORDER BY id", /NOT EXISTS/, STANDARD],
  ["SELECT id FROM @ WHERE id NOT IN (SELECT n FROM @) ORDER BY id"],
  ["SELECT count() FROM @ a JOIN here b ON a.word = b.word"],
  ["SELECT sum(id) FROM (SELECT id FROM @ UNION ALL SELECT n FROM @)", /sum\(.*\n.*sum\(/, ALL],
  [
    `SELECT word, count(), avg(n), min(tag), sum(big) FROM (SELECT * FROM @ WHERE id < 20 UNION ALL
      SELECT * FROM here WHERE id > 50 UNION ALL SELECT * FROM @ WHERE id > 30) GROUP BY word ORDER BY word`,
    /GROUP BY.*\n.*GROUP BY/,
    ALL,
  ],
  ["SELECT count(), min(id), avg(id) FROM (SELECT id FROM @ WHERE id < 0 UNION ALL SELECT id FROM @ WHERE id > 99)"],
  ["SELECT k, count(DISTINCT n) FROM (SELECT 1 AS k, n FROM @ UNION ALL SELECT 2, id FROM @) GROUP BY k ORDER BY k"],
  ["SELECT k, max(n) FROM (SELECT 1 AS k, n FROM @ UNION ALL SELECT 2, id FROM @) GROUP BY k ORDER BY k"],
  ["SELECT id FROM (SELECT id FROM @ UNION ALL SELECT n FROM @) ORDER BY id LIMIT 5", /LIMIT 5\n.*LIMIT 5/, ALL],
];

/** What only one kind of server can show. */
const particulars = {
  PostgreSQL(context) {
    const running = async () =>
      (await context.server.query("SELECT 1 FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'COPY%'"))
        .length;

    test("reads every type without loss", async () => {
      await context.server.query(`CREATE TYPE mood AS ENUM ('sad', 'ok');
        CREATE TABLE kinds (b bool, s int2, r real, u uuid, free numeric, wide numeric(38, 10), j jsonb, m mood, c char(4),
          raw bytea, t timestamp, old date, list int[]);
        INSERT INTO kinds VALUES (true, -3, 1.5, 'f0e1d2c3-0000-4000-8000-00000000000a', 1e40 + 0.5,
          -1234567890123456789012345678.0000000001, '{"a": 1}', 'ok', 'ab', '\\x00ff', '1969-12-31 23:59:59.000001',
          '0001-01-01', '{1,2}')`);
      const texts =
        "toString(b), s, r, toString(u), free, toString(wide), j, m, c, hex(raw), toString(t), toString(old), list";
      assert.deepEqual(await rowsOf(`SELECT ${texts} FROM ${context.server.table("kinds")}`), [
        [
          ...["true", -3, 1.5, "f0e1d2c3-0000-4000-8000-00000000000a", `1${"0".repeat(40)}.5`],
          ...["-1234567890123456789012345678.0000000001", '{"a": 1}', "ok", "ab", "00FF", "1969-12-31 23:59:59.000001"],
          ...["0001-01-01", "{1,2}"],
        ],
      ]);
      await db.query(
        `CREATE TABLE typed (list Array(Int32), s UInt8) ENGINE = PostgreSQL(${context.server.args("kinds")})`,
      );
      assert.deepEqual(await rowsOf("SELECT list FROM typed"), [[[1, 2]]]);
      await assert.rejects(db.query("SELECT s FROM typed"), /column s holds '-3', which is not a value of/);
    });

    test("an insert is whole or absent, and leaves other columns to the server", async () => {
      await context.server.query("CREATE TABLE keyed (id int PRIMARY KEY, note text DEFAULT 'theirs')");
      await db.query(`CREATE TABLE keyed ENGINE = PostgreSQL(${context.server.args("keyed")})`);
      await assert.rejects(
        db.query("INSERT INTO keyed SELECT number % 9000, repeat('x', 99) FROM numbers(9001)"),
        /duplicate/,
      );
      await db.query("INSERT INTO keyed (id) VALUES (1)");
      assert.deepEqual(await context.server.query("SELECT * FROM keyed"), [[1, "theirs"]]);
    });

    test("a cancel, a time limit and a LIMIT each stop the server's query", async () => {
      await context.server.query(`CREATE VIEW slow AS SELECT pg_sleep(60)::text AS x;
        CREATE VIEW endless AS SELECT generate_series(1, 1e12::int8) AS x`);
      const slow = `SELECT * FROM ${context.server.table("slow")}`;
      const stop = new AbortController();
      const cancelled = assert.rejects(db.query(slow, [], { signal: stop.signal }), {
        codeName: "QUERY_WAS_CANCELLED",
      });
      await eventually(running);
      stop.abort();
      await cancelled;
      await assert.rejects(db.query(`${slow} SETTINGS receive_timeout = 1`), /PostgreSQL at .*no answer in 1 s/);
      const first = `SELECT x FROM ${context.server.table("endless")} WHERE x % 50000 = 0 LIMIT 1`;
      assert.deepEqual((await rowsOf(first)).flat().map(Number), [50_000]);
      await eventually(async () => (await running()) === 0);
    });

    test("a connection that dies gives an error, not fewer rows", async () => {
      const failed = assert.rejects(
        db.query(`SELECT sum(x % 2) FROM ${context.server.table("endless")}`),
        /PostgreSQL at 127/,
      );
      await eventually(running);
      await context.server.query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE 'COPY%'");
      await failed;
    });

    test("TLS encrypts, and checks the certificate if asked to", async () => {
      const { server } = context;
      await server.query("CREATE VIEW mine AS SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()");
      const ask = (mode) => rowsOf(`SELECT * FROM ${server.table("mine", `${server.address}?sslmode=${mode}`)}`);
      assert.deepEqual([await ask("require"), await ask("disable")], [[[true]], [[false]]]);
      await assert.rejects(ask("verify-full"), /self.signed/);
      await assert.rejects(rowsOf(`SELECT * FROM ${server.table("mine", asIfElsewhere(server))}`), UNTRUSTED);
    });

    test("reads a large table as ranges of its key", async () => {
      const { server } = context;
      await server.query(`CREATE TABLE large AS SELECT nullif(i, 7) AS id, i % 3 AS kind FROM generate_series(1, 90000) i;
        CREATE INDEX ON large (id); ANALYZE large; INSERT INTO large VALUES (-5, 0), (100000, 0)`);
      const sql = `SELECT kind, count() FROM ${server.table("large")} GROUP BY kind ORDER BY kind
        SETTINGS enable_parallel_remotescan = 1, max_threads = 3`;
      assert.equal((await sentBy(sql)).match(/"id" [<>].*GROUP BY/g).length, 3);
      assert.deepEqual(
        (await rowsOf(sql)).map(([, count]) => Number(count)),
        [30_002, 30_000, 30_000],
      );
    });

    test("queries share a capped pool", async () => {
      const { server } = context;
      await server.query("CREATE DATABASE other");
      const table = server.table("pg_stat_activity").replace("'postgres'", "'other'");
      const sql = `SELECT count() FROM ${table} WHERE datname = 'other' SETTINGS remote_connection_pool_size = 2`;
      const counts = await Promise.all(Array.from({ length: 8 }, () => rowsOf(sql)));
      assert.ok(
        counts.flat(2).every((count) => count >= 1 && count <= 2),
        String(counts),
      );
    });
  },

  MySQL(context) {
    test("reads every type without loss", async () => {
      await context.server.query(`CREATE TABLE kinds (u bigint unsigned, f float, b bit(9), y year, e enum('b', 'a'), raw blob,
          l varchar(5) CHARACTER SET latin1, huge decimal(50, 1), t datetime(6));
        INSERT INTO kinds VALUES (18446744073709551615, 16777215, 257, 2024, 'a', x'00ff', 'é', 1e0, '1000-01-01 00:00:00.5')`);
      const texts = "toString(u), f, toString(b), y, e, hex(raw), l, huge, toString(t)";
      assert.deepEqual(await rowsOf(`SELECT ${texts} FROM ${context.server.table("kinds")} WHERE l = 'é'`), [
        ["18446744073709551615", 16777215, "257", 2024, "a", "00FF", "é", "1.0", "1000-01-01 00:00:00.5"],
      ]);
    });

    test("TLS encrypts, and checks the certificate if asked to", async () => {
      const { server } = context;
      await server.query(`CREATE VIEW mine AS SELECT length(variable_value) > 0 AS encrypted
        FROM information_schema.session_status WHERE variable_name = 'Ssl_cipher'`);
      const ask = (mode) => rowsOf(`SELECT * FROM ${server.table("mine", `${server.address}?sslmode=${mode}`)}`);
      assert.deepEqual([await ask("require"), await ask("disable")], [[[1]], [[0]]]);
      await assert.rejects(ask("verify-full"), /self.signed/);
      await assert.rejects(rowsOf(`SELECT * FROM ${server.table("mine", asIfElsewhere(server))}`), UNTRUSTED);
    });

    test("is sent a join of large tables only if it can hash the keys", async () => {
      const { server } = context;
      await server.query(
        `CREATE TABLE pairs AS SELECT seq AS n, concat('k', seq) AS s FROM seq_1_to_5000; ANALYZE TABLE pairs`,
      );
      const joinOn = (key) =>
        `SELECT count() FROM ${server.table("pairs")} a JOIN ${server.table("pairs")} b USING (${key})`;
      assert.match(await planOf(`(ANALYZE, VERBOSE) ${joinOn("n")}`), /BNLH/);
      assert.match(await planOf(joinOn("s")), /may try every pair/);
    });

    test("long strings that differ only at their ends stay apart", async () => {
      await context.server.query(`CREATE TABLE essays (body text);
        INSERT INTO essays VALUES (concat(repeat('x', 3000), 'b')), (concat(repeat('x', 3000), 'a'))`);
      const table = context.server.table("essays");
      assert.equal((await rowsOf(`SELECT DISTINCT body FROM ${table}`)).length, 2);
      assert.match((await rowsOf(`SELECT body FROM ${table} ORDER BY body LIMIT 1`))[0][0], /a$/);
    });

    test("a cancel stops the server's query", async () => {
      const { server } = context;
      await server.query("CREATE VIEW slow AS SELECT sleep(60) AS x");
      const running = async () => (await server.query("SHOW PROCESSLIST")).some((row) => row.includes("User sleep"));
      const stop = new AbortController();
      const cancelled = assert.rejects(db.query(`SELECT * FROM ${server.table("slow")}`, [], { signal: stop.signal }));
      await eventually(running);
      stop.abort();
      await cancelled;
      await eventually(async () => !(await running()));
    });
  },

  ClickHouse(context) {
    test("an error after the first rows is an error", async () => {
      await context.server.query(`CREATE VIEW failing AS
        SELECT toString(number + throwIf(number = 400000)) AS x FROM system.numbers LIMIT 500000`);
      await assert.rejects(
        db.query(`SELECT max(reverse(x)) FROM ${context.server.table("failing")}`),
        /ClickHouse at 127/,
      );
    });
  },
};

for (const { engine, skip, start } of [postgres, mariadb, clickhouse]) {
  describe(engine, { skip }, () => {
    const context = {};
    const there = `in_${engine}`;
    const create = (table, columns) =>
      context.server.query(
        `CREATE TABLE ${table} (${columns}) ${engine === "ClickHouse" ? "ENGINE = MergeTree ORDER BY id" : ""}`,
      );

    before(async () => {
      context.server = await start();
      if (engine === "PostgreSQL") {
        await context.server.query(
          "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)",
        );
      }
      await create("things", COLUMNS[engine]);
      await db.query(`CREATE TABLE ${there} ENGINE = ${engine}(${context.server.args("things")})`);
      await db.query(`INSERT INTO ${there} SELECT * FROM here`);
    });
    after(() => context.server.stop());

    test("gives the answers of a local table, with push-down and without", async () => {
      const wrong = [];
      const answer = (sql) =>
        rowsOf(sql).then((rows) => JSON.stringify(rows, (_, v) => (typeof v === "bigint" ? `${v}` : v)));
      for (const [template, sent, where] of QUERIES) {
        const expected = await answer(template.replaceAll("@", "here"));
        const sql = template.replaceAll("@", there);
        for (const settings of ["enable_remote_pushdown = 1", "enable_remote_pushdown = 0, max_block_size = 7"]) {
          const actual = await answer(`${sql} SETTINGS ${settings}`).catch(String);
          if (actual !== expected) wrong.push(`${sql} (${settings}): ${actual} instead of ${expected}`);
        }
        if (where?.test(engine) && !sent.test(await sentBy(sql))) wrong.push(`${sql} sends only ${await sentBy(sql)}`);
      }
      assert.deepEqual(wrong, []);
    });

    test("stores the instant that it was given", async () => {
      const seconds = {
        PostgreSQL: "extract(epoch FROM seen)",
        MySQL: "unix_timestamp(seen)",
        ClickHouse: "toUInt32(seen)",
      };
      const stored = await context.server.query(`SELECT ${seconds[engine]} FROM things WHERE id = 1`);
      assert.equal(Number(stored), Date.UTC(2025, 5, 10, 1, 30) / 1000);
    });

    test("sends each run's parameters, and nothing with push-down off", async () => {
      const sql = `SELECT count() FROM ${there} WHERE id < ?`;
      assert.deepEqual([await rowsOf(sql, [3]), await rowsOf(sql, [5])].flat(2).map(Number), [3, 5]);
      assert.doesNotMatch(
        await sentBy(`SELECT count() FROM ${there} WHERE id < 3 SETTINGS enable_remote_pushdown = 0`),
        /WHERE|count/,
      );
      assert.match(
        await planOf(`(ANALYZE, VERBOSE) SELECT count() FROM ${there}`),
        /RemotePlan[\s\S]*Remote SQL: SELECT/,
      );
    });

    test("streams many rows to a worker", async () => {
      await create("many", engine === "ClickHouse" ? "id Int32, s String" : "id int, s text");
      await db.query(`CREATE OR REPLACE TABLE many ENGINE = ${engine}(${context.server.args("many")})`);
      await db.query("INSERT INTO many SELECT number, repeat('ab', 40) FROM numbers(40000)");
      const sql =
        "SELECT sum(id), sum(length(s)) FROM many SETTINGS enable_remote_pushdown = 0, max_rows_on_caller_thread = 0";
      assert.deepEqual((await rowsOf(sql)).flat().map(Number), [20_000 * 39_999, 3_200_000]);
    });

    test("is sent the keys of a small table, and gives only their rows", async () => {
      if (engine !== "ClickHouse") await context.server.query(`ANALYZE ${engine === "MySQL" ? "TABLE" : ""} many`);
      await db.query(`CREATE OR REPLACE TABLE many ENGINE = ${engine}(${context.server.args("many")})`);
      const sql = "SELECT count(), count(s) FROM here LEFT JOIN many ON many.id = here.n";
      assert.deepEqual(await rowsOf(sql), await rowsOf(`${sql} SETTINGS enable_remote_pushdown = 0`));
      assert.match(await planOf(`(ANALYZE, VERBOSE) ${sql}`), /Remote SQL: .* IN \([\s\S]*Remote Rows: 6\n/);
    });

    if (engine !== "ClickHouse") {
      test("reads a table twice as of one moment", async () => {
        const sql = `SELECT id, s FROM many WHERE id % 2 = 0 UNION ALL SELECT id, s FROM many WHERE id % 2 = 1
          UNION ALL (SELECT id, s FROM many WHERE reverse(s) <> '' LIMIT 1)
          SETTINGS remote_connection_pool_size = 1, max_block_size = 100`;
        let rows = 0;
        for await (const _ of db.stream(sql)) {
          if (rows++ === 0) await context.server.query("INSERT INTO many VALUES (-2, ''), (40001, '')");
        }
        await context.server.query("DELETE FROM many WHERE s = ''");
        assert.equal(rows, 40_001);
      });
    }

    test("serves as the source of a dictionary", async () => {
      await db.query(`CREATE OR REPLACE DICTIONARY tags (id UInt64, tag String) PRIMARY KEY id
        SOURCE(CLICKHOUSE(TABLE '${there}')) LAYOUT(HASHED())`);
      assert.deepEqual(await rowsOf("SELECT dictGet('tags', 'tag', 5)"), [["A"]]);
      const { port, database, user } = context.server;
      await db.query(`CREATE OR REPLACE DICTIONARY tags (id UInt64, tag String) PRIMARY KEY id SOURCE(${engine}(HOST '127.0.0.1'
        PORT ${port} USER '${user}' PASSWORD '${PASSWORD}' DB '${database}' TABLE 'things' WHERE 'id < 6')) LAYOUT(HASHED())`);
      assert.deepEqual(await rowsOf("SELECT dictGet('tags', 'tag', 5), dictGet('tags', 'tag', 6)"), [["A", ""]]);
    });

    test("refuses a value that fits the declared type but not the server's", async () => {
      await db.query(`CREATE OR REPLACE TABLE wider (id BIGINT) ENGINE = ${engine}(${context.server.args("many")})`);
      await assert.rejects(db.query("INSERT INTO wider VALUES (4294967297)"), /not a value of .*Int32/);
      assert.equal(Number(await rowsOf("SELECT count() FROM wider")), 40_000);
    });

    test("says what it could not push down, and why", async () => {
      const { rows } = await db.query("EXPLAIN DIAGNOSE SELECT count() FROM many WHERE reverse(s) = 'x'");
      assert.match(rows.find(({ kind }) => kind === "not_pushed_down").message, /40,000 rows .* exactly reverse/);
    });

    test("names the server when a table has changed or is missing", async () => {
      await context.server.query("ALTER TABLE many DROP COLUMN s");
      await assert.rejects(
        db.query("SELECT id FROM many"),
        new RegExp(`${context.server.address}: column s of many is gone`),
      );
      await assert.rejects(db.query(`SELECT * FROM ${context.server.table("thing")}`), {
        codeName: "UNKNOWN_TABLE",
        hint: /things/,
      });
    });

    test("shows the password nowhere", async () => {
      const table = context.server.table("things");
      const refused = await db
        .query(`SELECT * FROM ${table.replace(PASSWORD, `${PASSWORD}x`)}`)
        .catch((error) => error);
      assert.match(refused.message, new RegExp(`^${engine} at ${context.server.address}`));
      await assert.rejects(db.query(`CREATE VIEW leak AS SELECT * FROM ${table}`), /cannot hold a password/);
      const shown = [refused.stack, await planOf(`SELECT * FROM ${table}`), await rowsOf(`SHOW CREATE TABLE ${there}`)];
      await db.query("SYSTEM FLUSH LOGS");
      for (const log of ["query_log", "tables", "dictionaries"])
        shown.push(await rowsOf(`SELECT * FROM system.${log}`));
      assert.ok(shown.join().includes("[HIDDEN]"));
      assert.ok(!shown.join().includes(PASSWORD));
    });

    if (engine !== "ClickHouse") {
      test("CREATE DATABASE takes a whole schema", async () => {
        await db.query(
          `CREATE DATABASE all_${engine} ENGINE = ${engine}(${context.server.args("").replace("'', ", "")})`,
        );
        assert.deepEqual((await rowsOf(`SHOW TABLES FROM all_${engine}`)).flat(), ["many", "things"]);
        assert.deepEqual(await rowsOf(`SELECT max(id) FROM all_${engine}.things`), [[59]]);
        await db.query(`CREATE OR REPLACE VIEW through AS SELECT * FROM all_${engine}.many WHERE id = 1`);
        await context.server.query("CREATE TABLE later (a int); INSERT INTO later VALUES (4)");
        assert.deepEqual(await rowsOf(`FROM all_${engine}.later`), [[4]]);
        await context.server.query("ALTER TABLE later ADD b int DEFAULT 5; ALTER TABLE later DROP a");
        await db.transaction(async (tx) =>
          assert.deepEqual((await tx.query(`FROM all_${engine}.later`)).rows, [{ b: 5 }]),
        );
        await context.server.query("DROP TABLE later; ALTER TABLE many ADD extra int");
        assert.deepEqual(await rowsOf("SELECT id FROM through"), [[1]]);
        await assert.rejects(db.query(`FROM all_${engine}.later`), { codeName: "UNKNOWN_TABLE" });
        const columns = `SELECT name FROM system.columns WHERE database LIKE '%l_${engine}' AND table <> 'things'`;
        assert.deepEqual((await rowsOf(columns)).flat(), ["id", "extra"]);
        await assert.rejects(db.query(`DROP TABLE all_${engine}.many`), /shows the tables that/);
        await db.exec(`DROP VIEW through; DROP DATABASE all_${engine}`);
      });
    }

    particulars[engine](context);
  });
}
