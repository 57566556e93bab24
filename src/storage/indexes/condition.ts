/** Turns a filter into the form that indexes understand: sets of values, joined by AND and OR. */
import { type Call, type Constant, type Expression, expressionKey } from "../../expressions/expression.js";
import type { Value } from "../../types/value.js";
import { type Comparable, comparableOf, type Neighbors, neighborsOf } from "./comparable.js";
import {
  ALL_BUT_NULL,
  closed,
  type Interval,
  intersectionOf,
  ONLY_NULL,
  open,
  otherValues,
  setOf,
  unionOf,
  type ValueSet,
} from "./value-set.js";

/** Every row that passes has `subject` in `set`. If `exact`, every such row passes, unless it is NaN. */
export type Membership = Readonly<{ kind: "in"; subject: Expression; set: ValueSet; exact: boolean }>;

/** An unknown condition has its `call` if the rows that pass are those for which that is true. */
export type Leaf = Membership | Readonly<{ kind: "unknown"; call?: Call }>;

export type Condition = Leaf | Readonly<{ kind: "and" | "or"; operands: readonly Condition[] }>;

const UNKNOWN: Condition = { kind: "unknown" };
const ALWAYS: Condition = { kind: "and", operands: [] };
const NEVER: Condition = { kind: "or", operands: [] };

const point = ({ below, above }: Neighbors): Interval => ({ low: closed(above), high: closed(below) });

const COMPARISONS: Readonly<Record<string, (constant: Neighbors) => Interval>> = {
  equals: point,
  less: ({ above }) => ({ high: open(above) }),
  lessOrEquals: ({ below }) => ({ high: closed(below) }),
  greater: ({ below }) => ({ low: open(below) }),
  greaterOrEquals: ({ above }) => ({ low: closed(above) }),
};

const MIRRORED: Readonly<Record<string, string>> = {
  equals: "equals",
  less: "greater",
  lessOrEquals: "greaterOrEquals",
  greater: "less",
  greaterOrEquals: "lessOrEquals",
};

const OPPOSITES = new Map(Object.entries({ notEquals: "equals", notIn: "in", notLike: "like", isNotNull: "isNull" }));

const isConstant = (expression: Expression): expression is Constant => expression.kind === "constant";

/** For a test that is true within `set`, NULL on NULL and false elsewhere. */
function membership({ subject }: Comparable, set: ValueSet, wanted: boolean): Membership {
  const passing = wanted ? set : otherValues(set);
  // Under IEEE rules NaN fails every comparison, so it passes the negation of each.
  const nan = subject.type.kind === "Float" && !wanted && setOf([point({ below: Number.NaN, above: Number.NaN })]);
  return { kind: "in", subject, set: nan ? unionOf([passing, nan]) : passing, exact: true };
}

function comparison(name: string, [left, right]: readonly Expression[], wanted: boolean): Condition {
  if (!isConstant(right)) return isConstant(left) ? comparison(MIRRORED[name], [right, left], wanted) : UNKNOWN;
  if (right.value === null) return NEVER;
  const side = comparableOf(left);
  const neighbors = neighborsOf(side, right);
  return neighbors ? membership(side, setOf([COMPARISONS[name](neighbors)]), wanted) : UNKNOWN;
}

function inList({ name, args: [left, ...list], conventions }: Call, wanted: boolean): Condition {
  // In ClickHouse, IN and NOT IN are both false of NULL, so NULL passes the negation of either.
  const passesNull = conventions.semantics !== "standard" && left.type.nullable && wanted !== (name === "in");
  if (!list.every(isConstant) || passesNull) return UNKNOWN;
  const side = comparableOf(left);
  const items = list.flatMap(({ type, value }) =>
    type.kind === "Array" && value !== null
      ? (value as readonly Value[]).map((item) => ({ type: type.element, value: item }))
      : [{ type, value }],
  );
  const points: Interval[] = [];
  for (const item of items) {
    if (item.value === null) continue;
    const neighbors = neighborsOf(side, item);
    if (!neighbors) return UNKNOWN;
    points.push(point(neighbors));
  }
  // NULL NOT IN () is true.
  if (items.length === 0) return UNKNOWN;
  return { ...membership(side, setOf(points), wanted), exact: wanted || points.length === items.length };
}

/** The text that every string which matches a pattern starts with. */
const PREFIXES: Readonly<Record<string, (pattern: string) => string>> = {
  startsWith: (text) => text,
  like: (pattern) => pattern.split(/[%_\\]/, 1)[0],
  // A letter before a repetition may be absent, and an alternative need not be anchored.
  match: (pattern) => (pattern.includes("|") ? "" : (/^\^([\w /:@=-]+)(?![*?{])/.exec(pattern)?.[1] ?? "")),
};

/** Such a prefix has a successor of one byte, so its range holds no other string. */
const isAscii = (text: string): boolean => /^[ -~]*$/.test(text);

/** Holds every string that starts with `prefix`, and perhaps a few more. */
function prefixCondition(left: Expression, prefix: string): Condition {
  const side = comparableOf(left);
  if (prefix === "" || !prefix.isWellFormed() || side.subject.type.kind !== "String") return UNKNOWN;
  const characters = [...prefix];
  const last = characters.pop()?.codePointAt(0) ?? 0;
  if (last === 0xd7ff || last === 0x10ffff) return UNKNOWN;
  const high = open(characters.join("") + String.fromCodePoint(last + 1));
  return { kind: "in", subject: side.subject, set: setOf([{ low: closed(prefix), high }]), exact: false };
}

function combine(kind: "and" | "or", conditions: readonly Condition[]): Condition {
  const operands: Condition[] = [];
  const bySubject = new Map<string, Membership[]>();
  for (const operand of conditions.flatMap((each) => (each.kind === kind ? each.operands : [each]))) {
    if (operand.kind !== "in") {
      operands.push(operand);
      continue;
    }
    const key = expressionKey(operand.subject);
    const group = bySubject.get(key);
    if (group) group.push(operand);
    else bySubject.set(key, [operand]);
  }
  for (const group of bySubject.values()) {
    const set = (kind === "and" ? intersectionOf : unionOf)(group.map((each) => each.set));
    operands.push({ kind: "in", subject: group[0].subject, set, exact: group.every((each) => each.exact) });
  }
  return operands.length === 1 ? operands[0] : { kind, operands };
}

function callCondition(call: Call, name: string, wanted: boolean): Condition {
  const { args } = call;
  const opaque: Condition = wanted ? { kind: "unknown", call: { ...call, name } } : UNKNOWN;
  switch (name) {
    case "not":
      return conditionOf(args[0], !wanted);
    case "and":
    case "or":
      return combine(
        (name === "and") === wanted ? "and" : "or",
        args.map((arg) => conditionOf(arg, wanted)),
      );
    case "isNull":
      return {
        kind: "in",
        subject: comparableOf(args[0]).subject,
        set: wanted ? ONLY_NULL : ALL_BUT_NULL,
        exact: true,
      };
    case "in":
      return inList(call, wanted);
    case "like":
    case "match":
    case "startsWith": {
      const text = args.length === 2 && isConstant(args[1]) ? args[1].value : undefined;
      if (typeof text !== "string") return UNKNOWN;
      const start = PREFIXES[name](text);
      const prefix = prefixCondition(args[0], start);
      if (!wanted) {
        const isOnlyPrefix = name === "startsWith" || (name === "like" && /^%+$/.test(text.slice(start.length)));
        return isOnlyPrefix && prefix.kind === "in" && isAscii(start)
          ? { ...prefix, set: otherValues(prefix.set) }
          : UNKNOWN;
      }
      return prefix === UNKNOWN ? opaque : { kind: "and", operands: [prefix, opaque] };
    }
    default:
      return Object.hasOwn(COMPARISONS, name) ? comparison(name, args, wanted) : opaque;
  }
}

/** The rows in which `filter` is `wanted`. Those in which it is NULL are in neither answer. */
export function conditionOf(filter: Expression, wanted = true): Condition {
  if (filter.kind === "constant") return filter.value !== null && Boolean(filter.value) === wanted ? ALWAYS : NEVER;
  if (filter.kind === "column" && filter.type.kind === "Bool") {
    return membership(comparableOf(filter), setOf([point({ below: 0, above: 0 })]), !wanted);
  }
  if (filter.kind !== "call") return UNKNOWN;
  const opposite = OPPOSITES.get(filter.name);
  return callCondition(filter, opposite ?? filter.name, opposite ? !wanted : wanted);
}

/** The values that `condition` leaves to some expression, if it limits them. `leftBy` gives those that one test does. */
export function valuesAllowed(
  condition: Condition,
  leftBy: (leaf: Leaf) => ValueSet | undefined,
): ValueSet | undefined {
  if (!("operands" in condition)) return leftBy(condition);
  const sets = condition.operands.flatMap((operand) => valuesAllowed(operand, leftBy) ?? []);
  if (condition.kind === "and") return sets.length > 0 ? intersectionOf(sets) : undefined;
  return sets.length === condition.operands.length ? unionOf(sets) : undefined;
}
