/** The locals of one function. Each value gets its own, and only a large function has them shared afterwards. */
import type { Code } from "./emitter.js";
import type { ValueType } from "./opcodes.js";

/** V8 refuses a function with over 50,000, and its first compiler keeps a copy of them all for each open block. */
const MOST_UNSHARED = 2000;

type Loop = { readonly start: number; end: number };

export class Locals {
  types: ValueType[] = [];
  /** For each use in the body, in order: the byte at which its index stands, and that index. */
  private readonly places: number[] = [];
  private readonly indexes: number[] = [];
  private readonly loops: Loop[] = [];

  /** Parameters take the indexes before `first`. */
  constructor(
    private readonly body: Code,
    private readonly first: number,
  ) {}

  add(type: ValueType): number {
    return this.first + this.types.push(type) - 1;
  }

  use(instruction: "local.get" | "local.set", index: number): void {
    this.body.instruction(instruction);
    this.places.push(this.body.bytes.length);
    this.indexes.push(index);
    this.body.unsigned(index);
  }

  inLoop(emit: () => void): void {
    const loop = { start: this.body.bytes.length, end: 0 };
    this.loops.push(loop);
    emit();
    loop.end = this.body.bytes.length;
  }

  /** Appends the body's bytes from `start` to `end` once more. */
  repeat(start: number, end: number): void {
    const { body, places, indexes } = this;
    const shift = body.bytes.length - start;
    for (let i = places.findLastIndex((place) => place < start) + 1; places[i] < end; i++) {
      places.push(places[i] + shift);
      indexes.push(indexes[i]);
    }
    body.raw(body.bytes.slice(start, end));
  }

  /**
   * Gives values whose lives do not overlap the same local. Call it when the body is complete. A recursive function
   * always needs it, since each local takes room on the stack.
   */
  share(isRecursive: boolean): void {
    if (this.types.length <= MOST_UNSHARED && !isRecursive) return;
    const { first, places, indexes, types } = this;
    const ends = this.lastNeeds();
    const byEnd = [...ends.keys()].sort((a, b) => ends[a] - ends[b]);
    const free: Record<ValueType, number[]> = { i32: [], i64: [], f64: [], v128: [] };
    const shared: number[] = [];
    let ended = 0;
    this.types = [];
    for (const [i, place] of places.entries()) {
      const local = indexes[i] - first;
      if (local < 0) continue;
      for (; ends[byEnd[ended]] < place; ended++) free[types[byEnd[ended]]].push(shared[byEnd[ended]]);
      shared[local] ??= free[types[local]].pop() ?? this.add(types[local]);
      this.overwrite(place, shared[local]);
    }
  }

  /** A value that is made before a loop and used in it is needed until that loop ends. */
  private lastNeeds(): number[] {
    const { first, places, indexes, loops } = this;
    const [starts, ends]: number[][] = [[], []];
    const open: Loop[] = [];
    let next = 0;
    for (const [i, place] of places.entries()) {
      const local = indexes[i] - first;
      if (local < 0) continue;
      while (open.length > 0 && open[open.length - 1].end <= place) open.pop();
      for (; loops[next]?.start <= place; next++) if (loops[next].end > place) open.push(loops[next]);
      starts[local] ??= place;
      const around = open.find(({ start }) => start > starts[local]);
      ends[local] = Math.max(ends[local] ?? 0, around?.end ?? place);
    }
    return ends;
  }

  /** The new index is never the larger, and the encoding allows padding, so no byte has to move. */
  private overwrite(place: number, index: number): void {
    const { bytes } = this.body;
    for (let at = place, rest = index, goesOn = 0x80; goesOn; at++, rest >>>= 7) {
      goesOn = bytes[at] & 0x80;
      bytes[at] = (rest & 0x7f) | goesOn;
    }
  }
}
