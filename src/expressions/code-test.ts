import { type Address, arena } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import type { Dictionary } from "../columns/vector.js";
import { runKernel } from "../kernels/kernel.js";
import type { Range } from "../types/layout.js";

/** The codes of a dictionary for which a condition holds, in a form that SIMD can test. */
export type CodeTest = Readonly<{ ranges: readonly Range[]; negated: boolean }> | Readonly<{ table: Address }>;

const MOST_CHANGES = 6;
const TABLE_SIZE = 16;

/**
 * `verdicts` is a complete dictionary of the condition's results. An equality, or a range of a sorted dictionary,
 * is true in only a few runs of codes. Gives undefined where there are many.
 */
export function codeTestOf(verdicts: Dictionary, codeWidth: number, region: Region): CodeTest | undefined {
  const { size, values } = verdicts;
  const most = size <= TABLE_SIZE ? TABLE_SIZE : MOST_CHANGES;
  const changesAt = region.allocate(4 * (most + 1));
  const count = runKernel({
    key: "find-verdict-changes",
    vectors: [values],
    args: { size, most, changesAt },
    emit(fn, args, [input]) {
      const found = fn.variable(fn.i32(0));
      fn.forEachRow(args.size, (code, exit) =>
        fn.when(input.read(code).isTrue().ne(found.get().and(1)), () => {
          args.changesAt.pointer("i32").set(found.get(), code);
          found.set(found.get().add(1));
          exit.jumpIf(found.get().gt(args.most));
        }),
      );
      return found.get();
    },
  });
  if (count > most) return undefined;
  const changes = [...arena.u32.subarray(changesAt >>> 2, (changesAt >>> 2) + count)];
  if (count > 2 && size <= TABLE_SIZE && codeWidth === 1) {
    const table = region.allocate(TABLE_SIZE);
    for (let code = 0; code < TABLE_SIZE; code++)
      arena.u8[table + code] = 0xff * (changes.filter((at) => at <= code).length % 2);
    return { table };
  }
  const negated = changes[0] === 0 && count % 2 === 1;
  const edges = negated ? changes.slice(1) : changes;
  const ranges: Range[] = [];
  for (let i = 0; i < edges.length; i += 2)
    ranges.push({ min: BigInt(edges[i]), max: BigInt((edges[i + 1] ?? size) - 1) });
  return { ranges, negated };
}
