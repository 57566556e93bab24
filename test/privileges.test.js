import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { open } from "../dist/index.js";
import internals from "../dist/testing.js";
import { temporaryFolder } from "./support/folders.js";
import { startServer } from "./support/server.js";

const { parseStatement, statementKinds } = internals;
const filesPath = temporaryFolder({ after });
writeFileSync(join(filesPath, "in.csv"), "7,x\n");
const server = await startServer({ filesPath, pgPort: false });
const { db } = server;
await db.exec(`
  CREATE USER tester NOT IDENTIFIED; CREATE USER other; CREATE ROLE team;
  CREATE DATABASE d; CREATE DATABASE spare;
  CREATE TABLE d.t (a INT PRIMARY KEY, b TEXT); CREATE TABLE d.u (a INT, b TEXT); CREATE TABLE d.w (a INT, b TEXT);
  CREATE VIEW d.v AS SELECT a FROM d.t; CREATE LIVE VIEW d.live AS SELECT count() FROM d.t`);
const user = await open(server.urlOf("tester", ""));
after(() => user.close().then(server.close));

const MOVES = (from, to) => [`SELECT ON ${from}`, `DROP TABLE ON ${from}`, `CREATE TABLE ON ${to}`, `INSERT ON ${to}`];

/** Each statement with all that it needs. They run in this order. */
const CASES = [
  ["SELECT a FROM d.t", "SELECT(a) ON d.t"],
  ["SELECT * EXCEPT (b) FROM d.t", "SELECT(a) ON d.t"],
  ["SELECT * FROM d.t", "SELECT(a) ON d.t", "SELECT(b) ON d.t"],
  ["SELECT 1 FROM d.t ORDER BY b LIMIT (SELECT count(a) FROM d.u)", "SELECT(b) ON d.t", "SELECT(a) ON d.u"],
  ["SELECT 1 FROM d.t JOIN (SELECT '' AS b) USING (b)", "SELECT(b) ON d.t"],
  [
    "SELECT 1 WHERE 1 IN (SELECT a FROM d.t) OR EXISTS (SELECT 1 FROM d.u WHERE b = '')",
    "SELECT(a) ON d.t",
    "SELECT(b) ON d.u",
  ],
  ["WITH c AS (SELECT b FROM d.t) SELECT b FROM c UNION ALL SELECT ''", "SELECT(b) ON d.t"],
  ["SELECT * FROM d.v", "SELECT ON d.v", "SELECT(a) ON d.t"],
  ["SELECT * FROM 'in.csv'", "FILE ON *.*"],
  ["SELECT * FROM (EXPLAIN SELECT b FROM d.t)", "SELECT(b) ON d.t"],
  ...[
    "",
    "SYNTAX run_query_tree_passes = 1",
    "QUERY TREE",
    "PIPELINE",
    "ESTIMATE",
    "PLAN FOR",
    "MAPPING FOR",
    "ANALYZE",
    "OPTIMIZER",
    "DIAGNOSE",
    "WHATIF",
    "VERIFY",
  ].map((form) => [`EXPLAIN ${form} SELECT b FROM d.t`, "SELECT(b) ON d.t"]),
  ["EXPLAIN SYNTAX SELECT b FROM d.t", "SELECT ON d.t"],
  ["EXPLAIN ANALYZE INSERT INTO d.u VALUES (1, '')", "INSERT ON d.u"],
  ["WATCH d.live LIMIT 0", "SELECT ON d.live", "SELECT ON d.t"],
  ["INSERT INTO d.t (a) VALUES (1)", "INSERT(a) ON d.t"],
  ["INSERT INTO d.u SELECT * FROM d.t", "INSERT ON d.u", "SELECT ON d.t"],
  ["INSERT INTO d.u FROM INFILE 'in.csv'", "INSERT ON d.u", "FILE ON *.*"],
  ["INSERT INTO d.t VALUES (1, '') ON CONFLICT (a) DO UPDATE SET b = 'x'", "INSERT ON d.t", "UPDATE(b) ON d.t"],
  ["INSERT OR REPLACE INTO d.t VALUES (1, '')", "INSERT ON d.t", "UPDATE ON d.t"],
  ["SELECT 1 INTO OUTFILE 'one.csv'", "FILE ON *.*"],
  ["COPY d.t TO 'out.csv'", "SELECT ON d.t", "FILE ON *.*"],
  ["COPY d.u FROM 'in.csv'", "INSERT ON d.u", "FILE ON *.*"],
  ["UPDATE d.t SET b = 'y' WHERE a = 1", "UPDATE(b) ON d.t", "SELECT(a) ON d.t"],
  ["UPDATE d.t SET b = w.b FROM d.w", "UPDATE(b) ON d.t", "SELECT(b) ON d.w", "SELECT(b) ON d.t"],
  ["DELETE FROM d.u WHERE b = ''", "DELETE ON d.u", "SELECT(b) ON d.u"],
  ["DELETE FROM d.u", "DELETE ON d.u"],
  ["ALTER TABLE d.u DELETE WHERE a = 1", "DELETE ON d.u", "SELECT(a) ON d.u"],
  ["ALTER TABLE d.u ADD COLUMN c TEXT DEFAULT b", "ALTER ADD COLUMN ON d.u", "SELECT(b) ON d.u"],
  ["ALTER TABLE d.u RENAME COLUMN b TO e", "ALTER RENAME COLUMN ON d.u", "SELECT(b) ON d.u"],
  ["ALTER TABLE d.u DROP COLUMN c", "ALTER DROP COLUMN ON d.u"],
  ["CREATE INDEX i ON d.u (a)", "ALTER ADD INDEX ON d.u", "SELECT(a) ON d.u"],
  ["DROP INDEX i ON d.u", "ALTER DROP INDEX ON d.u"],
  ["CREATE HYPOTHETICAL ORDER BY (b) ON d.t", "SELECT ON d.t"],
  ["DROP HYPOTHETICAL INDEX IF EXISTS i ON d.t", "SELECT ON d.t"],
  ["OPTIMIZE TABLE d.u", "OPTIMIZE ON d.u"],
  ["CHECK TABLE d.u", "CHECK ON d.u"],
  ["TRUNCATE TABLE d.u", "TRUNCATE ON d.u"],
  ["DESCRIBE d.t", "ALL ON d.t"],
  ["SHOW CREATE TABLE d.t", "ALL ON d.t"],
  ["EXISTS TABLE d.t", "ALL ON d.t"],
  ["CREATE TABLE d.n AS SELECT a FROM d.t", "CREATE TABLE ON d.n", "INSERT ON d.n", "SELECT(a) ON d.t"],
  ["CREATE OR REPLACE VIEW d.n AS SELECT 1", "CREATE VIEW ON d.n", "DROP TABLE ON d.n"],
  ["DROP VIEW d.n", "DROP VIEW ON d.n"],
  ["CREATE TEMPORARY TABLE mine (a INT)", "CREATE TEMPORARY TABLE ON *.*"],
  ["CREATE MATERIALIZED VIEW d.m TO d.w AS SELECT a FROM d.u", "CREATE VIEW ON d.m", "INSERT ON d.w", "SELECT ON d.u"],
  [
    "CREATE DICTIONARY d.names (a UInt64, b String) PRIMARY KEY a SOURCE(CLICKHOUSE(DB 'd' TABLE 't')) LAYOUT(HASHED()) LIFETIME(0)",
    "CREATE DICTIONARY ON d.names",
    "SELECT ON d.t",
  ],
  ["CREATE FUNCTION twice AS (x) -> 2 * x", "CREATE FUNCTION ON *.*"],
  ["CREATE CLUSTER c SHARD ('postgres://u@127.0.0.1/d')", "CLUSTER ON *.*", "SOURCES ON *.*"],
  ["DROP CLUSTER c", "CLUSTER ON *.*", "SOURCES ON *.*"],
  ["DETACH TABLE d.w", "DROP TABLE ON d.w"],
  ["ATTACH TABLE d.w", "CREATE TABLE ON d.w"],
  ["EXCHANGE TABLES d.t AND d.w", ...MOVES("d.t", "d.w"), ...MOVES("d.w", "d.t")],
  ["RENAME TABLE d.w TO d.x", ...MOVES("d.w", "d.x")],
  ["EXTERNAL DDL FROM MySQL(d, shop) DROP TABLE shop.x", "DROP TABLE ON d.x"],
  ["BACKUP TABLE d.t TO 'kept'", "BACKUP ON d.t", "SELECT ON d.t", "FILE ON *.*"],
  ["RESTORE TABLE d.t AS d.back FROM 'kept'", "ALL ON *.*"],
  ["CREATE DATABASE fresh", "CREATE DATABASE ON fresh.*"],
  ["DROP DATABASE fresh", "DROP DATABASE ON fresh.*", "DROP TABLE ON fresh.*"],
  ["USE spare", "ALL ON spare.*"],
  ["SYSTEM STOP MERGES d.t", "SYSTEM MERGES ON d.t"],
  ["SYSTEM FLUSH LOGS", "SYSTEM FLUSH LOGS ON *.*"],
  ...[
    ["USER", "x"],
    ["ROLE", "x"],
    ["QUOTA", "x"],
    ["SETTINGS PROFILE", "x"],
    ["ROW POLICY", "x ON d.t"],
  ].flatMap(([entity, name]) =>
    ["CREATE", "ALTER", "DROP"].map((verb) => [`${verb} ${entity} ${name}`, `${verb} ${entity} ON *.*`]),
  ),
  ["GRANT SELECT ON d.t TO other", "SELECT ON d.t WITH GRANT OPTION"],
  ["REVOKE SELECT ON d.* FROM other", "SELECT ON d.* WITH GRANT OPTION"],
  ["GRANT team TO other", "ROLE ADMIN ON *.*"],
  ["CREATE USER y DEFAULT ROLE team", "CREATE USER ON *.*", "ROLE ADMIN ON *.*"],
  ["SET DEFAULT ROLE NONE TO other", "ALTER USER ON *.*"],
  ["SHOW CREATE USER other", "SHOW USERS ON *.*"],
  ["SHOW GRANTS FOR other", "SHOW USERS ON *.*"],
];

/** These need nothing: each touches only the user's own session, or shows only what the user may see. */
const OPEN = `BEGIN; COMMIT; BEGIN; ROLLBACK; SET max_threads = 1; SET ROLE NONE;
  KILL QUERY WHERE 1; SHOW TABLES; SHOW ACCESS; SHOW USERS; SHOW PRIVILEGES; SHOW PROCESSLIST; SHOW QUOTA`.split(";");

const OPTION = " WITH GRANT OPTION";
const grant = (need) => `GRANT ${need.replace(OPTION, "")} TO tester${need.endsWith(OPTION) ? OPTION : ""}`;
const revoke = (need) =>
  `REVOKE ${need.endsWith(OPTION) ? "GRANT OPTION FOR " : ""}${need.replace(OPTION, "")} FROM tester`;

test("every kind of statement is tried", () => {
  const tried = new Set([...CASES.map(([sql]) => sql), ...OPEN].map((sql) => parseStatement(sql).kind));
  assert.deepEqual(
    statementKinds.filter((kind) => !tried.has(kind)),
    [],
  );
});

test("a statement is refused with any one of its privileges missing, and runs with only those", async () => {
  const problems = [];
  const outcome = (sql) =>
    user.exec(sql).then(
      () => "ran",
      ({ codeName, message }) => `${codeName}: ${message}`,
    );
  for (const [sql, ...needs] of CASES) {
    for (const need of needs) {
      await db.exec(`GRANT ALL ON *.* TO tester${OPTION}; ${revoke(need)}`);
      const without = await outcome(sql);
      if (!without.startsWith("ACCESS_DENIED")) problems.push(`${sql}, without ${need}: ${without}`);
    }
    await db.exec(["REVOKE ALL ON *.* FROM tester", ...needs.map(grant)].join(";"));
    const granted = await outcome(sql);
    if (!/^(ran|NOT_IMPLEMENTED)/.test(granted)) problems.push(`${sql}: ${granted}`);
  }
  await db.exec("REVOKE ALL ON *.* FROM tester");
  for (const sql of OPEN)
    if (!/^(ran|NOT_IMPLEMENTED)/.test(await outcome(sql))) problems.push(`${sql}: ${await outcome(sql)}`);
  assert.deepEqual(problems, []);
});

test("the library's insert, and a temporary table of the same name, open no way round", async () => {
  await db.exec(
    "CREATE TABLE kept (a INT); REVOKE ALL ON *.* FROM tester; GRANT CREATE TEMPORARY TABLE ON *.* TO tester",
  );
  await user.exec("USE system");
  const denied = { codeName: "ACCESS_DENIED" };
  await assert.rejects(user.insert("default.kept", [{ a: 1 }]), denied);
  const other = user.connect();
  await other.exec("CREATE TEMPORARY TABLE kept (a INT); INSERT INTO kept VALUES (1)");
  for (const sql of [
    "RENAME TABLE kept TO aside, kept TO taken",
    "CREATE OR REPLACE TABLE kept (a INT)",
    "SELECT * FROM default.kept",
  ]) {
    await assert.rejects(other.exec(sql), denied, sql);
  }
  assert.equal(await db.text("SELECT count() FROM kept"), "0\n");
});

test("a user with grants on some columns is told of those, and of nothing that names the others", async () => {
  await db.exec(`CREATE TABLE d.pay (id INT, salary INT, bonus INT DEFAULT salary * 2) ORDER BY salary;
    REVOKE ALL ON *.* FROM tester; GRANT SELECT(id), INSERT(bonus) ON d.pay TO tester`);
  for (const sql of [
    "DESCRIBE d.pay",
    "SHOW COLUMNS FROM d.pay",
    "SELECT name, * FROM system.columns WHERE table = 'pay'",
    "SELECT column_name, * FROM information_schema.columns WHERE table_name = 'pay'",
  ]) {
    const text = await user.text(sql);
    assert.deepEqual(text.match(/^\w+/gm), ["id", "bonus"], sql);
    assert.doesNotMatch(text, /salary/, sql);
  }
  for (const sql of ["SHOW CREATE TABLE d.pay", "SHOW INDEXES FROM d.pay", "DESCRIBE d.t"])
    await assert.rejects(user.text(sql), { codeName: "ACCESS_DENIED" }, sql);
});

test("under FINAL a row policy sees the folded rows, and nothing tells of the others", async () => {
  await db.exec(`CREATE TABLE d.docs (id INT, owner TEXT, size INT) ENGINE = ReplacingMergeTree ORDER BY id;
    CREATE TABLE d.sums (id INT, total INT) ENGINE = SummingMergeTree ORDER BY id; SYSTEM STOP MERGES;
    INSERT INTO d.docs SELECT number, 'boss', 0 FROM numbers(10, 7321);
    INSERT INTO d.docs VALUES (1, 'tester', 1), (2, 'tester', 2), (3, 'boss', 0);
    INSERT INTO d.docs VALUES (2, 'boss', 0), (3, 'tester', 4);
    INSERT INTO d.sums VALUES (1, 6), (2, 3); INSERT INTO d.sums VALUES (1, 6), (2, 3);
    CREATE ROW POLICY own ON d.docs USING owner = currentUser() TO tester;
    CREATE ROW POLICY small ON d.sums USING total < 10 TO tester;
    REVOKE ALL ON *.* FROM tester; GRANT SELECT, ALTER UPDATE ON d.* TO tester`);
  const sql = "SELECT id, intDiv(8, size) FROM d.docs FINAL WHERE intDiv(8, size) > 0 ORDER BY id";
  const { rows, stats } = await user.query(sql, [], { rowMode: "array", int64: "number" });
  assert.deepEqual(rows.flat(), [1, 8, 3, 2]);
  assert.equal(stats.rowsRead, 2);
  assert.doesNotMatch(await user.text(`EXPLAIN ANALYZE ${sql}`), /7,?32\d|7\.32/);
  assert.equal(await user.text("SELECT count() FROM d.docs FINAL"), "2\n");
  assert.equal(await user.text("SELECT * FROM d.sums FINAL"), "2\t6\n");
  await user.exec("UPDATE d.docs SET size = size + 10 WHERE id < 99");
  assert.equal(await db.text("SELECT id, size FROM d.docs FINAL WHERE size > 0 ORDER BY id"), "1\t11\n3\t14\n");
});
