import { Integer } from "../../kernels/integer.js";
import { commonType } from "../../types/common-type.js";
import { bare, type DataType, withNullable } from "../../types/data-type.js";
import type { AggregateSite } from "../aggregate-call.js";
import { expectInteger, failUnlessPositive, overFourRows } from "./arguments.js";
import type { PickBinding, WindowFunction } from "./definition.js";

const isStandard = (site: AggregateSite): boolean => site.conventions.semantics === "standard";

/** Where there is no row to pick, the standard gives NULL and ClickHouse the type's default. */
function pickedType(site: AggregateSite, value: DataType): DataType {
  const mayLack = isStandard(site) && site.args.length < 3;
  return withNullable(bare(value), mayLack || site.args.some(({ type }) => type.nullable));
}

function shift(
  name: string,
  direction: "before" | "after",
  among: PickBinding["among"],
  results: string,
): WindowFunction {
  return {
    name,
    summary: `The value \`offset\` rows (or one) ${direction} the row, or \`default\` if the ${among} has no such row.`,
    examples: overFourRows(`${name}(x, 1, 9)`, results),
    arity: [1, 3],
    bind(site) {
      expectInteger(site, 1);
      const [value, , fallback] = site.args;
      const type = fallback ? commonType([value.type, fallback.type], site.conventions) : value.type;
      return {
        kind: "pick",
        type: pickedType(site, type),
        argumentTypes: fallback && [type, undefined, type],
        among,
        countsFrom: "row",
        choose({ fn, measures: { before, through }, args: [offset] }) {
          const given = offset?.integer ?? Integer.constant(fn, 1);
          if (!isStandard(site)) fn.failIf(given.lt(0), "BAD_ARGUMENTS", `The offset of ${name} must not be negative`);
          const ahead = direction === "after" ? given : given.neg();
          const itself = Integer.select(through.gt(before), before, Integer.constant(fn, -1));
          const other = Integer.select(ahead.lt(0), before, through.sub(1)).add(ahead);
          return Integer.select(ahead.eq(0), itself, other);
        },
      };
    },
  };
}

function edge(which: "first" | "last", results: string): WindowFunction {
  return {
    name: `${which}_value`,
    summary: `The value in the frame's ${which} row.`,
    examples: overFourRows(`${which}_value(x)`, results),
    arity: [1, 1],
    bind: (site) => ({
      kind: "pick",
      type: pickedType(site, site.args[0].type),
      among: "frame",
      countsFrom: which === "first" ? "start" : "end",
      ignoresNulls: !isStandard(site),
      choose: ({ fn, measures }) => (which === "first" ? Integer.constant(fn, 0) : measures.count.sub(1)),
    }),
  };
}

const nthValue: WindowFunction = {
  name: "nth_value",
  summary: "The value in the frame's `n`-th row, from 1.",
  examples: overFourRows("nth_value(x, 2)", "\\N 1 1 1"),
  arity: [2, 2],
  bind(site) {
    expectInteger(site, 1);
    return {
      kind: "pick",
      type: pickedType(site, site.args[0].type),
      among: "frame",
      countsFrom: "start",
      choose({ fn, args: [number] }) {
        failUnlessPositive(fn, number, "nth_value");
        return number.integer.sub(1);
      },
    };
  },
};

export const pickFunctions: WindowFunction[] = [
  shift("lag", "before", "partition", "9 0 1 1"),
  shift("lead", "after", "partition", "1 1 2 9"),
  shift("lagInFrame", "before", "frame", "9 0 1 1"),
  shift("leadInFrame", "after", "frame", "9 1 9 9"),
  edge("first", "0 0 0 0"),
  edge("last", "0 1 1 2"),
  nthValue,
];
