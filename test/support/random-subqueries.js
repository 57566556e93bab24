// Seeded queries whose subqueries read the queries around them, in every kind of clause and at any depth.

const TABLES = { r: 7, s: 9, t: 6, e: 0 };

/** Tables of few, small values, so that correlations find no, one and several matches. `id` is unique. */
export function subqueryTables(random) {
  const value = () => (random.chance(0.2) ? "NULL" : random.between(0, 3));
  return Object.entries(TABLES).flatMap(([name, count]) => {
    const rows = Array.from({ length: count }, (_, id) => `(${id}, ${value()}, ${value()}, ${random.between(0, 3)})`);
    const create = `CREATE TABLE ${name} (id INTEGER NOT NULL, a INTEGER, b BIGINT, c INTEGER NOT NULL)`;
    return count > 0 ? [create, `INSERT INTO ${name} VALUES ${rows.join(", ")}`] : [create];
  });
}

/** `outer` and `own` are lists of columns that can be named. Every query that it writes has the columns a, b and c. */
export class SubqueryWriter {
  aliases = 0;

  constructor(random) {
    this.random = random;
  }

  value(columns, depth = 0) {
    const { random } = this;
    const column = () => random.pick(columns);
    return random.oneOf(
      column,
      column,
      column,
      () => `${column()} + ${column()}`,
      () => `coalesce(${column()}, ${random.between(0, 3)})`,
      depth > 0 && (() => this.scalar(columns, depth - 1)),
      depth > 0 && (() => `CASE WHEN ${this.test(columns, depth - 1)} THEN 1 ELSE 0 END`),
    );
  }

  comparison(left, right) {
    const operator = this.random.pick(["=", "=", "=", "=", "<", ">=", "<>", "IS NOT DISTINCT FROM"]);
    return `(${this.value(left)}) ${operator} (${this.value(right)})`;
  }

  test(columns, depth) {
    const { random } = this;
    const not = random.pick(["", "NOT "]);
    const column = () =>
      `SELECT ${random.pick(["a", "b", "c"])} FROM (${this.query(columns, depth)}) q${++this.aliases}`;
    return random.oneOf(
      () => `${not}EXISTS (${this.query(columns, depth)})`,
      () => `${this.value(columns)} ${not}IN (${column()})`,
      () => `${this.value(columns)} ${random.pick(["<", "=", "<>"])} ${random.pick(["ANY", "ALL"])} (${column()})`,
      () => `${this.value(columns)} ${random.pick(["=", "<"])} ${this.scalar(columns, depth)}`,
    );
  }

  where(own, outer, depth) {
    const { random } = this;
    const part = () =>
      random.oneOf(
        () => this.comparison(own, [...own, ...outer]),
        outer.length > 0 && (() => this.comparison(own, outer)),
        outer.length > 0 && (() => `${random.pick(own)} = ${random.pick(outer)}`),
        outer.length > 0 && (() => `${random.pick(outer)} > 0`),
        depth > 0 && (() => this.test([...own, ...outer], depth - 1)),
        depth > 0 && (() => this.test(own, depth - 1)),
      );
    const parts = random.several(0, 2, part);
    return parts.length > 0 ? ` WHERE ${parts.join(random.chance(0.85) ? " AND " : " OR ")}` : "";
  }

  relation(outer, depth, keyword = "") {
    const alias = `x${++this.aliases}`;
    const isNested = keyword !== "" || (depth > 0 && this.random.chance(0.3));
    const source = isNested ? `${keyword}(${this.query(outer, depth - 1)})` : this.random.pick([..."rrssstte"]);
    return { sql: `${source} ${alias}`, columns: ["a", "b", "c"].map((name) => `${alias}.${name}`) };
  }

  from(outer, depth) {
    const { random } = this;
    const left = this.relation(outer, depth);
    if (random.chance(0.65)) return left;
    const isLateral = depth > 0 && random.chance(0.4);
    const right = isLateral
      ? this.relation([...outer, ...left.columns], depth, "LATERAL ")
      : this.relation(outer, depth);
    const type = random.pick(isLateral ? ["INNER", "LEFT"] : ["INNER", "INNER", "LEFT", "RIGHT", "FULL"]);
    const equality = `${random.pick(left.columns)} = ${random.pick(right.columns)}`;
    const on = isLateral || (type === "INNER" && random.chance(0.3)) ? "true" : equality;
    return { sql: `${left.sql} ${type} JOIN ${right.sql} ON ${on}`, columns: [...left.columns, ...right.columns] };
  }

  aggregate(own, outer) {
    const { random } = this;
    const argument = random.chance(0.8) || outer.length === 0 ? this.value(own) : `${own[0]} + ${random.pick(outer)}`;
    const name = random.pick(["count", "sum", "min", "max"]);
    return random.chance(0.2) ? "count(*)" : `CAST(${name}(${argument}) AS BIGINT)`;
  }

  scalar(outer, depth) {
    const { sql, columns } = this.from(outer, depth);
    const rest = `FROM ${sql}${this.where(columns, outer, depth)}`;
    const value = this.value([...columns, ...outer]);
    return this.random.oneOf(
      () => `(SELECT ${this.aggregate(columns, outer)} ${rest})`,
      () => `(SELECT coalesce(${this.aggregate(columns, outer)}, 7) + ${this.random.pick(outer)} ${rest})`,
      () => `(SELECT ${this.aggregate(columns, outer)} ${rest} HAVING count(*) <> 1)`,
      () => `(SELECT ${value} AS v ${rest} ORDER BY v LIMIT 1)`,
      () => `(SELECT coalesce(o.a, 5) + ${this.random.pick(outer)} FROM r o WHERE o.id = ${this.random.pick(outer)})`,
    );
  }

  query(outer, depth) {
    const { random } = this;
    const { sql, columns } = this.from(outer, depth);
    const rest = `FROM ${sql}${this.where(columns, outer, depth)}`;
    const all = [...columns, ...outer];
    const list = (a, b, c) => `${a} AS a, ${b} AS b, ${c} AS c`;
    const values = () => list(this.value(all), this.value(columns), this.value(all, depth));
    const [key, other] = [random.pick(columns), random.pick(columns)];
    const totals = () => [this.aggregate(columns, outer), "count(*)"];
    const operator = random.pick(["UNION ALL", "UNION", "INTERSECT", "EXCEPT"]);
    const cut = `LIMIT ${random.between(1, 3)} OFFSET ${random.between(0, 1)}`;
    return random.oneOf(
      () => `SELECT ${values()} ${rest}`,
      () => `SELECT ${values()} ${rest}`,
      () => `SELECT DISTINCT ${values()} ${rest}`,
      () => `SELECT ${values()} ${rest} ORDER BY 1, 2 DESC, 3 ${cut}`,
      () => `SELECT ${list(key, ...totals())} ${rest} GROUP BY ${key}`,
      () => `SELECT ${list(1, ...totals())} ${rest}`,
      () => `SELECT ${list(key, `rank() OVER (ORDER BY ${key})`, `count(*) OVER (PARTITION BY ${other})`)} ${rest}`,
      () => `(SELECT ${values()} ${rest}) ${operator} (${this.query(outer, depth - 1)})`,
    );
  }

  statement() {
    const { sql, columns } = this.from([], 1);
    const depth = this.random.between(0, 1);
    return this.random.oneOf(
      () => `SELECT ${columns.join(", ")} FROM ${sql} WHERE ${this.test(columns, depth)}`,
      () => `SELECT ${columns.join(", ")}, ${this.test(columns, depth)} FROM ${sql}`,
      () => `SELECT ${columns.join(", ")}, ${this.scalar(columns, depth)} FROM ${sql}`,
      () => this.query([], depth + 1),
    );
  }
}
