// Statements, each with what it does to a model of the database: an object of tables, each an array of rows.
const range = (from, count) => Array.from({ length: count }, (_, i) => from + i);

const create = (name, clauses = "ORDER BY k") => [
  `CREATE TABLE ${name} (k Int32, v Int32) ${clauses}`,
  (tables) => ({ ...tables, [name]: [] }),
];

const changing = (sql, change) => [sql, (tables) => ({ ...tables, t: change(tables.t) })];
const unchanged = (sql) => [sql, (tables) => tables];

/** Up to 9 rows go into the manifest, and more into parts. */
const insert = (from, count, rowOf = (k) => [k, 2 * k]) =>
  changing(
    `INSERT INTO t (k, v) SELECT number, 2 * number FROM numbers(${from}, ${count}) SETTINGS max_insert_part_rows = 10`,
    (rows) => [...rows, ...range(from, count).map(rowOf)],
  );

const feeding = ([sql, change]) => [
  sql,
  (tables) => {
    const after = change(tables);
    return { ...after, even: after.t.filter(([k]) => k % 2 === 0) };
  },
];

const LONG = 1_100_000;

export const workloads = {
  insert: [
    create("t", "PARTITION BY k % 2 ORDER BY k"),
    create("even"),
    unchanged("CREATE MATERIALIZED VIEW feed TO even AS SELECT k, v FROM t WHERE k % 2 = 0"),
    feeding(insert(0, 3)),
    feeding(insert(10, 40)),
    feeding(insert(100, 9)),
  ],
  merge: [
    create("t"),
    insert(0, 20),
    insert(20, 20),
    insert(40, 5),
    unchanged("SYSTEM WAIT MERGES"),
    insert(50, 20),
    unchanged("OPTIMIZE TABLE t FINAL"),
  ],
  mutation: [
    create("t", "PARTITION BY k % 2 ORDER BY k"),
    insert(0, 30),
    insert(30, 4),
    changing("UPDATE t SET v = -k WHERE k > 9 SETTINGS max_insert_part_rows = 10", (rows) =>
      rows.map(([k, v]) => [k, k > 9 ? -k : v]),
    ),
    changing("DELETE FROM t WHERE k % 3 = 0", (rows) => rows.filter(([k]) => k % 3 !== 0)),
    changing("BEGIN; DELETE FROM t WHERE k < 5; INSERT INTO t VALUES (77, 1); COMMIT", (rows) => [
      ...rows.filter(([k]) => k >= 5),
      [77, 1],
    ]),
    changing("ALTER TABLE t DROP PARTITION 1", (rows) => rows.filter(([k]) => k % 2 === 0)),
    changing("TRUNCATE TABLE t", () => []),
  ],
  ALTER: [
    create("t"),
    insert(1, 20),
    insert(30, 3),
    changing("ALTER TABLE t ADD COLUMN w Int32 DEFAULT 7", (rows) => rows.map((row) => [...row, 7])),
    changing("ALTER TABLE t MODIFY COLUMN v String", (rows) => rows.map(([k, v, w]) => [k, String(v), w])),
    unchanged("ALTER TABLE t MODIFY ORDER BY (v, k)"),
    unchanged("CREATE INDEX by_k ON t (k)"),
    changing("ALTER TABLE t DROP COLUMN w", (rows) => rows.map(([k, v]) => [k, v])),
    ["RENAME TABLE t TO u", ({ t }) => ({ u: t })],
    ["DROP TABLE u", () => ({})],
  ],
  /** A long row makes the manifest long enough to be replaced. */
  checkpoint: [
    create("t"),
    unchanged(
      `BEGIN; CREATE TABLE wide (s String); INSERT INTO wide SELECT repeat('x', ${LONG}); DROP TABLE wide; COMMIT`,
    ),
    insert(0, 2),
    insert(10, 2),
  ],
};

const byKey = (a, b) => a[0] - b[0];

/** A model in the form that `contentsOf` gives. */
export const ordered = (tables) =>
  Object.fromEntries(Object.entries(tables).map(([name, rows]) => [name, rows.toSorted(byKey)]));

export async function contentsOf(db) {
  const tables = {};
  for (const name of ["t", "u", "even"]) {
    try {
      tables[name] = (await db.query(`SELECT * FROM ${name}`, [], { rowMode: "array" })).rows;
    } catch (error) {
      if (error.codeName !== "UNKNOWN_TABLE") throw error;
    }
  }
  return ordered(tables);
}
