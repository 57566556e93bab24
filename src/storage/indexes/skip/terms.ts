/** The hashes that Bloom filters hold. Parts store what derives from them, so they are part of the format. */
import { closeOwner, openOwner } from "../../../columns/allocator.js";
import { arena } from "../../../columns/arena.js";
import { Region } from "../../../columns/region.js";
import { vectorOf } from "../../../columns/values.js";
import type { Vector } from "../../../columns/vector.js";
import { runKernel } from "../../../kernels/kernel.js";
import type { I32, I64 } from "../../../kernels/numbers.js";
import { orderedBits } from "../../../kernels/sort/normalize.js";
import type { SqlValue } from "../../../kernels/sql-value.js";
import { mixBits, Text } from "../../../kernels/text.js";
import { flatten, totalLength } from "../../../kernels/vectors.js";
import type { DataType } from "../../../types/data-type.js";
import { layoutOf } from "../../../types/layout.js";
import type { Value } from "../../../types/value.js";

/** What is hashed of a value: all of it, each of its tokens, or each run of this many bytes. */
export type Terms = "whole" | "tokens" | number;

function hashOf({ type, integer, float, text }: SqlValue): I64 {
  const { kind } = layoutOf(type);
  if (kind !== "integer") return kind === "string" ? text.hash() : mixBits(orderedBits(float));
  const [low, high] = integer.extend(2);
  return mixBits(mixBits(low.add(0x2545f4914f6cdd1dn)).add(high));
}

/** Tokens are runs of letters, digits and characters outside ASCII. */
function forEachToken({ address, end }: Text, visit: (token: Text) => void): void {
  const { fn } = address;
  const isInToken = (byte: I32): I32 => byte.geU(0x80).or(byte.sub(0x30).ltU(10)).or(byte.or(0x20).sub(0x61).ltU(26));
  const start = fn.variable(address);
  fn.forRange(address, end.add(1), (at) =>
    fn.when(at.eq(end).or(isInToken(at.load("u8")).not()), () => {
      fn.when(at.gtU(start.get()), () => visit(new Text(start.get(), at.sub(start.get()))));
      start.set(at.add(1));
    }),
  );
}

/** Two words for each term of each row that is not NULL. The vector is not nested. */
export function hashTerms(source: Vector, rows: number, terms: Terms, scratch: Region): Uint32Array {
  const vector = flatten(source, rows, scratch);
  const hashes = scratch.allocate(8 * (terms === "whole" ? rows : totalLength(vector.data, rows)));
  const end = runKernel({
    key: `hash-terms ${terms}`,
    vectors: [vector],
    args: { rows, hashes },
    emit(fn, args, [input]) {
      const out = fn.variable(args.hashes);
      const add = (hash: I64): void => {
        out.get().store("i64", hash);
        out.set(out.get().add(8));
      };
      const addTerms = (value: SqlValue): void => {
        if (terms === "whole") add(hashOf(value));
        else if (terms === "tokens") forEachToken(value.text, (token) => add(token.hash()));
        else
          fn.forRange(terms, value.text.length.add(1), (stop) =>
            add(value.text.slice(stop.sub(terms), fn.i32(terms)).hash()),
          );
      };
      fn.forEachRow(args.rows, (row) => fn.when(input.isNull(row).not(), () => addTerms(input.read(row))));
      return out.get();
    },
  });
  return arena.u32.subarray(hashes >>> 2, end >>> 2);
}

/** The same for each of some lists of values that a query looks for. */
export function hashNeedles(type: DataType, needles: readonly (readonly Value[])[], terms: Terms): Uint32Array[] {
  const owner = openOwner();
  try {
    const region = Region.open(owner);
    return needles.map((values) => {
      region.reset();
      return hashTerms(vectorOf(type, values, region), values.length, terms, region).slice();
    });
  } finally {
    closeOwner(owner);
  }
}
