// Seeded joins and groupings over tables that are large enough for the rules that go by cost to fire.

/** `numbers` is the engine's spelling of the integers below a bound, as the column `number`. */
export function joinTables(numbers, sortKey) {
  const sometimes = (value, period) => `CASE WHEN number % ${period} <> 1 THEN ${value} END`;
  const table = (name, rows, keys) =>
    `CREATE TABLE ${name} ${sortKey} AS SELECT CAST(number AS INTEGER) AS id,
       ${sometimes(`CAST(number * 7 % ${keys} AS INTEGER)`, 11)} AS k, CAST(number * 13 % 9 AS INTEGER) AS g,
       ${sometimes("CAST(number * 31 % 17 AS INTEGER)", 5)} AS v, CAST(number % 23 AS DECIMAL(9, 2)) AS m,
       'name ' || CAST(number % 29 AS VARCHAR) AS s
     FROM ${numbers(rows)}`;
  return [table("facts", 12_000, 140), table("items", 120, 12), table("kinds", 10, 4), table("tags", 200, 150)];
}

export class JoinWriter {
  constructor(random) {
    this.random = random;
    this.aliases = [];
  }

  column(...names) {
    return `${this.random.pick(this.aliases)}.${this.random.pick(names)}`;
  }

  condition(alias = this.random.pick(this.aliases)) {
    const { random } = this;
    return random.oneOf(
      () => `${alias}.g ${random.pick(["=", "<", "<>"])} ${random.between(0, 8)}`,
      () => `${alias}.v IS ${random.pick(["", "NOT "])}NULL`,
      () => `${alias}.id ${random.pick(["=", "<", ">"])} ${random.between(0, 130)}`,
      () => `coalesce(${alias}.v, 3) < ${this.column("g", "v")}`,
    );
  }

  /** Every join has a unique or nearly unique column on its new side, so that results stay small. */
  on(alias) {
    const { random } = this;
    const key = () => `${this.column("k", "k", "id", "g")} = ${alias}.${random.pick(["id", "id", "id", "k"])}`;
    return random.oneOf(
      key,
      key,
      key,
      () => `${key()} AND ${this.condition(alias)}`,
      () => `(${key()} OR ${key()})`,
    );
  }

  small() {
    const table = this.random.pick(["items", "kinds", "tags"]);
    const grouped = `(SELECT k AS id, min(id) AS k, max(g) AS g, min(v) AS v, max(m) AS m, min(s) AS s FROM facts GROUP BY 1)`;
    return this.random.chance(0.2) ? grouped : table;
  }

  from() {
    const { random } = this;
    this.aliases.push("t0");
    let sql = `${random.chance(0.8) ? "facts" : "tags"} t0`;
    for (let i = 1, count = random.between(1, 3); i <= count; i++) {
      const type = random.pick(["INNER", "INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL"]);
      sql += ` ${type} JOIN ${this.small()} t${i} ON ${this.on(`t${i}`)}`;
      this.aliases.push(`t${i}`);
    }
    const not = () => random.pick(["", "NOT "]);
    const test = () =>
      random.oneOf(
        () => this.condition(),
        () => this.condition(),
        () => `${not()}EXISTS (SELECT 1 FROM ${this.small()} u WHERE ${this.on("u")})`,
        () => `${this.column("k", "g")} ${not()}IN (SELECT ${random.pick(["id", "k"])} FROM kinds)`,
        () =>
          `${this.column("v")} ${random.pick(["<", ">=", "<>", "="])} ${random.pick(["ANY", "ALL"])} (SELECT ${random.pick(["g", "v"])} FROM kinds WHERE id < ${random.between(0, 4)})`,
      );
    const tests = random.several(0, 2, test);
    return tests.length > 0 ? `${sql} WHERE ${tests.join(" AND ")}` : sql;
  }

  statement() {
    const { random } = this;
    const from = this.from();
    const measured = random.chance(0.7) ? "t0" : random.pick(this.aliases);
    const calls = random.several(1, 3, () =>
      random.oneOf(
        () => "count(*)",
        () => `${random.pick(["count", "sum", "min", "max"])}(${measured}.${random.pick(["v", "g"])})`,
        () => `sum(coalesce(${measured}.v, 1))`,
        () => `count(*) FILTER (WHERE ${measured}.g > 2)`,
        () => `CAST(floor(avg(${measured}.${random.pick(["m", "v"])}) * 1000.123) AS BIGINT)`,
      ),
    );
    const keys = [...new Set(random.several(1, 3, () => this.column("id", "g", "s", "k")))].join(", ");
    const order = keys.replaceAll(",", () => random.pick([",", " DESC,"]));
    const [rank, partition] = [random.pick(["rank", "row_number"]), random.pick(["", `PARTITION BY t0.g`])];
    return random.oneOf(
      () => `SELECT ${calls.join(", ")} FROM ${from}`,
      () => `SELECT ${keys}, ${calls.join(", ")} FROM ${from} GROUP BY ${keys}`,
      () => `SELECT ${keys}, ${calls.join(", ")} FROM ${from} GROUP BY ${keys} ORDER BY ${order} LIMIT 7`,
      () => `SELECT DISTINCT ${keys} FROM ${from}`,
      () => `SELECT ${keys} FROM ${from} ORDER BY ${order} LIMIT 9 OFFSET ${random.between(0, 2)}`,
      () => `SELECT ${keys}, ${rank}() OVER (${partition} ORDER BY ${order}) AS n FROM ${from} QUALIFY n <= 3`,
    );
  }
}
