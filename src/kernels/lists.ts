/**
 * Lists that a kernel makes, one row at a time. Each lies wherever the heap had room, so its child vector starts near
 * the address 0 and spans the whole arena: a child row's number is its address over its width. A list of another
 * list's elements holds only their positions, in a selection of the same kind, and so works for every type.
 */
import { REGION_CURSOR } from "../columns/region.js";
import { changeVector, makeVector, SELECTION_WIDTH, type Vector } from "../columns/vector.js";
import type { ErrorCodeName } from "../common/error-codes.js";
import { type DataType, types } from "../types/data-type.js";
import { layoutOf } from "../types/layout.js";
import type { Variable } from "./builder.js";
import type { Integer } from "./integer.js";
import type { I32 } from "./numbers.js";
import { type Scalar, SqlValue, storeScalar } from "./sql-value.js";
import { Text } from "./text.js";
import { VectorReader, withDescendants } from "./vector-reader.js";

/** Not 0, which stands for no address, and a multiple of every width. */
const ORIGIN = 32;
const FIRST_CAPACITY = 32;
export const MOST_ELEMENTS = 50_000_000;
export const TOO_MANY_ELEMENTS = "An array cannot have more than 50 million elements";

export type ListScope = Readonly<{
  heap: I32;
  failIf(condition: I32, codeName: ErrorCodeName, message: string): void;
}>;

/** Checks a list's size. A row that is not really computed may pass the check, and then has the size 0. */
export function checkedCount(scope: ListScope, count: Integer, code: ErrorCodeName = "TOO_LARGE_ARRAY_SIZE"): I32 {
  const isTooLong = count.gt(MOST_ELEMENTS);
  scope.failIf(isTooLong, code, TOO_MANY_ELEMENTS);
  return isTooLong.select(count.fn.i32(0), count.max(0).toI32());
}

/** Slots of one width in the heap. Without a known `most` they move to more room as they are added. */
class Slots {
  private readonly start: Variable<I32>;
  private readonly end: Variable<I32>;
  private readonly limit: Variable<I32>;
  /** Where the heap's cursor stood after the latest allocation for them. */
  private readonly claimed: Variable<I32>;

  constructor(
    private readonly heap: I32,
    private readonly width: number,
    private readonly most?: I32,
  ) {
    const { fn } = heap;
    const bytes = (most ?? fn.i32(FIRST_CAPACITY)).mul(width);
    this.claimed = fn.variable(fn.i32(0));
    const start = this.allocate(bytes);
    [this.start, this.end, this.limit] = [start, start, start.add(bytes)].map((address) => fn.variable(address));
  }

  private allocate(bytes: I32): I32 {
    const { heap, width } = this;
    const address = heap.fn.allocate(heap, bytes.add(width));
    this.claimed.set(address.add(bytes).add(width));
    return address.add(width - 1).and(-width);
  }

  get count(): I32 {
    return this.end.get().sub(this.start.get()).shrU(Math.log2(this.width));
  }

  /** The address of the next slot. It is taken only if `isKept`, but may be written either way. */
  next(isKept?: I32): I32 {
    const { fn } = this.heap;
    if (!this.most) fn.when(this.end.get().eq(this.limit.get()), () => this.grow());
    const slot = this.end.get();
    this.end.set(slot.add(isKept ? isKept.mul(this.width) : this.width));
    return slot;
  }

  private grow(): void {
    const { fn } = this.heap;
    fn.failIf(this.count.gtU(MOST_ELEMENTS), "TOO_LARGE_ARRAY_SIZE", TOO_MANY_ELEMENTS);
    const used = this.end.get().sub(this.start.get());
    const moved = this.allocate(used.shl(1));
    fn.copyMemory(moved, this.start.get(), used);
    this.start.set(moved);
    this.end.set(moved.add(used));
    this.limit.set(moved.add(used.shl(1)));
  }

  /** Gives the rows of the slots, and the room that they left back to the heap. */
  close(): Text {
    const { heap, width } = this;
    const cursor = heap.load("i32", REGION_CURSOR);
    const isLatest = cursor.eq(this.claimed.get());
    heap.store("i32", isLatest.select(this.end.get(), cursor), REGION_CURSOR);
    return new Text(this.start.get().sub(ORIGIN).shrU(Math.log2(width)), this.count);
  }
}

/** Makes a list of new values, none of which is NULL or a struct. `most` bounds their number, if that is known. */
export class ListWriter {
  private readonly slots: Slots;
  private children: SqlValue["children"] = [];

  constructor(
    private readonly scope: ListScope,
    private readonly element: DataType,
    most?: I32,
  ) {
    this.slots = new Slots(scope.heap, layoutOf(element).width, most);
  }

  get count(): I32 {
    return this.slots.count;
  }

  push(value: Scalar | SqlValue): void {
    if (value instanceof SqlValue) this.children = value.children;
    storeScalar(this.element, this.slots.next(), value instanceof SqlValue ? value.scalar : value);
  }

  finish(): SqlValue {
    const { fn } = this.scope.heap;
    const reader = new VectorReader(makeVector(this.element, ORIGIN), fn.i32(ORIGIN), fn.i64(0), undefined);
    reader.children.push(...this.children);
    return new SqlValue(types.Array(this.element), this.slots.close(), fn.i32(0), [reader]);
  }
}

/** Makes a list of at most `most` rows of an existing child vector. */
export class ListPicker {
  private readonly slots: Slots;

  constructor(
    private readonly scope: ListScope,
    private readonly source: VectorReader,
    most: I32,
  ) {
    this.slots = new Slots(scope.heap, SELECTION_WIDTH, most);
  }

  /** `isKept` is 0 or 1, and costs no branch. */
  pick(row: I32, isKept?: I32): void {
    this.slots.next(isKept).store("i32", this.source.position(row));
  }

  finish(type: DataType): SqlValue {
    const { fn } = this.scope.heap;
    return new SqlValue(type, this.slots.close(), fn.i32(0), [this.source.through(fn.i32(ORIGIN).pointer("i32"))]);
  }
}

/** A list of `count` elements of `list`, where `indexAt` gives the index of each. */
export function rearranged(scope: ListScope, list: SqlValue, count: I32, indexAt: (place: I32) => I32): SqlValue {
  const picker = new ListPicker(scope, list.children[0], count);
  count.fn.forEachRow(count, (place) => picker.pick(list.text.address.add(indexAt(place))));
  return picker.finish(list.type);
}

export function forEachElement(
  list: SqlValue,
  visit: (element: SqlValue, index: I32, stopIf: (done: I32) => void) => void,
): void {
  const { length } = list.text;
  length.fn.forEachRow(length, (index, exit) => visit(list.element(index), index, exit.jumpIf));
}

/** Where a child of a kernel's result comes from. Unlike a reader it is plain data, and outlasts compiling. */
export type ChildSource = Readonly<{
  type: DataType;
  index: number | undefined;
  isPicked: boolean;
  children: readonly ChildSource[];
}>;

export function sourceOf({ type, index, selection, children }: VectorReader): ChildSource {
  const isPicked = selection?.address.constant === ORIGIN;
  return { type, index, isPicked, children: index === undefined ? children.map(sourceOf) : [] };
}

/** The children of a result, for the run of its kernel that was given `vectors`. */
export function childVectors(sources: readonly ChildSource[], vectors: readonly Vector[]): Vector[] {
  const inputs = withDescendants(vectors);
  const build = ({ type, index, isPicked, children }: ChildSource): Vector => {
    const vector = index === undefined ? makeVector(type, ORIGIN, { children: children.map(build) }) : inputs[index];
    return isPicked ? changeVector(vector, { selection: ORIGIN }) : vector;
  };
  return sources.map(build);
}
