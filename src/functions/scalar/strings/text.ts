/** Kernel steps that the string functions share. */

import { REGION_CURSOR } from "../../../columns/region.js";
import type { Variable } from "../../../kernels/builder.js";
import { bytesOfCharacters, countCharacters } from "../../../kernels/characters.js";
import { Integer } from "../../../kernels/integer.js";
import type { I32 } from "../../../kernels/numbers.js";
import { Text } from "../../../kernels/text.js";
import type { CallSite, EmitScope } from "../../definition.js";
import { isStandard } from "../arguments.js";
import { between } from "../numbers/numeric.js";

export const MOST_STRING_BYTES = 2 ** 30;
const LENGTHS = between(0, 2 ** 31 - 1);

export const asLength = (count: I32): Integer => Integer.of(count, LENGTHS);

/** What lengths and positions count. */
export type Measure = Readonly<{
  count(text: Text): I32;
  /** The bytes in the first `count` units, or in all if there are fewer. */
  bytesOf(text: Text, count: I32): I32;
}>;

export const BYTES: Measure = { count: (text) => text.length, bytesOf: (text, count) => count.minU(text.length) };
export const CHARACTERS: Measure = { count: countCharacters, bytesOf: bytesOfCharacters };

/** Characters under standard semantics and in the functions whose names say so; else bytes. */
export const measureOf = (site: CallSite): Measure =>
  isStandard(site) || site.name.endsWith("UTF8") ? CHARACTERS : BYTES;

export const firstBytes = (text: Text, count: I32): Text => new Text(text.address, count);
export const afterBytes = (text: Text, count: I32): Text => text.slice(count, text.length.sub(count));
export const spanning = (start: I32, end: I32): Text => new Text(start, end.sub(start));

/** Checks a result's size. A row that is not really computed may pass the check, and then has the size 0. */
export function checkedSize(scope: EmitScope, bytes: Integer): I32 {
  const isTooLong = bytes.gt(MOST_STRING_BYTES);
  scope.failIf(isTooLong, "TOO_LARGE_STRING_SIZE", "The resulting string would be longer than 1 GiB");
  return isTooLong.select(scope.fn.i32(0), bytes.toI32());
}

/** Builds a string whose length is not known beforehand. */
export class TextBuffer {
  private readonly address: Variable<I32>;
  private readonly length: Variable<I32>;
  private readonly capacity: Variable<I32>;

  constructor(
    private readonly scope: EmitScope,
    expectedBytes: I32,
  ) {
    const { fn } = scope;
    this.capacity = fn.variable(expectedBytes);
    this.address = fn.variable(scope.allocate(expectedBytes));
    this.length = fn.variable(fn.i32(0));
  }

  get text(): Text {
    return new Text(this.address.get(), this.length.get());
  }

  /** Nothing else may be allocated between two appends, since a copy overruns its end. */
  append(piece: Text): void {
    const { scope } = this;
    const { fn } = scope;
    fn.block((tooLong) => {
      const needed = this.length.get().add(piece.length);
      fn.when(needed.gtU(this.capacity.get()), () => {
        tooLong.jumpIf(checkedSize(scope, Integer.of(needed, between(0, 2 ** 32 - 1))).isZero());
        this.capacity.set(needed.shl(1).minU(MOST_STRING_BYTES));
        this.address.set(this.text.copyTo(scope.allocate(this.capacity.get())).address);
      });
      piece.copyTo(this.text.end);
      this.length.set(needed);
    });
  }
}

/** A string of at most `room` bytes. `write` gives its end, and must allocate nothing; the rest goes back to the heap. */
export function writtenText(scope: EmitScope, room: I32, write: (start: I32) => I32): Text {
  const start = scope.allocate(room);
  const end = write(start);
  const cursor = scope.heap.load("i32", REGION_CURSOR);
  scope.heap.store("i32", cursor.eq(start.add(room)).select(end, cursor), REGION_CURSOR);
  return spanning(start, end);
}
