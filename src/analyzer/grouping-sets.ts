/** The sets of keys that a GROUP BY clause lists, with ROLLUP, CUBE and GROUPING SETS multiplied out. */
import { fail, type Span } from "../common/errors.js";
import type * as ast from "../sql/ast.js";

const MOST_SETS = 4096;

/** Positions among the keys. */
type KeySet = readonly number[];

function checkCount(count: number, span: Span): void {
  if (count > MOST_SETS) fail("TOO_MANY_COLUMNS", `GROUP BY can have at most ${MOST_SETS} grouping sets`, { span });
}

export const rollup = (units: readonly KeySet[]): KeySet[] =>
  Array.from({ length: units.length + 1 }, (_, dropped) => units.slice(0, units.length - dropped).flat());

export function cube(units: readonly KeySet[], span: Span): KeySet[] {
  const count = 2 ** units.length;
  checkCount(count, span);
  return Array.from({ length: count }, (_, dropped) =>
    units.filter((_, i) => !((dropped >> (units.length - 1 - i)) & 1)).flat(),
  );
}

/** Within GROUPING SETS, the grammar reads `ROLLUP (a, b)` as a call. */
function asItem(syntax: ast.Expression): ast.GroupingItem {
  const kind = syntax.kind === "call" ? syntax.name.toLowerCase() : undefined;
  return syntax.kind === "call" && (kind === "rollup" || kind === "cube")
    ? { kind, keys: syntax.args, span: syntax.span }
    : syntax;
}

/** `keysOf` resolves one key, or a row of them that is kept or dropped as a whole. */
export function groupingSets(items: readonly ast.GroupingItem[], keysOf: (key: ast.Expression) => KeySet): KeySet[] {
  const setsOf = (item: ast.GroupingItem): KeySet[] => {
    if (item.kind === "rollup") return rollup(item.keys.map(keysOf));
    if (item.kind === "cube") return cube(item.keys.map(keysOf), item.span);
    if (item.kind === "groupingSets") return item.sets.flatMap((set) => groupingSets(set.map(asItem), keysOf));
    return [keysOf(item)];
  };
  let product: number[][] = [[]];
  for (const item of items) {
    const sets = setsOf(item);
    checkCount(product.length * sets.length, item.span);
    if (sets.length === 1) for (const set of product) set.push(...sets[0]);
    else product = product.flatMap((before) => sets.map((set) => [...before, ...set]));
  }
  return product.map((set) => [...new Set(set)]);
}
