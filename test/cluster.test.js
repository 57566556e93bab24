import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { crc32 } from "node:zlib";
import { open, serve } from "../dist/index.js";
import { startRelay } from "./support/relay.js";
import { clickhouse, mariadb, PASSWORD, postgres } from "./support/servers.js";

const ORDERS = "id INT NOT NULL, customer INT, total DECIMAL(12, 2), status VARCHAR(9), placed DATE NOT NULL";
const LINES = "order_id BIGINT NOT NULL, item VARCHAR(9) NOT NULL, amount INT NOT NULL";
const ITEMS = "item VARCHAR(9) NOT NULL, weight INT NOT NULL";
const TABLES = {
  orders: [
    ORDERS,
    "id",
    `SELECT number, nullIf(number % 17, 3), number * 1.25, ['new', 'New', 'paid', NULL][number % 4 + 1],
      DATE '2025-01-01' + CAST(number AS INT) FROM numbers(300)`,
  ],
  lines: [LINES, "order_id", "SELECT number % 280, concat('i', number % 11), number % 7 FROM numbers(900)"],
  items: [ITEMS, "copied()", "SELECT concat('i', number), number * 10 FROM numbers(9)"],
  dated: [ORDERS, "range(placed, '2025-03-01', '2025-06-01')", "SELECT * FROM orders"],
  by_customer: [ORDERS, "customer * 7", "SELECT * FROM orders"],
  anywhere: [ORDERS, "rand()", "SELECT * FROM orders"],
};

/** A query, the number of queries that it must send, and what these must hold. */
const QUERIES = [
  ["SELECT * FROM orders ORDER BY id", 3],
  ["SELECT * FROM anywhere WHERE id = 7", 3],
  ["SELECT * FROM orders WHERE id = 7", 1],
  ["SELECT * FROM orders WHERE id = 7.0"],
  ["SELECT * FROM orders WHERE id = 7.5"],
  [
    "SELECT * FROM orders WHERE id IN (4, 5) OR id = 6 ORDER BY id",
    new Set(["4", "5", "6"].map((id) => crc32(id) % 3)).size,
  ],
  ["SELECT count() FROM orders WHERE id = 7 OR customer = 2", 3],
  ["SELECT count() FROM dated WHERE placed < DATE '2025-03-01'", 1],
  ["SELECT count() FROM dated WHERE placed <= DATE '2025-03-01'", 2],
  ["SELECT count() FROM dated WHERE placed BETWEEN '2025-03-01' AND '2025-05-31'", 1],
  ["SELECT count() FROM dated WHERE DATE '2025-05-31' < placed"],
  ["SELECT count() FROM by_customer WHERE customer IS NULL", 1],
  ["SELECT count() FROM by_customer WHERE customer = 5", 1],
  ["SELECT count(), max(weight) FROM items", 1],
  ["SELECT status, count(), avg(customer), min(placed) FROM orders GROUP BY status ORDER BY status", 3, /GROUP BY/],
  ["SELECT status, count(DISTINCT customer), count() FROM orders GROUP BY status ORDER BY status", 3, /GROUP BY/],
  ["SELECT count(DISTINCT status), count(), sum(id) FROM orders WHERE id < 0", 3, /GROUP BY/],
  ["SELECT customer, count() AS n FROM by_customer GROUP BY 1 HAVING n > 17 ORDER BY 1 LIMIT 9", 3, /GROUP BY.*LIMIT/],
  ["SELECT DISTINCT status FROM orders ORDER BY status", 3, /GROUP BY/],
  ["SELECT id FROM orders ORDER BY status DESC, id LIMIT 5 OFFSET 2", 3, /LIMIT 7/],
  // ClickHouse is sent no join, so its shard gets two queries.
  ["SELECT status, sum(amount) FROM orders JOIN lines ON id = order_id GROUP BY 1 ORDER BY 1", 4],
  ["SELECT id, sum(amount) FROM orders LEFT JOIN lines ON id = order_id GROUP BY 1 ORDER BY 1", 4],
  ["SELECT order_id, count() FROM orders LEFT JOIN lines ON id = order_id GROUP BY 1 ORDER BY 1", 4],
  ["SELECT id FROM orders WHERE NOT EXISTS (SELECT 1 FROM lines WHERE order_id = id) ORDER BY 1", 4],
  ["SELECT sum(amount * weight) FROM items JOIN lines USING (item)", 4],
  ["SELECT item, count(amount) FROM items LEFT JOIN lines USING (item) GROUP BY 1 ORDER BY 1"],
  ["SELECT count() FROM items WHERE item IN (SELECT item FROM lines)"],
  ["SELECT sum(amount) FROM orders JOIN lines ON customer = order_id", 6],
  ["SELECT sum(a.id * b.id) FROM orders a JOIN by_customer b ON a.id = b.customer", 6],
];

const skip = postgres.skip || mariadb.skip || clickhouse.skip;

describe("a cluster of PostgreSQL, MariaDB and ClickHouse", { skip }, () => {
  const folder = mkdtempSync(join(tmpdir(), "glasshouse-cluster-"));
  let [db, local, servers, relays] = [];
  const rowsOf = async (sql, on = db) => (await on.query(sql, [], { rowMode: "array" })).rows;
  const numbersOf = async (sql) => (await rowsOf(sql)).flat().map(Number);
  const verdictsOn = async (table) => (await rowsOf(`CHECK TABLE ${table}`)).map(([, isPassed]) => isPassed);
  const planOf = async (sql) => (await rowsOf(`EXPLAIN ${sql}`)).join("\n");
  const sentBy = async (sql) => (await planOf(sql)).match(/Remote SQL: .*/g) ?? [];
  const createOn = (cluster, name, columns, key, on = db) =>
    on.query(
      `CREATE TABLE ${name} ON CLUSTER ${cluster} (${columns}) ENGINE = Distributed(${cluster}, '', ${name}, ${key})`,
    );
  const countsOf = (table) =>
    Promise.all(servers.map(async ({ query }) => Number(await query(`SELECT count(*) FROM ${table}`))));
  const prepared = async () => [
    ...(await servers[0].query("SELECT gid FROM pg_prepared_xacts")),
    ...(await servers[1].query("XA RECOVER")),
  ];

  before(async () => {
    servers = await Promise.all([postgres, mariadb, clickhouse].map(({ start }) => start()));
    relays = await Promise.all(servers.map(({ port }) => startRelay(port)));
    [db, local] = [await open(join(folder, "db")), await open()];
    await db.query(`CREATE CLUSTER c ${servers.map(({ urlAt }) => `SHARD ('${urlAt()}')`)}`);
    await db.query(`CREATE CLUSTER frail ${servers.map(({ urlAt }, i) => `SHARD ('${urlAt(relays[i].address)}')`)}`);
    for (const [name, [columns, key, rows]] of Object.entries(TABLES)) {
      await createOn("c", name, columns, key);
      await local.query(`CREATE TABLE ${name} (${columns})`);
      for (const on of [db, local]) await on.query(`INSERT INTO ${name} ${rows}`);
    }
  });
  after(async () => {
    for (const relay of relays) relay.close();
    await Promise.all([db.close(), local.close(), ...servers.map(({ stop }) => stop())]);
    rmSync(folder, { recursive: true });
  });

  test("puts each row where the documented hash says", async () => {
    const expected = [0, 0, 0];
    for (let id = 0; id < 300; id++) expected[crc32(String(id)) % 3]++;
    assert.deepEqual(await countsOf("orders"), expected);
    assert.deepEqual(await servers[1].query("SELECT DISTINCT crc32(id) % 3 FROM orders"), [[1]]);
    assert.deepEqual(await countsOf("dated"), [59, 92, 149]);
    assert.deepEqual(await countsOf("items"), [9, 9, 9]);
    assert.deepEqual(await numbersOf("SELECT count(), sum(id) FROM cluster(c, default, orders)"), [300, 150 * 299]);
  });

  test("gives the answers of local tables, and sends each shard only its share", async () => {
    for (const [sql, count, pattern = /./] of QUERIES) {
      const expected = await rowsOf(sql, local);
      for (const settings of ["max_threads = 2", "enable_remote_pushdown = 0", "disabled_rules = 'all'"])
        assert.deepEqual(await rowsOf(`${sql} SETTINGS ${settings}`), expected, `${sql} (${settings})`);
      const sent = await sentBy(sql);
      assert.ok(
        sent.length === (count ?? sent.length) && sent.every((one) => pattern.test(one)),
        `${sql}\n${sent.join("\n")}`,
      );
    }
  });

  test("asks all shards at once, and one connection for each is enough", async () => {
    await servers[0].query("CREATE DATABASE twin");
    await db.query(
      `CREATE CLUSTER twins SHARD ('${servers[0].urlAt()}'), SHARD ('${servers[0].urlAt(undefined, "twin")}')`,
    );
    await createOn("twins", "wide", "id INT NOT NULL", "id");
    await db.query("INSERT INTO wide SELECT number FROM numbers(4000)");
    // The first shard cannot answer until the second has.
    await servers[0].query("BEGIN; LOCK TABLE wide");
    const first = numbersOf("SELECT count() FROM (SELECT id FROM wide WHERE id % 2 = 0 LIMIT 5)");
    assert.deepEqual(await first.finally(() => servers[0].query("ROLLBACK")), [5]);
    const settings = "SETTINGS remote_connection_pool_size = 1, max_block_size = 50, receive_timeout = 20";
    const joined = `SELECT count() FROM wide a JOIN (SELECT id + 1 AS id FROM wide) b ON a.id % 9000 = b.id ${settings}`;
    assert.deepEqual(await Promise.all([joined, joined, joined].map(numbersOf)), [[3999], [3999], [3999]]);
  });

  test("UPDATE and DELETE change the same rows as here, or are refused", async () => {
    await createOn("c", "changed", ORDERS, "id");
    await local.query(`CREATE TABLE changed (${ORDERS})`);
    for (const sql of [
      "INSERT INTO changed SELECT * FROM orders",
      "UPDATE changed SET status = 'it''s', customer = NULL WHERE status = 'new'",
      "DELETE FROM changed WHERE customer > 12",
      "UPDATE changed SET total = total * 2, customer = customer + 1 WHERE id IN (1, 2, 9, 10) AND id = 9",
      "DELETE FROM changed WHERE id = 5",
      "DELETE FROM changed WHERE customer IN (SELECT nullIf(amount, 1) FROM lines WHERE amount < 3) OR status = 'paid'",
      "DELETE FROM changed WHERE id NOT IN (SELECT customer FROM orders)",
      "DELETE FROM changed WHERE customer NOT IN (SELECT amount + 4 FROM lines)",
      "DELETE FROM changed WHERE id IN (SELECT id FROM orders WHERE id < 0)",
      "UPDATE changed SET customer = (SELECT max(weight) FROM items) WHERE id < (SELECT count() FROM changed) AND EXISTS (FROM items)",
    ]) {
      const [there, here] = [await db.query(sql), await local.query(sql)];
      assert.equal(there.stats.rowsWritten, here.stats.rowsWritten, sql);
      assert.deepEqual(await rowsOf("FROM changed ORDER BY id"), await rowsOf("FROM changed ORDER BY id", local), sql);
    }
    await db.query("UPDATE changed SET total = 1234567890.07");
    assert.deepEqual(await numbersOf("SELECT DISTINCT total FROM changed"), [1234567890.07]);
    await createOn("c", "flags", "id INT NOT NULL, small Int8, done BOOLEAN", "id");
    await db.exec(`INSERT INTO flags SELECT number, number - 10, number % 2 = 0 FROM numbers(20);
      DELETE FROM flags WHERE done AND small < 0; UPDATE flags SET done = false WHERE small > 5`);
    assert.deepEqual(await numbersOf("SELECT count(), countIf(done), min(small) FROM flags"), [15, 3, -9]);
    await assert.rejects(db.query("UPDATE changed SET id = 1"), /sharding key/);
    await assert.rejects(db.query("DELETE FROM changed WHERE reverse(status) = 'x'"), /exactly reverse/);
    await assert.rejects(
      db.query("DELETE FROM changed WHERE EXISTS (FROM items WHERE weight = id)"),
      /cannot read the row/,
    );
  });

  test("_shard_num tells where a row is, and picks shards", async () => {
    const counts = await countsOf("orders");
    assert.deepEqual(
      await rowsOf("SELECT _shard_num, count() FROM orders GROUP BY 1 ORDER BY 1"),
      counts.map((n, i) => [i + 1, n]),
    );
    const sql = "SELECT count() FROM cluster(c, default, orders) WHERE _shard_num > 2";
    assert.deepEqual([await numbersOf(sql), (await sentBy(sql)).length], [[counts[2]], 1]);
    await db.query("DELETE FROM changed WHERE _shard_num = 2");
    assert.deepEqual((await countsOf("changed")).map(Boolean), [true, false, true]);
  });

  test("prunes attached shards only once CHECK TABLE has verified them", async () => {
    await db.query("CREATE TABLE attached ENGINE = Distributed(c, default, orders, id)");
    await db.query("CREATE TABLE mistaken ENGINE = Distributed(c, default, dated, id)");
    const lookUp = (table) => `SELECT id FROM ${table} WHERE id = 7`;
    assert.match(await planOf(lookUp("attached")), /until CHECK TABLE/);
    assert.deepEqual(
      [await verdictsOn("attached"), await verdictsOn("mistaken")],
      [
        [1, 1, 1],
        [0, 0, 0],
      ],
    );
    assert.deepEqual([(await sentBy(lookUp("attached"))).length, (await sentBy(lookUp("mistaken"))).length], [1, 3]);
    await createOn("c", "copies", ITEMS, "copied()");
    await db.query("INSERT INTO copies SELECT * FROM items");
    assert.deepEqual(await verdictsOn("copies"), [1, 1, 1]);
    await servers[1].query("UPDATE copies SET weight = 1 WHERE weight = 0");
    assert.deepEqual(await verdictsOn("copies"), [1, 0, 1]);
  });

  test("an insert that one shard refuses is on none", async () => {
    await createOn("c", "whole", "id INT NOT NULL, pad VARCHAR", "id");
    await servers[1].query("ALTER TABLE whole ADD CHECK (id < 39000)");
    const insert = (count) => db.query(`INSERT INTO whole SELECT number, repeat('x', 80) FROM numbers(${count})`);
    await assert.rejects(insert(40_000), /MySQL at .*CONSTRAINT/);
    assert.deepEqual(await countsOf("whole"), [0, 0, 0]);
    await insert(30_000);
    assert.deepEqual(await numbersOf("SELECT count(), sum(length(pad)) FROM whole"), [30_000, 2_400_000]);
    assert.doesNotMatch(await servers[2].query("SHOW TABLES"), /glasshouse_/);
  });

  test("a commit that was decided is finished on opening, and one that was not is undone", async () => {
    await db.query(`CREATE CLUSTER pair ${[0, 1].map((i) => `SHARD ('${servers[i].urlAt(relays[i].address)}')`)}`);
    await createOn("pair", "paired", "id INT NOT NULL", "id");
    const insert = () => db.query("INSERT INTO paired SELECT number FROM numbers(10)");
    for (const [i, commit] of [/COMMIT PREPARED/, /XA COMMIT/].entries()) {
      relays[i].failsAt = commit;
      await assert.rejects(insert(), new RegExp(`is committed, but shard ${i + 1}`));
      assert.equal((await prepared()).length, 1);
      await db.close();
      relays[i].isDown = false;
      db = await open(join(folder, "db"));
      assert.deepEqual(await prepared(), []);
      assert.deepEqual(await numbersOf("SELECT count() FROM paired"), [10 * (i + 1)]);
    }
    [relays[0].failsAt, relays[1].failsAt] = [/ROLLBACK PREPARED/, /XA PREPARE/];
    await assert.rejects(insert(), /MySQL at/);
    assert.equal((await prepared()).length, 1);
    relays[0].isDown = relays[1].isDown = false;
    assert.deepEqual(await numbersOf("SELECT count() FROM paired"), [20]);
    assert.deepEqual(await prepared(), []);
  });

  test("says which shards have the rows if one without two-phase commit fails, and can be retried", async (t) => {
    const other = await serve({ httpPort: 0, pgPort: false, password: PASSWORD });
    t.after(() => other.close());
    const url = `http://default:${PASSWORD}@${new URL(other.url).host}`;
    await db.query(
      `CREATE CLUSTER loose SHARD ('${url}'), SHARD ('${servers[2].urlAt(relays[2].address)}'), SHARD ('${servers[0].urlAt()}')`,
    );
    await createOn("loose", "retried", "id INT NOT NULL, day DATE", "id");
    const insert = (settings = "") => db.query(`INSERT INTO retried ${settings} SELECT number, NULL FROM numbers(50)`);
    relays[2].failsAt = /INSERT INTO/;
    await assert.rejects(insert(), {
      message: /committed on shard 1 .* may or may not be on shard 2 .* not on shard 3/,
      hint: /write_only_to_shards = '2,3'/,
    });
    relays[2].isDown = false;
    await insert("SETTINGS write_only_to_shards = '2,3'");
    assert.deepEqual(await numbersOf("SELECT count(), count(DISTINCT id) FROM retried"), [50, 50]);
    await db.query("DELETE FROM retried WHERE id >= 20");
    await db.query("UPDATE retried SET day = DATE '2025-01-01' WHERE id >= 5");
    assert.deepEqual(await numbersOf("SELECT count(), count(day) FROM retried"), [20, 15]);
  });

  test("commits on a PostgreSQL that cannot prepare, and undoes the others if that fails", async (t) => {
    const plain = await postgres.start({ preparedTransactions: 0 });
    t.after(plain.stop);
    await db.query(`CREATE CLUSTER usual SHARD ('${servers[1].urlAt()}'), SHARD ('${plain.urlAt()}')`);
    await createOn("usual", "once", "id INT NOT NULL", "id");
    await plain.query("ALTER TABLE once ADD UNIQUE (id) DEFERRABLE INITIALLY DEFERRED");
    const insert = () =>
      db.insert(
        "once",
        Array.from({ length: 20 }, (_, id) => ({ id })),
      );
    await insert();
    await assert.rejects(insert(), /duplicate key.* It is not on shard 1 .*, shard 2/);
    assert.deepEqual([await numbersOf("SELECT count() FROM once"), await prepared()], [[20], []]);
  });

  test("takes each run's parameters, and keeps to a row policy", async () => {
    for (const id of [1, 4, 7])
      assert.deepEqual((await db.query("SELECT id FROM orders WHERE id = ?", [id])).rows, [{ id }]);
    await db.query("CREATE ROW POLICY few ON orders USING id < 10 TO ALL");
    assert.deepEqual(await numbersOf("SELECT count(), sum(id) FROM orders"), [10, 45]);
    await assert.rejects(db.query("DELETE FROM orders"), /row policy/);
    await db.query("DROP ROW POLICY few ON orders");
  });

  test("reads a replica while the first address is down, and writes to none", async () => {
    await db.query(
      `CREATE CLUSTER spare ${servers.map(({ urlAt }, i) => `SHARD ('${urlAt(relays[i].address)}', '${urlAt()}')`)}`,
    );
    await db.query(`CREATE TABLE safe (${ORDERS}) ENGINE = Distributed(spare, '', orders, id)`);
    await db.query(`CREATE TABLE unsafe (${ORDERS}) ENGINE = Distributed(frail, '', orders, id)`);
    for (const relay of relays) relay.failsAt = /count\(/;
    assert.deepEqual(await numbersOf("SELECT count() FROM safe"), [300]);
    assert.ok(relays.every(({ isDown }) => isDown));
    await assert.rejects(db.query("SELECT count() FROM unsafe"), { codeName: "NETWORK_ERROR" });
    await assert.rejects(db.query("INSERT INTO safe SELECT * FROM orders"), { codeName: "NETWORK_ERROR" });
    for (const relay of relays) relay.isDown = false;
  });

  test("explains its fragments, each shard's run, and a slow shard", async () => {
    const sql = "SELECT status, count() FROM orders GROUP BY status";
    const mapping = await planOf(`MAPPING FOR ${sql}`);
    assert.deepEqual(mapping.match(/^Fragment.*/gm), ["Fragment#0 root", "Fragment#1", "Fragment#2", "Fragment#3"]);
    assert.match(mapping, /Receiver\s+rowType: \[.*\]\s+exchangeId: 2\s+sourceFragmentId: 2/);
    assert.match(
      mapping,
      new RegExp(`#2\\s+targetFragment: 0[^#]*executionNodes: .${servers[1].address}[^#]*Sender\\s+exchangeId: 2`),
    );
    const analyzed = await planOf(`(ANALYZE, VERBOSE) ${sql}`);
    assert.match(analyzed, /Remote SQL: .*\s+Remote Plan:[\s\S]*Seq Scan on orders[\s\S]*"table_name": "orders"/);
    assert.equal(analyzed.match(/Remote Rows: 4\s+Remote Bytes: [1-9]\d*\s+Remote Time: /g).length, 3);
    await servers[0].query("CREATE VIEW uneven AS SELECT 1 AS x FROM pg_sleep(0.5)");
    for (const { query } of servers.slice(1)) await query("CREATE VIEW uneven AS SELECT 1 AS x");
    const { rows } = await db.query("EXPLAIN DIAGNOSE SELECT max(x) FROM cluster(c, uneven)");
    assert.match(
      rows.find(({ kind }) => kind === "slow_shard").message,
      new RegExp(`^Shard 1 at ${servers[0].address}`),
    );
  });

  test("runs DDL on every shard", async () => {
    await db.exec(`CREATE DATABASE sales ON CLUSTER c; CREATE TABLE sales.t ON CLUSTER c (id INT NOT NULL, old INT) ORDER BY id;
      ALTER TABLE sales.t ON CLUSTER c ADD COLUMN note VARCHAR(5), DROP COLUMN old;
      CREATE TABLE t ENGINE = Distributed(c, sales, t, id); INSERT INTO t SELECT number, 'a' FROM numbers(20)`);
    assert.deepEqual(await rowsOf("SELECT * FROM t WHERE id = 3"), [[3, "a"]]);
    await assert.rejects(db.query("CREATE TABLE sales.t ON CLUSTER c (id INT)"), { codeName: "TABLE_ALREADY_EXISTS" });
    await assert.rejects(db.query("CREATE TABLE nested ON CLUSTER c (a Array(Int32))"), /has no type for column a/);
    await db.query("TRUNCATE TABLE t ON CLUSTER c");
    assert.deepEqual(await countsOf("sales.t"), [0, 0, 0]);
    await db.exec(
      "DROP TABLE sales.t ON CLUSTER c; DROP DATABASE sales ON CLUSTER c; DROP TABLE anywhere ON CLUSTER c",
    );
    await assert.rejects(db.query("FROM t"));
    await assert.rejects(db.query("FROM cluster(c, anywhere)"), { codeName: "UNKNOWN_TABLE" });
    await assert.rejects(db.query("DROP CLUSTER c"), /is on cluster c/);
    await db.query(
      `CREATE OR REPLACE CLUSTER frail ${servers.toReversed().map(({ urlAt }) => `SHARD ('${urlAt()}')`)}`,
    );
    await assert.rejects(db.query("FROM unsafe"), /no longer has the shards/);
    assert.deepEqual(await rowsOf("SELECT engine FROM system.clusters WHERE cluster = 'c' ORDER BY shard_num"), [
      ["PostgreSQL"],
      ["MySQL"],
      ["ClickHouse"],
    ]);
  });

  test("the example runs", () => {
    const output = execFileSync(process.execPath, [join(import.meta.dirname, "../examples/cluster.mjs")], {
      encoding: "utf8",
    });
    assert.match(output, /paid .*10000 .*249\.5[\s\S]*Fragment#3/);
  });

  test("keeps passwords from logs, backups and other users of the machine", async () => {
    const refused = await db
      .query(`CREATE CLUSTER bad SHARD ('postgres://u:a/${PASSWORD}@h/d')`)
      .catch((error) => error);
    await db.exec(`BACKUP ALL TO '${join(folder, "backup")}'; SYSTEM FLUSH LOGS`);
    const shown = [refused.stack];
    for (const table of ["query_log", "clusters", "tables"]) shown.push(await rowsOf(`FROM system.${table}`));
    assert.ok(!shown.join().includes(PASSWORD));
    const holders = readdirSync(folder, { recursive: true }).filter(
      (name) => statSync(join(folder, name)).isFile() && readFileSync(join(folder, name)).includes(PASSWORD),
    );
    assert.deepEqual(
      holders.map((name) => [name, statSync(join(folder, name)).mode & 0o777]),
      [["db/manifest", 0o600]],
    );
  });
});
