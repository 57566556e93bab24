/** Look-ups in what CREATE DICTIONARY has loaded. The analyzer attaches that to the first argument. */
import { valuesOf } from "../../columns/values.js";
import { fail } from "../../common/errors.js";
import { didYouMean } from "../../common/suggest.js";
import { findRows, type KeyedColumn, type KeyedRows, valuesAt } from "../../kernels/join/keyed-rows.js";
import { bare, type DataType, sameBareType, typeName, types, withNullable } from "../../types/data-type.js";
import { typeFromText } from "../../types/from-syntax.js";
import type { Value } from "../../types/value.js";
import type { Argument, CallSite, ScalarBinding, ScalarFunction } from "../definition.js";
import { truthType, wrongArgument } from "./arguments.js";
import { nullAlongWith, OWN_NULLS, over, type Parameter, type Sample, sameAs, scalar } from "./define.js";

const dictionaryOf = (site: CallSite): KeyedRows =>
  site.args[0].dictionary ?? wrongArgument(site, 0, "the name of a dictionary");

/** A number that the key's type cannot hold must match nothing, where a cast would wrap it around or fail. */
function asKey({ compose }: CallSite, value: Argument, type: DataType): Argument {
  if (sameBareType(value.type, type)) return value;
  const from = value.type;
  const isWider = from.kind === "Int" && type.kind === "Int" && from.bits < type.bits && (type.signed || !from.signed);
  return type.kind === "Int" && !isWider && ["Int", "Float", "Decimal"].includes(from.kind)
    ? compose.call("accurateCastOrNull", value, compose.literal(typeName(bare(type))))
    : compose.cast(value, withNullable(type, from.nullable));
}

/** Calls with the same key share this step. */
function rowOf(site: CallSite, key: Argument): Argument {
  const dictionary = dictionaryOf(site);
  const { keys, name, id } = dictionary;
  const given = key.type.kind === "Tuple" ? site.compose.fields(key) : [key];
  if (given.length !== keys.length) {
    fail("TYPE_MISMATCH", `The key of dictionary ${name} is (${keys.map(({ type }) => typeName(type)).join(", ")})`);
  }
  return site.compose.apply(
    `dictionary.row ${id}`,
    given.map((value, i) => asKey(site, value, keys[i].type)),
    { type: types.UInt32, execute: (args, rows, region) => findRows(dictionary, args, rows, region) },
    OWN_NULLS,
  );
}

function attributeAt(site: CallSite, name: Value | undefined, row: Argument): Argument {
  if (typeof name !== "string") return wrongArgument(site, 1, "a constant string, or a tuple of them");
  const dictionary = dictionaryOf(site);
  const names = dictionary.attributes.map((attribute) => attribute.name);
  const column =
    dictionary.attributes[names.indexOf(name)] ??
    fail("BAD_ARGUMENTS", `Dictionary ${dictionary.name} has no attribute ${name}`, { hint: didYouMean(name, names) });
  return site.compose.apply(
    `dictionary.attribute ${column.id}`,
    [row],
    { type: column.type, execute: ([found], rows, region) => valuesAt(dictionary, column, found, rows, region) },
    OWN_NULLS,
  );
}

/** What a missing key gives in place of `stored`, the attribute at `position` of those that were asked for. */
type Fallback = (site: CallSite, stored: Argument, position: number) => Argument;

const givenDefault: Fallback = (site, { type }, position) => {
  const [, names, , given] = site.args;
  const isSeveral = names.type.kind === "Tuple";
  const values = isSeveral && given.type.kind === "Tuple" ? site.compose.fields(given) : [given];
  if (isSeveral && values.length !== site.compose.fields(names).length)
    wrongArgument(site, 3, "a default for each attribute");
  return site.compose.cast(values[position], withNullable(type, type.nullable || values[position].type.nullable));
};

function get(site: CallSite, fallback?: Fallback): Argument {
  const { compose } = site;
  const [, names, key] = site.args;
  const row = rowOf(site, key);
  const one = (name: Argument, position: number): Argument => {
    const stored = attributeAt(site, name.constant, row);
    return fallback
      ? compose.call("if", row, stored, fallback(site, stored, position))
      : nullAlongWith(site, key, stored);
  };
  if (names.type.kind !== "Tuple") return one(names, 0);
  const fields = compose.fields(names);
  const values = fields.map(one);
  const type = types.Tuple(
    values.map((value) => value.type),
    fields.map(({ constant }) => String(constant)),
  );
  return compose.cast(compose.call("tuple", ...values), type);
}

/** The rows of a dictionary as a forest. A walk ends where it would come round again. */
class Hierarchy {
  private readonly keys: Value[];
  private readonly parentKeys: Value[];
  private readonly rows = new Map<Value, number>();
  private readonly children = new Map<Value, Value[]>();

  constructor({ keys: [key], rows }: KeyedRows, parent: KeyedColumn) {
    [this.keys, this.parentKeys] = [key, parent].map(({ vector }) => valuesOf(vector, rows + 1));
    for (let row = 1; row <= rows; row++) {
      this.rows.set(this.keys[row], row);
      const siblings = this.children.get(this.parentKeys[row]);
      if (siblings) siblings.push(this.keys[row]);
      else this.children.set(this.parentKeys[row], [this.keys[row]]);
    }
  }

  ancestry(key: Value): Value[] {
    const found = new Set<Value>();
    for (let row = this.rows.get(key); row && !found.has(this.keys[row]); row = this.rows.get(this.parentKeys[row])) {
      found.add(this.keys[row]);
    }
    return [...found];
  }

  /** Those `depth` levels down, or with 0 at any depth. */
  descendants(key: Value, depth: number): Value[] {
    const levels = [[key]];
    while (levels[levels.length - 1].length > 0) {
      levels.push(
        levels[levels.length - 1].flatMap((own) => this.children.get(own) ?? []).filter((own) => own !== key),
      );
    }
    return depth === 0 ? levels.slice(1).flat() : (levels[depth] ?? []);
  }
}

/** The first `keyCount` arguments after the dictionary are keys. Without `gives`, the result is an array of keys. */
function walking(keyCount: number, walk: (hierarchy: Hierarchy, ...args: Value[]) => Value, gives?: typeof truthType) {
  return (site: CallSite): ScalarBinding => {
    const dictionary = dictionaryOf(site);
    const parent =
      dictionary.parent ?? fail("UNSUPPORTED_METHOD", `Dictionary ${dictionary.name} has no HIERARCHICAL attribute`);
    const { type } = dictionary.keys[0];
    const operands = site.args.slice(1).map((arg, i) => (i < keyCount ? asKey(site, arg, type) : arg));
    let hierarchy: Hierarchy | undefined;
    const evaluate = (...args: Value[]): Value => {
      hierarchy ??= new Hierarchy(dictionary, parent);
      return walk(hierarchy, ...args);
    };
    const step = { ...site, name: `${site.name} ${dictionary.id}` };
    return over(step, operands, { type: gives?.(site) ?? types.Array(type), evaluate }, OWN_NULLS);
  };
}

const lookup = (name: string, summary: string, sample: Sample, takes: Parameter[], bind: ScalarFunction["bind"]) =>
  scalar(name, summary, sample, { takes: ["string", ...takes], traits: { ...OWN_NULLS, perQuery: true }, bind });

const NAMED_TYPES =
  "UInt8 UInt16 UInt32 UInt64 Int8 Int16 Int32 Int64 Float32 Float64 Date DateTime UUID IPv4 IPv6 String";

function typedForms(type: string): ScalarFunction[] {
  const typed = (fallback?: Fallback) => (site: CallSite) => {
    const value = get(site, fallback);
    return sameAs(site.compose.cast(value, withNullable(typeFromText(type, "clickhouse"), value.type.nullable)));
  };
  const attribute = { UUID: "uuid", IPv6: "gateway" }[type] ?? "parent";
  const sample = (rest: string): Sample => [`toTypeName(@('places', '${attribute}', 2${rest}))`, type];
  return [
    lookup(`dictGet${type}`, `\`dictGet\` as a ${type}.`, sample(""), ["string", "any"], typed()),
    lookup(
      `dictGet${type}OrDefault`,
      `\`dictGetOrDefault\` as a ${type}.`,
      sample(attribute === "parent" ? ", 0" : `, defaultValueOfTypeName('${type}')`),
      ["string", "any", "any"],
      typed(givenDefault),
    ),
  ];
}

/** The examples look into the dictionary `places` of docs/dictionaries.md. */
export const dictionaryFunctions = (): ScalarFunction[] => [
  lookup(
    "dictGet",
    "An attribute, or a tuple of them, for a key; for a missing key, the attribute's default.",
    ["'places', 'name', 2", "Italy"],
    ["any", "any"],
    (site) => sameAs(get(site)),
  ),
  lookup(
    "dictGetOrDefault",
    "`dictGet`, with the last argument for a missing key.",
    ["'places', 'name', 9, 'nowhere'", "nowhere"],
    ["any", "any", "any"],
    (site) => sameAs(get(site, givenDefault)),
  ),
  lookup(
    "dictGetOrNull",
    "`dictGet`, with NULL for a missing key.",
    ["'places', 'name', 9", "\\N"],
    ["any", "any"],
    (site) => sameAs(get(site, ({ compose }) => compose.constant(types.Null, null))),
  ),
  lookup("dictHas", "Whether a dictionary has a key.", ["'places', 3", "true"], ["any"], (site) =>
    sameAs(site.compose.call("notEquals", rowOf(site, site.args[1]), site.compose.literal(0))),
  ),
  lookup(
    "dictGetHierarchy",
    "A key and its ancestors.",
    ["'places', 3", "[3,2,1]"],
    ["integer"],
    walking(1, (hierarchy, key) => hierarchy.ancestry(key)),
  ),
  lookup(
    "dictIsIn",
    "Whether the second key is the first or one of its ancestors.",
    ["'places', 3, 1", "true"],
    ["integer", "integer"],
    walking(2, (hierarchy, key, ancestor) => Number(hierarchy.ancestry(key).includes(ancestor)), truthType),
  ),
  lookup(
    "dictGetChildren",
    "The keys whose parent is this one.",
    ["'places', 1", "[2]"],
    ["integer"],
    walking(1, (hierarchy, key) => hierarchy.descendants(key, 1)),
  ),
  lookup(
    "dictGetDescendants",
    "The keys under this one: all, or those so many levels down.",
    ["'places', 1", "[2,3]"],
    ["integer", "integer?"],
    walking(1, (hierarchy, key, depth = 0) => hierarchy.descendants(key, Number(depth))),
  ),
  ...NAMED_TYPES.split(" ").flatMap(typedForms),
];
