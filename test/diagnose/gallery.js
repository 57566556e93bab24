// Slow queries, each with the cause that was planted in it. `blames` is part of the text that the first finding must
// point at, `says` part of its message, and `cuts` the measure that its fix must at least halve.

const copy = (key, columns) =>
  `CREATE TABLE t ORDER BY ${key} SETTINGS index_granularity = 1024 AS SELECT ${columns} FROM source`;

const unpruned = (name, key, columns, filter, says) => ({
  name,
  setup: copy(key, `${columns}, amount`),
  sql: `SELECT count(), sum(amount) FROM t WHERE ${filter}`,
  kind: "key_not_used",
  blames: filter.split(" AND ").at(-1),
  says,
  cuts: "granules",
});

const spilling = (name, sql, says) => ({
  name,
  sql: `${sql} SETTINGS max_memory_usage = '16MiB'`,
  kind: "spill",
  says,
  cuts: "spilledBytes",
});

const misconfigured = (name, sql, setting, cuts) => ({
  name,
  sql: `${sql} SETTINGS ${setting}`,
  kind: "setting",
  blames: setting.split(" ")[0],
  cuts,
});

export const gallery = [
  {
    name: "a dictionary look-up for each row of a GROUP BY",
    sql: "SELECT dictGet('chains', 'chain', shop) AS chain, count(), avg(amount) FROM source GROUP BY chain",
    kind: "bottleneck",
    blames: "dictGet('chains', 'chain', shop)",
    says: "% of the work",
    cuts: "calls",
  },
  {
    name: "a label that is formatted for each row of a GROUP BY",
    sql: "SELECT formatReadableSize(s.country * 4096), max(amount) FROM source AS s WHERE n > 9 GROUP BY 1 ORDER BY count()",
    kind: "bottleneck",
    blames: "formatReadableSize(s.country * 4096)",
    cuts: "calls",
  },
  {
    name: "a costly call inside an aggregate",
    setup: copy("n", "n, trace"),
    sql: "SELECT max(SHA256(trace)), min(n + 1) FROM t WHERE n < 200000",
    kind: "bottleneck",
    blames: "SHA256(trace)",
    cuts: "calls",
  },
  {
    name: "a selective filter that loses lanes",
    sql: "SELECT max(SHA512(concat(trace, line))) FROM source WHERE n < 60000",
    kind: "few_lanes",
    blames: "n < 60000",
    says: "merge_tree_min_",
    cuts: "rowsToALane",
  },
  unpruned(
    "a filter on the second key column",
    "(shuffled % 3000, country)",
    "shuffled, country",
    "country = 7",
    "starts the sort key",
  ),
  unpruned(
    "a key that a nearly unique column leads",
    "(shuffled, ts)",
    "shuffled, ts",
    "ts < '2025-01-03 00:00:00'",
    "nearly unique",
  ),
  unpruned(
    "a gap in the key prefix",
    "(n % 2, shuffled, shop)",
    "n, shuffled, shop",
    "n % 2 = 1 AND shop = 17",
    "shuffled",
  ),
  unpruned("a function of the key that is not monotonic", "ts", "ts", "toMinute(ts) = 3", "monotonic"),
  unpruned("a key that is compared as text", "n", "n", "toString(n) = '123456'", "monotonic"),
  unpruned("a table with no sort key", "tuple()", "shop", "shop = 17", "no sort key"),
  unpruned(
    "a look-up by a column outside the key",
    "ts",
    "ts, trace",
    "trace = hex(intHash64(toUInt64(777)))",
    "index on (trace)",
  ),
  unpruned("a narrow range outside the key", "ts", "ts, shuffled", "shuffled BETWEEN 150000 AND 150011"),
  unpruned("a rare substring", "ts", "ts, line", "line LIKE '%quota exceeded%'", "ngrambf_v1"),
  unpruned("a rare word", "ts", "ts, line", "hasToken(line, 'quota')", "tokenbf_v1"),
  spilling(
    "a join that spills",
    "SELECT count(), max(b.line) FROM source a JOIN source b ON a.trace = b.trace",
    "Join",
  ),
  spilling(
    "an aggregation that spills",
    "SELECT count(), sum(c) FROM (SELECT trace, line, count() AS c, sum(n), max(ts) FROM source GROUP BY ALL HAVING sum(n) > 0)",
    "Aggregating",
  ),
  spilling("a sort that spills", "SELECT trace, line, ts, n, shuffled FROM source ORDER BY trace", "Sorting"),
  {
    name: "a HAVING that keeps far more groups than the optimizer expects",
    sql: `SELECT count() FROM (SELECT max(n) AS last FROM source GROUP BY trace HAVING count() = 1 AND min(n) = max(n)) AS once
          JOIN (SELECT number * 7 AS id FROM numbers(20000)) AS few ON once.last = few.id`,
    kind: "misestimate",
    blames: "count() = 1",
    cuts: "hashedRows",
  },
  {
    name: "merges that were stopped",
    setup: `CREATE TABLE t (n UInt64, amount UInt32) ORDER BY n; SYSTEM STOP MERGES t;
            ${Array.from({ length: 40 }, (_, i) => `INSERT INTO t SELECT number * 40 + ${i}, number FROM numbers(3000)`).join(";")};`,
    beforeFix: "SYSTEM START MERGES t",
    sql: "SELECT sum(amount) FROM t",
    kind: "many_parts",
    cuts: "parts",
  },
  {
    name: "a file that is parsed on every run",
    setup: (file) => `COPY source TO '${file}'`,
    sql: (file) => `SELECT country, max(amount) FROM file('${file}') GROUP BY country`,
    kind: "bottleneck",
    blames: "file(",
    cuts: "cost",
  },
  misconfigured(
    "indexes that were switched off",
    "SELECT sum(amount) FROM source WHERE n < 500",
    "use_indexes = 0",
    "granules",
  ),
  misconfigured(
    "a rule that was switched off",
    "SELECT max(n) FROM source WHERE n < 500",
    "disabled_rules = 'push_down_filters'",
    "granules",
  ),
  misconfigured(
    "a join algorithm that was forced",
    "SELECT max(chain || line) FROM source JOIN shop_names USING (shop) WHERE n < 30000",
    "join_algorithm = 'nested_loop'",
    "cost",
  ),
  {
    name: "a join on an OR",
    sql: "SELECT count() FROM source a JOIN source b ON a.shop < b.amount OR a.amount = b.shop WHERE a.n < 2000 AND b.n < 2000",
    kind: "bottleneck",
    blames: "a.shop < b.amount OR a.amount = b.shop",
    says: "pairs",
  },
  {
    name: "a join whose keys repeat on both sides",
    sql: "SELECT max(a.amount * b.amount + a.n % (b.n + 1)) FROM source a JOIN source b USING (country) WHERE a.n < 8000 AND b.n < 8000",
    kind: "bottleneck",
    says: "keys repeat",
  },
];

export const healthy = [
  "SELECT 1",
  "SELECT * FROM source WHERE n = 12345",
  "SELECT count() FROM source",
  "SELECT sum(amount) FROM source WHERE n BETWEEN 1000 AND 9000 AND shop = 3",
  "SELECT shop, count(), sum(amount * 2), avg(amount) FROM source GROUP BY shop ORDER BY 2 DESC LIMIT 5",
  "SELECT country, count() FROM source WHERE amount > 300 GROUP BY country",
  "SELECT chain, sum(amount) FROM source JOIN shop_names USING (shop) GROUP BY chain",
  "SELECT toStartOfMonth(ts) AS month, max(amount) FROM source GROUP BY month",
  "SELECT trace FROM source ORDER BY amount DESC, n LIMIT 10",
  "SELECT count() FROM source WHERE ts >= '2025-06-01 00:00:00'",
];
