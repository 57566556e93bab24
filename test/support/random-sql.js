// Seeded random tables and expressions, in the SQL that Glasshouse and DuckDB read alike.

export class Random {
  constructor(seed) {
    this.state = seed;
  }

  /** Uniform in [0, 1): a Weyl sequence through an integer mixer. */
  next() {
    this.state = (this.state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.state ^ (this.state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  between(least, most) {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  chance(probability) {
    return this.next() < probability;
  }

  pick(items) {
    return items[this.between(0, items.length - 1)];
  }

  /** Calls one of the functions among `choices`, so that `condition && (() => ...)` is an optional choice. */
  oneOf(...choices) {
    return this.pick(choices.filter(Boolean))();
  }

  several(least, most, make) {
    return Array.from({ length: this.between(least, most) }, (_, i) => make(i));
  }
}

const quoted = (text) => `'${text}'`;
const SMALL = ["0", "1", "2", "3", "5", "7", "-1", "-4", "12"];

/** The constants of each family of types. Floats are exact in binary, so that the order of a sum does not matter. */
const CONSTANTS = {
  int: SMALL,
  decimal: ["0.00", "1.50", "-2.25", "3.00", "0.07", "99.99"],
  float: ["0e0", "0.5e0", "-1.25e0", "3e0", "1024e0"],
  text: ["", "a", "ab", "abc", "B", "b", "żółw", "a longer string than sixteen bytes", "a_%"].map(quoted),
  date: ["1969-12-31", "1970-01-01", "2000-02-29", "2024-01-15", "2024-12-31"].map((day) => `DATE '${day}'`),
  bool: ["true", "false"],
};

export const COLUMNS = [
  { name: "k", family: "int", type: "INTEGER NOT NULL", values: SMALL },
  { name: "i", family: "int", type: "INTEGER", values: [...SMALL, "1000", "-70000", "2147483647", "-2147483648"] },
  { name: "h", family: "int", type: "SMALLINT", values: [...SMALL, "32767", "-32768"] },
  { name: "w", family: "int", type: "BIGINT", values: [...SMALL, "4294967296", "-2147483649", "9007199254740993"] },
  { name: "m", family: "decimal", type: "DECIMAL(9, 2)", values: [...CONSTANTS.decimal, "-9999999.99"] },
  {
    name: "f",
    family: "float",
    type: "DOUBLE",
    values: [...CONSTANTS.float, "CAST('nan' AS DOUBLE)", "CAST('inf' AS DOUBLE)", "CAST('-inf' AS DOUBLE)"],
  },
  { name: "s", family: "text", type: "VARCHAR", values: CONSTANTS.text },
  { name: "t", family: "text", type: "VARCHAR NOT NULL", values: CONSTANTS.text },
  { name: "d", family: "date", type: "DATE", values: CONSTANTS.date },
  { name: "b", family: "bool", type: "BOOLEAN", values: CONSTANTS.bool },
];
export const FAMILIES = ["int", "int", "int", "text", "text", "decimal", "float", "date", "bool"];
export const COMPARISONS = ["=", "=", "<>", "<", "<=", ">", ">="];

/** The rows of each INSERT, for each table. */
const TABLES = { many: [25, 12, 3], some: [14], few: [3, 2], one: [1], none: [] };
export const TABLE_NAMES = ["many", "many", "many", "some", "some", "some", "few", "few", "one", "none"];
const SORT_KEYS = { many: "(k, t)", few: "s" };

/** The statements that make the tables. `sorted` is the same statement with Glasshouse's sort key. */
export function randomTables(random) {
  const cell = ({ type, values }) => (!type.endsWith("NOT NULL") && random.chance(0.2) ? "NULL" : random.pick(values));
  return Object.entries(TABLES).flatMap(([table, inserts]) => {
    const create = `CREATE TABLE t_${table} (${COLUMNS.map(({ name, type }) => `${name} ${type}`).join(", ")})`;
    const rows = (count) => Array.from({ length: count }, () => `(${COLUMNS.map(cell).join(", ")})`).join(", ");
    return [
      { sql: create, sorted: SORT_KEYS[table] && `${create} ORDER BY ${SORT_KEYS[table]}` },
      ...inserts.map((count) => ({ sql: `INSERT INTO t_${table} VALUES ${rows(count)}` })),
    ];
  });
}

/** Writes expressions. A scope is a list of `{ sql, family }`: what an expression may be built from. */
export class ExpressionWriter {
  constructor(random) {
    this.random = random;
  }

  leaf(family, scope) {
    const candidates = scope.filter((item) => item.family === family);
    const isConstant = candidates.length === 0 || this.random.chance(0.2);
    return isConstant ? this.constant(family) : this.random.pick(candidates).sql;
  }

  constant(family) {
    const text = this.random.pick(CONSTANTS[family]);
    return text.startsWith("-") ? `(${text})` : text;
  }

  expression(family, scope, depth) {
    const { random } = this;
    if (depth <= 0 || (family !== "bool" && random.chance(0.35))) return this.leaf(family, scope);
    const of = (other) => this.expression(other, scope, depth - 1);
    const same = () => of(family);
    if (random.chance(0.15)) {
      return random.oneOf(
        () => `CASE WHEN ${of("bool")} THEN ${same()}${random.chance(0.7) ? ` ELSE ${same()}` : ""} END`,
        () => `CASE ${of("int")} WHEN 1 THEN ${same()} WHEN ${of("int")} THEN ${same()} ELSE ${same()} END`,
        () => `coalesce(${same()}, ${same()})`,
        () => `nullif(${same()}, ${same()})`,
      );
    }
    const arithmetic = (other) => () => `(${same()} ${random.pick(["+", "-", "*"])} ${of(other)})`;
    switch (family) {
      case "int":
        return random.oneOf(
          arithmetic("int"),
          arithmetic("int"),
          () => `(${same()} % ${random.between(2, 5)})`,
          () => `(- ${same()})`,
          () => `length(${of("text")})`,
          () => `EXTRACT(${random.pick(["YEAR", "MONTH", "DAY"])} FROM ${of("date")})`,
          () => `CAST(${of(random.pick(["decimal", "bool"]))} AS BIGINT)`,
        );
      case "decimal":
        return random.oneOf(arithmetic("decimal"), arithmetic("int"), () => `abs(${same()})`);
      case "float":
        return random.oneOf(arithmetic("float"), arithmetic("int"), () => `(${of("int")} / 4)`);
      case "text":
        return random.oneOf(
          () => `(${same()} || ${same()})`,
          () => `${random.pick(["upper", "lower"])}(${same()})`,
          () => `substring(${same()}, ${random.between(1, 3)}, ${random.between(0, 3)})`,
          () => `CAST(${of(random.pick(["int", "date"]))} AS VARCHAR)`,
        );
      case "date":
        return this.leaf(family, scope);
      default:
        return this.condition(scope, depth);
    }
  }

  condition(scope, depth) {
    const { random } = this;
    const of = (family) => this.expression(family, scope, depth - 1);
    const family = random.pick(FAMILIES);
    const not = random.chance(0.3) ? "NOT " : "";
    const comparison = () => `(${of(family)} ${random.pick(COMPARISONS)} ${of(family)})`;
    const logic = () => `(${of("bool")} ${random.pick(["AND", "OR"])} ${of("bool")})`;
    const member = () => (random.chance(0.1) ? "NULL" : random.chance(0.1) ? of(family) : this.constant(family));
    return random.oneOf(
      comparison,
      comparison,
      () => `(${this.leaf(family, scope)} ${random.pick(COMPARISONS)} ${this.constant(family)})`,
      () => `(${of("int")} ${random.pick(COMPARISONS)} ${of(random.pick(["decimal", "float"]))})`,
      depth > 1 && logic,
      depth > 1 && logic,
      () => `(NOT ${of("bool")})`,
      () => `(${of(family)} IS ${not}NULL)`,
      () => `(${of(family)} IS ${not}DISTINCT FROM ${of(family)})`,
      () => `(${of(family)} ${not}BETWEEN ${of(family)} AND ${of(family)})`,
      () => `(${of(family)} ${not}IN (${random.several(1, 4, member).join(", ")}))`,
      () => `(${of("text")} ${not}LIKE '${random.pick(["a%", "%b", "%b%", "_", "a_c", "%", "%ó%w", "%string%six%"])}')`,
    );
  }

  aggregate(scope) {
    const { random } = this;
    const family = random.pick(FAMILIES);
    const value = this.expression(family, scope, 1);
    const distinct = random.chance(0.25) ? "DISTINCT " : "";
    const filter = random.chance(0.1) ? ` FILTER (WHERE ${this.condition(scope, 1)})` : "";
    const isNumber = ["int", "decimal", "float"].includes(family);
    return random.oneOf(
      () => ({ sql: `count(*)${filter}`, family: "int" }),
      () => ({ sql: `count(${distinct}${value})${filter}`, family: "int" }),
      () => ({ sql: `${random.pick(["min", "max"])}(${value})${filter}`, family }),
      isNumber && (() => ({ sql: `sum(${distinct}${value})${filter}`, family })),
    );
  }
}
