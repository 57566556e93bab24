import { type Address, NONE } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { constantVector } from "../columns/values.js";
import { type Block, changeVector, makeVector, SELECTION_WIDTH, type Vector } from "../columns/vector.js";
import { ColumnBuilder } from "../kernels/column-builder.js";
import { runKernel } from "../kernels/kernel.js";
import { allocateZeroed, fillBytes } from "../kernels/memory.js";
import { scatterSequence, selectRows, writeSequence } from "../kernels/vectors.js";
import type { CallTerm, Term } from "./term.js";

/** AND, OR, CASE and coalesce a vector at a time: each argument is computed only for the rows that reach it. */

type Evaluate = (term: Term, block: Block) => Vector;
/** Some rows of the block, by number. */
type Rows = Readonly<{ numbers: Address; count: number }>;
type Test = "true" | "false" | "not null";

/**
 * `vector` has a value for each of `rows`, whose numbers the rest overwrite. If `nulls` is given, it is set there for a
 * NULL and cleared for a match.
 */
function split(
  vector: Vector,
  rows: Rows,
  test: Test,
  matching: Address,
  nulls = NONE,
): { matching: Rows; rest: Rows } {
  const count = runKernel({
    key: `split-rows ${test} ${nulls !== NONE}`,
    vectors: [vector],
    args: { ...rows, matching, nulls },
    emit(fn, args, [input]) {
      const matched = fn.variable(fn.i32(0));
      fn.forEachRow(args.count, (row) => {
        const value = input.read(row);
        const passes = test === "not null" ? value.isNull.not() : test === "true" ? value.isTrue() : value.isFalse();
        const number = args.numbers.pointer("i32").get(row);
        args.matching.pointer("i32").set(matched.get(), number);
        args.numbers.pointer("i32").set(row.sub(matched.get()), number);
        matched.set(matched.get().add(passes));
        const flags = args.nulls.pointer("u8");
        if (nulls) flags.set(number, flags.get(number).or(value.isNull).and(passes.not()));
      });
      return matched.get();
    },
  });
  return { matching: { numbers: matching, count }, rest: { numbers: rows.numbers, count: rows.count - count } };
}

function setFlags(to: Address, rows: Rows, flag: number): void {
  runKernel({
    key: "set-flags",
    args: { ...rows, to, flag },
    emit: (fn, args) =>
      fn.forEachRow(args.count, (row) => args.to.pointer("u8").set(args.numbers.pointer("i32").get(row), args.flag)),
  });
}

export function evaluateShortCircuit(term: CallTerm, block: Block, evaluate: Evaluate, region: Region): Vector {
  const { args, type } = term;
  const control = term.bound.definition.traits?.control;
  const on = (arg: Term, { numbers, count }: Rows): Vector =>
    evaluate(arg, count === block.rows ? block : selectRows(block.columns, numbers, count, region));
  let open: Rows = { numbers: region.allocateRows(block.rows, SELECTION_WIDTH), count: block.rows };
  writeSequence(open.numbers, open.count);
  const matches = region.allocateRows(block.rows, SELECTION_WIDTH);

  if (control === "and" || control === "or") {
    const nulls = type.nullable ? allocateZeroed(region, block.rows) : NONE;
    for (const arg of args) {
      if (open.count > 0) open = split(on(arg, open), open, control === "and" ? "false" : "true", matches, nulls).rest;
    }
    const data = region.allocateRows(block.rows, 1);
    fillBytes(data, block.rows, Number(control === "or"));
    setFlags(data, open, Number(control === "and"));
    return makeVector(type, data, { nulls, range: { min: 0n, max: 1n } });
  }

  const results = new ColumnBuilder(type, region);
  const selection = region.allocateRows(block.rows, SELECTION_WIDTH);
  const settle = (arg: Term, rows: Rows): Vector => {
    const vector = arg.type.kind === "Nothing" ? constantVector(type, null, region) : on(arg, rows);
    scatterSequence(selection, rows.numbers, rows.count, results.rows);
    results.append(vector, rows.count);
    return vector;
  };
  for (let i = 0; i < args.length - 1 && open.count > 0; i++) {
    if (control === "coalesce") {
      if (args[i].type.kind !== "Nothing") open = split(settle(args[i], open), open, "not null", matches).rest;
    } else {
      const { matching, rest } = split(on(args[i++], open), open, "true", matches);
      if (matching.count > 0) settle(args[i], matching);
      open = rest;
    }
  }
  if (open.count > 0) settle(args[args.length - 1], open);
  const vector = results.vector();
  return changeVector(vector, { selection, nulls: type.nullable ? vector.nulls : NONE });
}
