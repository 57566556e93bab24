// Seeded random queries over the tables of random-sql.js. Each has one right answer, whatever the plan.
import { COLUMNS, COMPARISONS, ExpressionWriter, FAMILIES, TABLE_NAMES } from "./random-sql.js";

const listOf = (items) => items.map(({ sql }) => sql).join(", ");
const numbered = (families) => families.map((family, i) => ({ name: `c${i}`, family }));

/** An item of a scope is `correlates` if a subquery may read it. */
export class QueryWriter extends ExpressionWriter {
  aliases = 0;
  /** How many more subqueries the expressions may hold. */
  subqueries = 0;
  commonTables = [];

  /** Writes with no subquery, where DuckDB has none. */
  plainly(write) {
    const { subqueries } = this;
    this.subqueries = 0;
    const written = write();
    this.subqueries = subqueries;
    return written;
  }

  expression(family, scope, depth) {
    const { random } = this;
    if (this.subqueries <= 0 || depth <= 0 || !random.chance(family === "bool" ? 0.3 : 0.1)) {
      return super.expression(family, scope, depth);
    }
    this.subqueries--;
    const outer = random.chance(0.75) ? scope.filter(({ correlates }) => correlates) : [];
    const other = random.pick(FAMILIES);
    const rows = () => `(${this.query(0, { families: [other], outer }).sql})`;
    const not = random.pick(["", "NOT "]);
    const isBool = family === "bool";
    return random.oneOf(
      () => `(${this.select(0, { families: [family], outer, oneRow: true }).sql})`,
      isBool && (() => `(${not}EXISTS ${rows()})`),
      isBool && (() => `(${this.leaf(other, scope)} ${not}IN ${rows()})`),
      isBool &&
        (() => `(${this.leaf(other, scope)} ${random.pick(COMPARISONS)} ${random.pick(["ANY", "ALL"])} ${rows()})`),
    );
  }

  values() {
    const families = this.random.several(1, 3, () => this.random.pick(FAMILIES));
    const cell = (family, row) => (row > 0 && this.random.chance(0.2) ? "NULL" : this.constant(family));
    const rows = this.random.several(1, 4, (row) => `(${families.map((family) => cell(family, row)).join(", ")})`);
    return { sql: `VALUES ${rows.join(", ")}`, columns: numbered(families), renames: true };
  }

  table(depth, outer) {
    const { random } = this;
    const alias = `r${++this.aliases}`;
    const derived = ({ sql, ...rest }) => ({ sql: `(${sql})`, ...rest });
    const stored = () => ({ sql: `t_${random.pick(TABLE_NAMES)}`, columns: COLUMNS, isStored: true });
    const { sql, columns, renames, isStored } = random.chance(0.6)
      ? stored()
      : random.oneOf(
          depth > 0 && (() => derived(this.query(depth - 1, { outer }))),
          depth > 0 && (() => derived(this.query(depth - 1, { outer }))),
          this.commonTables.length > 0 && (() => random.pick(this.commonTables)),
          this.commonTables.length > 0 && (() => random.pick(this.commonTables)),
          () => (random.chance(0.3) ? derived(this.values()) : stored()),
        );
    const scope = columns.map(({ name, family }) => ({ sql: `${alias}.${name}`, family, correlates: true }));
    const names = renames ? ` (${columns.map(({ name }) => name).join(", ")})` : "";
    return { sql: `${sql} AS ${alias}${names}`, scope, isStored, alias };
  }

  join(left, depth, outer) {
    const { random } = this;
    if (depth > 0 && random.chance(0.1)) {
      const alias = `r${++this.aliases}`;
      const { sql, columns } = this.query(depth - 1, { outer: [...left.scope, ...outer] });
      const scope = [
        ...left.scope,
        ...columns.map(({ name, family }) => ({ sql: `${alias}.${name}`, family, correlates: true })),
      ];
      return { sql: `${left.sql} ${random.pick(["INNER", "LEFT"])} JOIN LATERAL (${sql}) AS ${alias} ON true`, scope };
    }
    const right = this.table(depth, []);
    const both = [...left.scope, ...right.scope];
    const kinds = ["INNER", "INNER", "LEFT", "LEFT", "SEMI", "ANTI"];
    // DuckDB cannot unnest a subquery around a right or a full join.
    const kind = random.pick(outer.length > 0 ? kinds : [...kinds, "RIGHT", "FULL"]);
    const isFiltering = kind === "SEMI" || kind === "ANTI";
    const joined = (words, clause, scope = isFiltering ? left.scope : both) => ({
      sql: `${left.sql} ${words} JOIN ${right.sql}${clause}`,
      scope,
    });
    if (left.isStored && right.isStored && random.chance(0.15)) {
      return joined(kind, ` USING (${random.pick(COLUMNS).name})`);
    }
    if (right.isStored && outer.length === 0 && random.chance(0.06)) {
      // Of the closest rows any one may match, so only the columns that they share are read.
      const [key, time] = ["t", "i"].map((name) => right.scope.find(({ sql }) => sql === `${right.alias}.${name}`));
      const [ownKey, ownTime] = [key, time].map(({ family }) => left.scope.find((item) => item.family === family));
      const on = ` ON ${ownKey?.sql} = ${key.sql} AND ${ownTime?.sql} ${random.pick(["<", "<=", ">", ">="])} ${time.sql}`;
      if (ownKey && ownTime) return joined(random.pick(["ASOF", "ASOF LEFT"]), on, [...left.scope, key, time]);
    }
    if (random.chance(0.05)) return joined("CROSS", "", both);
    const equality = () => {
      const { family } = random.pick(right.scope);
      const operator = random.chance(0.1) ? "IS NOT DISTINCT FROM" : "=";
      return `(${this.expression(family, left.scope, random.between(0, 1))} ${operator} ${this.leaf(family, right.scope)})`;
    };
    const conditions = () => {
      const keys = random.several(random.chance(0.15) ? 0 : 1, 2, equality);
      return [...keys, ...random.several(keys.length === 0 ? 1 : 0, 1, () => this.condition(both, 2))];
    };
    return joined(kind, ` ON ${(kind === "INNER" ? conditions() : this.plainly(conditions)).join(" AND ")}`);
  }

  from(depth, outer = []) {
    let from = this.table(depth, outer);
    const joins = this.random.pick(depth > 0 ? [0, 0, 0, 1, 1, 2] : [0, 0, 0, 0, 1]);
    for (let i = 0; i < joins; i++) from = this.join(from, depth, outer);
    return from;
  }

  direction() {
    return `${this.random.pick(["", "", " DESC"])}${this.random.pick(["", "", " NULLS FIRST"])}`;
  }

  /** ORDER BY covers every column, so that the order is the same in any database. */
  ordering(columns, first = this.random.between(0, columns.length - 1)) {
    const keys = columns.map((_, i) => {
      const position = (first + i) % columns.length;
      return `${this.random.chance(0.5) ? position + 1 : columns[position].name}${this.direction()}`;
    });
    return ` ORDER BY ${keys.join(", ")}`;
  }

  limit() {
    const { random } = this;
    const count = random.chance(0.6) ? ` LIMIT ${random.between(0, 9)}` : "";
    return `${count}${random.chance(0.2) ? ` OFFSET ${random.between(0, 4)}` : ""}`;
  }

  frame(unit) {
    const { random } = this;
    const offset = (side) => `${random.between(0, 3)} ${side}`;
    const bounds = [
      "UNBOUNDED PRECEDING",
      offset("PRECEDING"),
      "CURRENT ROW",
      offset("FOLLOWING"),
      "UNBOUNDED FOLLOWING",
    ];
    const start = random.between(0, 3);
    const exclusion = random.chance(0.15) ? ` EXCLUDE ${random.pick(["CURRENT ROW", "GROUP", "TIES"])}` : "";
    return ` ${unit} BETWEEN ${bounds[start]} AND ${bounds[random.between(Math.max(1, start), 4)]}${exclusion}`;
  }

  /** With `countsRows` it depends on the order among peers, so it is sorted by all that there is. */
  window(scope, countsRows) {
    const { random } = this;
    const partition = random.chance(0.6)
      ? `PARTITION BY ${listOf(random.several(1, 2, () => random.pick(scope)))} `
      : "";
    const first = random.pick(scope);
    const keys = countsRows ? [first, ...scope] : [first];
    const over = (frame = "") =>
      `OVER (${partition}ORDER BY ${keys.map(({ sql }) => sql + this.direction()).join(", ")}${frame})`;
    const { sql: value, family } = random.pick(scope);
    const aggregate = this.plainly(() => this.aggregate(scope));
    const aggregateOver = (window) => () => ({ sql: `${aggregate.sql} ${window()}`, family: aggregate.family });
    const nulls = random.chance(0.2) ? " IGNORE NULLS" : "";
    if (countsRows) {
      return random.oneOf(
        () => ({ sql: `${random.pick(["row_number()", "ntile(3)"])} ${over()}`, family: "int" }),
        () => ({ sql: `${random.pick(["lag", "lead"])}(${value}, ${random.between(1, 2)}${nulls}) ${over()}`, family }),
        () => ({
          sql: `${random.pick(["first_value", "last_value"])}(${value}${nulls}) ${over(this.frame("ROWS"))}`,
          family,
        }),
        () => ({ sql: `nth_value(${value}, 2) ${over(this.frame("ROWS"))}`, family }),
        aggregateOver(() => over(this.frame("ROWS"))),
      );
    }
    return random.oneOf(
      () => ({ sql: `${random.pick(["rank", "dense_rank"])}() ${over()}`, family: "int" }),
      aggregateOver(() => `OVER (${partition})`),
      aggregateOver(() => over()),
      aggregateOver(() => over(this.frame("GROUPS"))),
      first.family === "int" && aggregateOver(() => over(this.frame("RANGE"))),
    );
  }

  grouping(rows, keyCount) {
    const { random } = this;
    const picked = Array.from({ length: keyCount }, () => {
      const key = random.pick(rows);
      const computed = { int: `(${key.sql} % 3)`, text: `upper(${key.sql})` }[key.family];
      return computed && random.chance(0.3) ? { sql: computed, family: key.family } : key;
    });
    const keys = [...new Map(picked.map((key) => [key.sql, key])).values()];
    const scope = [...keys, ...random.several(1, 3, () => this.plainly(() => this.aggregate(rows)))];
    if (keys.length === 0) return { sql: "", scope };
    if (random.chance(0.7)) return { sql: ` GROUP BY ${listOf(keys)}`, scope };
    const subsets = random.several(1, 2, () => `(${listOf(keys.filter(() => random.chance(0.5)))})`);
    const sets = random.pick([
      `ROLLUP (${listOf(keys)})`,
      `CUBE (${listOf(keys)})`,
      `GROUPING SETS ((${listOf(keys)}), ${subsets})`,
    ]);
    return { sql: ` GROUP BY ${sets}`, scope: [...scope, { sql: `GROUPING(${listOf(keys)})`, family: "int" }] };
  }

  /** `outer` is what it may read of the queries around it. With `oneRow` it gives no more than that. */
  select(depth, { families, outer = [], oneRow = false } = {}) {
    const { random } = this;
    const from = this.from(depth, outer);
    const conditions = random.chance(0.55)
      ? [this.expression("bool", [...from.scope, ...outer], depth > 0 ? 3 : 2)]
      : [];
    if (outer.length > 0 && random.chance(0.7)) {
      const { sql, family } = random.pick(outer);
      conditions.push(`${this.leaf(family, from.scope)} ${random.pick(["=", ...COMPARISONS])} ${sql}`);
    }
    let clauses = `FROM ${from.sql}${conditions.length > 0 ? ` WHERE ${conditions.join(" AND ")}` : ""}`;
    let { scope } = from;
    const isTotal = oneRow && random.chance(0.6);
    if (isTotal || random.chance(0.35)) {
      const groups = this.grouping(scope, isTotal ? 0 : random.between(0, 3));
      // With no key, it takes an aggregate in the query to make it one group.
      const filter = random.chance(0.3) ? this.expression("bool", groups.scope, 2) : undefined;
      // DuckDB loses the grand total of no rows in a correlated subquery. lateral-totals.sql has that case.
      const isDisputed = outer.length > 0 && /ROLLUP|CUBE|SETS/.test(groups.sql);
      const least = groups.sql ? isDisputed && "count(*) > 0" : "count(*) >= 0";
      const having = [filter, least].filter(Boolean).join(" AND ");
      clauses += `${groups.sql}${having ? ` HAVING ${having}` : ""}`;
      scope = groups.scope;
    }
    if (random.chance(0.2)) {
      const windows = random.several(1, 2, (i) => this.window(scope, i === 0 && random.chance(0.5)));
      if (random.chance(0.25))
        clauses += ` QUALIFY ${windows[0].sql} ${random.pick(COMPARISONS)} ${this.leaf(windows[0].family, scope)}`;
      scope = [...windows, ...windows, ...random.several(1, 3, () => random.pick(scope))];
    }
    if (random.chance(0.2)) scope = [...scope, ...outer];
    const pickFamily = () => (random.chance(0.8) ? random.pick(scope).family : random.pick(FAMILIES));
    const columns = numbered(families ?? random.several(1, 4, pickFamily));
    const list = columns
      .map(({ name, family }) => `${this.expression(family, scope, random.between(0, 2))} AS ${name}`)
      .join(", ");
    if (oneRow)
      return { sql: `SELECT ${list} ${clauses}${isTotal ? "" : `${this.ordering(columns)} LIMIT 1`}`, columns };
    if (random.chance(0.05))
      return { sql: `SELECT DISTINCT ON (c0) ${list} ${clauses}${this.ordering(columns, 0)}`, columns, ordered: true };
    const ordered = random.chance(0.35);
    const sql = `SELECT ${random.chance(0.15) ? "DISTINCT " : ""}${list} ${clauses}`;
    return { sql: ordered ? sql + this.ordering(columns) + this.limit() : sql, columns, ordered };
  }

  query(depth, options = {}) {
    const { random } = this;
    const first = this.select(depth, options);
    if (random.chance(0.85)) return first;
    const { columns } = first;
    const families = columns.map(({ family }) => family);
    const others = random.several(1, 2, () => {
      const operator = `${random.pick(["UNION", "UNION", "INTERSECT", "EXCEPT"])}${random.pick(["", " ALL"])}`;
      return ` ${operator} (${this.select(Math.max(0, depth - 1), { ...options, families }).sql})`;
    });
    const ordered = random.chance(0.3);
    return {
      sql: `(${first.sql})${others.join("")}${ordered ? this.ordering(columns) + this.limit() : ""}`,
      columns,
      ordered,
    };
  }

  /** The step follows the rows of a table from value to value, for a few rounds. */
  recursion(name) {
    const { random } = this;
    const start = `SELECT i, 0 FROM t_${random.pick(["few", "one", "none"])}`;
    const step = `SELECT e.i, c1 + 1 FROM ${name} JOIN t_${random.pick(["some", "few"])} AS e ON e.k ${random.pick(["=", "<"])} c0 WHERE c1 < 2`;
    return { sql: `${start} UNION${random.pick(["", " ALL"])} ${step}`, columns: numbered(["int", "int"]) };
  }

  statement() {
    const { random } = this;
    this.subqueries = random.pick([0, 0, 1, 2, 3]);
    const definitions = random.several(0, random.chance(0.3) ? 2 : 0, (i) => {
      const name = `w${i}`;
      const { sql, columns } = random.chance(0.25) ? this.recursion(name) : this.query(1);
      this.commonTables.push({ sql: name, columns });
      return `${name} (${columns.map((column) => column.name).join(", ")}) AS (${sql})`;
    });
    const query = this.query(2);
    return definitions.length === 0
      ? query
      : { ...query, sql: `WITH RECURSIVE ${definitions.join(", ")} ${query.sql}` };
  }

  /** A query, and a condition in WHERE or in HAVING whose three outcomes split its rows. */
  partitioned() {
    const { random } = this;
    this.subqueries = random.pick([0, 0, 1, 2]);
    const from = this.from(1);
    const keys = random.several(1, 3, () => random.pick(from.scope));
    const isGrouped = random.chance(0.3);
    const items = isGrouped ? [...keys, this.plainly(() => this.aggregate(from.scope))] : keys;
    const whole = `SELECT ${listOf(items)} FROM ${from.sql}${isGrouped ? ` GROUP BY ${listOf(keys)}` : ""}`;
    const condition = this.expression("bool", isGrouped ? items : from.scope, 3);
    const parts = [condition, `NOT ${condition}`, `${condition} IS NULL`].map(
      (test) => `${whole} ${isGrouped ? "HAVING" : "WHERE"} ${test}`,
    );
    return { sql: parts[0], whole, parts, columns: items };
  }
}
