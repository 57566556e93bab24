import assert from "node:assert/strict";
import { after, test } from "node:test";
import { open } from "../dist/index.js";
import { PASSWORD, startServer } from "./support/server.js";

const shards = await Promise.all([0, 1, 2].map(() => startServer({ pgPort: false })));
const [db, local] = [await open(), await open()];
after(() => Promise.all([db, local, ...shards].map((one) => one.close())));

const TABLES = {
  visits: [
    "id INT NOT NULL, site TEXT, who INT, ms DOUBLE, price DECIMAL(9, 2), seen TIMESTAMP, tags Array(String)",
    "id",
    `SELECT number, ['a', 'A', 'b\\', NULL][number % 4 + 1], nullIf(number % 701, 5), number * 37 % 6007, number / 4,
      toDateTime(1700000000 + number * 60), ['x', toString(number % 3)] FROM numbers(6000)`,
  ],
  clicks: ["visit INT NOT NULL, n INT", "visit", "SELECT number % 5000, number % 7 FROM numbers(9000)"],
};
await db.query(`CREATE CLUSTER c ${shards.map(({ urlOf }) => `SHARD ('${urlOf()}')`)}`);
for (const [name, [columns, key, rows]] of Object.entries(TABLES)) {
  await db.query(`CREATE TABLE ${name} ON CLUSTER c (${columns}) ENGINE = Distributed(c, '', ${name}, ${key})`);
  await local.query(`CREATE TABLE ${name} (${columns})`);
  for (const on of [db, local]) await on.query(`INSERT INTO ${name} ${rows}`);
}

const bySite = (calls) => [`SELECT site, ${calls} FROM visits GROUP BY site ORDER BY site`, 12];

/** A query, and the most rows that may move for it. */
const QUERIES = [
  bySite("uniq(who), uniqExact(who), count(DISTINCT who), count()"),
  bySite("quantile(0.9)(ms), quantilesExact(0.1, 0.5)(price), median(who)"),
  bySite("argMax(id, ms), argMin(seen, ms), avg(price), sum(DISTINCT who)"),
  bySite(
    "uniqIf(who, id > 5000), max(ms) FILTER (WHERE who < 9), uniq(who) FILTER (WHERE id < 0), sumMap([who % 2], [1])",
  ),
  bySite("round(stddevPop(ms), 6), arraySort(groupUniqArray(who % 5)), finalizeAggregation(uniqState(who))"),
  ["SELECT topK(2)(least(id % 10, 2) + (id % 10 = 1)::INT * -1) FROM visits", 3],
  ["SELECT uniq(who), quantile(ms), argMax(id, ms), sum(ms) FROM visits WHERE id < 0", 3],
  ["SELECT count() FROM visits WHERE arrayExists(t -> t = toString(who), tags) AND upper(site) LIKE '_'", 3],
  ["SELECT toTypeName(max(who + 1e3)), max(who + 1e3), max(price + 0.12345678901234567891) FROM visits", 3],
  ["SELECT count() FROM (SELECT max(who) FROM visits WHERE id = 4)", 1],
  ["SELECT site, sum(n) FROM visits LEFT JOIN clicks ON id = visit GROUP BY site ORDER BY site", 12],
  ["SELECT count() FROM visits WHERE NOT EXISTS (SELECT 1 FROM clicks WHERE visit = id)", 3],
  ["SELECT toDate(seen) AS day, uniq(who) FROM visits GROUP BY day ORDER BY day", 18],
  ["SELECT * FROM visits ORDER BY ms DESC, tags LIMIT 4", 12],
  ["SELECT quantile_cont(ms, 0.3), string_agg(site, ',' ORDER BY id) FROM visits WHERE id < 20", 20],
];

test("shards that are Glasshouses send states, and give the answers of local tables", async () => {
  for (const settings of [{}, { session_timezone: "Asia/Kathmandu" }, { semantics: "clickhouse", join_use_nulls: 1 }]) {
    for (const [sql, most] of QUERIES) {
      const [there, here] = await Promise.all([db, local].map((on) => on.query(sql, [], { settings })));
      const label = `${sql} ${JSON.stringify(settings)}`;
      assert.deepEqual([there.columns, there.rows], [here.columns, here.rows], label);
      assert.ok(there.stats.rowsRead <= most, `${there.stats.rowsRead} rows moved for ${label}`);
    }
  }
});

test("they are sent any UPDATE and DELETE", async () => {
  for (const on of [db, local]) {
    await on.exec(`SET session_timezone = 'Asia/Kathmandu';
      UPDATE clicks SET n = hour(toDateTime(visit * 60)) WHERE reverse(toString(visit)) LIKE '1%';
      DELETE FROM clicks WHERE visit IN (SELECT who FROM visits); SET session_timezone = DEFAULT`);
  }
  const sql = "SELECT n, count() FROM clicks GROUP BY n ORDER BY n";
  assert.deepEqual((await db.query(sql)).rows, (await local.query(sql)).rows);
});

test("states that shards store are merged there, and FINAL is theirs", async () => {
  for (const [i, shard] of shards.entries()) {
    await shard.db.exec(`CREATE TABLE daily (k Int32 NOT NULL, people AggregateFunction(uniq, UInt64))
      ENGINE = AggregatingMergeTree ORDER BY k`);
    for (const first of [10 * i, 10 * i + 5])
      await shard.db.query(
        `INSERT INTO daily SELECT number % 2, uniqState(number) FROM numbers(${first}, 10) GROUP BY 1`,
      );
  }
  const merged = await db.query("SELECT uniqMerge(people) AS n FROM cluster(c, default, daily)");
  assert.deepEqual([merged.rows, merged.stats.rowsRead], [[{ n: 35 }], 3]);
  await db.query("CREATE TABLE daily ENGINE = Distributed(c, default, daily, rand())");
  assert.deepEqual((await db.query("SELECT count() AS n FROM daily FINAL")).rows, [{ n: 6 }]);
});

test("a shard's error is told with its name, also after its first rows", async () => {
  await shards[0].db.query(
    `CREATE VIEW failing AS SELECT number + throwIf(number = 900000) AS x FROM numbers(1000000)`,
  );
  const table = `remote('${new URL(shards[0].url).host}', default.failing, 'default', '${PASSWORD}')`;
  await assert.rejects(
    db.query(`SELECT max(x) FROM ${table} SETTINGS enable_remote_pushdown = 0`),
    /Glasshouse at 127.*throwIf/,
  );
});

test("the profile of a shard's login changes no answer", async () => {
  await shards[0].db.exec(`CREATE USER odd IDENTIFIED BY 'odd-password' SETTINGS semantics = 'clickhouse',
    session_timezone = 'Asia/Tokyo'; GRANT SELECT ON *.* TO odd`);
  const sql = "SELECT max(toString(seen)) AS last, min(length(concat(site, 'é'))) AS n FROM @";
  const table = `remote('${new URL(shards[0].url).host}', default.visits, 'odd', 'odd-password')`;
  assert.deepEqual(
    (await db.query(sql.replace("@", table))).rows,
    (await shards[0].db.query(sql.replace("@", "visits"))).rows,
  );
});
