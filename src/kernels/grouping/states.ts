import { layoutOf, type Range } from "../../types/layout.js";
import type { KernelBuilder } from "../builder.js";
import { Integer } from "../integer.js";
import { F64, type I32, UNSIGNED } from "../numbers.js";
import { loadScalar, type Scalar, type SqlValue, selectScalar, storeScalar, zeroScalar } from "../sql-value.js";
import { Text } from "../text.js";
import {
  type Accumulator,
  type Fold,
  type Growing,
  isGrowing,
  type Pick,
  type StateField,
  type Summary,
} from "./accumulator.js";
import { type Gate, MOST_ROWS, type Slot, type StateLayout, type StateSpec, slotRange } from "./state-layout.js";

/** A group's state inside a kernel. */
export type State = Readonly<{
  rows: Integer;
  /** For each gate. */
  counts: readonly Integer[];
  /** For each accumulator. */
  fields: readonly (readonly Scalar[])[];
  /** Set if its strings belong to an input block: the address of the Region to copy them to. */
  copyTo?: I32;
}>;

const SIGNED = { 1: "i8", 2: "i16", 4: "i32" } as const;
/** Strings are copied in steps of this many bytes, and given room for whole steps. */
const TEXT_STEP = 16;

export const zeroField = (fn: KernelBuilder, { type }: StateField): Scalar => zeroScalar(fn, type);

/** 1 if a row gets through. */
export function passes(fn: KernelBuilder, { present, filters, weight }: Gate, input: (index: number) => SqlValue): I32 {
  const tests = [
    ...present.map((index) => input(index).isNull.not()),
    ...(weight === undefined ? filters : [...filters, weight]).map((index) => input(index).isTrue()),
  ];
  return tests.reduce(
    (all, test) => (all.constant === 1 ? test : test.constant === 1 ? all : all.and(test)),
    fn.i32(1),
  );
}

export function countOf(flag: I32): Integer {
  return flag.constant === undefined ? Integer.ofFlag(flag) : Integer.constant(flag.fn, flag.constant);
}

/** The state of one row, or that of none where it is not `open`. */
export function liftIf(open: I32, accumulator: Accumulator, args: () => readonly Scalar[]): readonly Scalar[] {
  const zeros = accumulator.fields.map((field) => zeroField(open.fn, field));
  if (open.constant === 0) return zeros;
  const lifted = accumulator.lift(args());
  return isGrowing(accumulator) ? lifted : lifted.map((value, i) => selectScalar(open, value, zeros[i]));
}

export function stateOfRow(
  fn: KernelBuilder,
  spec: StateSpec,
  feed: number,
  input: (index: number) => SqlValue,
): State {
  const open = spec.gates.map((gate) => (gate.feed === feed ? passes(fn, gate, input) : fn.i32(0)));
  const fields = spec.accumulators.map(({ accumulator, gate, inputs }) =>
    liftIf(open[gate], accumulator, () => inputs.map((index) => input(index).scalar)),
  );
  const counts = spec.gates.map(({ weight }, gate) => {
    const count = countOf(open[gate]);
    return weight === undefined || open[gate].constant === 0
      ? count
      : Integer.select(open[gate], input(weight).integer.assume({ min: 0n, max: MOST_ROWS }), count);
  });
  return { rows: Integer.constant(fn, 1), counts, fields };
}

export function takesLater(pick: Pick, earlier: Summary, later: Summary): I32 {
  const isBetter = earlier.count.eq(0).or(pick.prefersLater(earlier.fields, later.fields));
  const isEmpty = later.count.eq(0);
  return isEmpty.constant === 0 ? isBetter : isBetter.and(isEmpty.not());
}

/** The fields of two summaries together, without a branch. Strings are not copied. */
export function combineFields(accumulator: Fold | Pick, earlier: Summary, later: Summary): readonly Scalar[] {
  const choose = (condition: I32, ifTrue: readonly Scalar[], ifFalse: readonly Scalar[]): Scalar[] =>
    ifTrue.map((value, i) => selectScalar(condition, value, ifFalse[i]));
  if ("prefersLater" in accumulator)
    return choose(takesLater(accumulator, earlier, later), later.fields, earlier.fields);
  const both = accumulator.combine(earlier, later);
  if (accumulator.zeroIsNeutral) return both;
  return choose(later.count.eq(0), earlier.fields, choose(earlier.count.eq(0), later.fields, both));
}

const roomFor = (length: I32): I32 => length.add(TEXT_STEP).and(-TEXT_STEP);

/** Copies a string over `previous` if that has room, so that a run of ever better values takes no more memory. */
function keepText(text: Text, region: I32, previous?: Text): Text {
  const { fn } = region;
  const allocate = (): I32 => fn.allocate(region, roomFor(text.length));
  if (!previous) return text.copyTo(allocate());
  const fits = previous.address.ne(0).and(text.length.ltU(roomFor(previous.length)));
  return text.copyTo(fn.choose(fits, () => previous.address, allocate));
}

/** The code for states of one layout, which start `offset` bytes after the addresses that it is given. */
export class StoredStates {
  constructor(
    private readonly spec: StateSpec,
    private readonly layout: StateLayout,
    private readonly offset = 0,
  ) {}

  loadRows(at: I32, leastRows: 0n | 1n): Integer {
    const { rows } = this.layout;
    return rows ? this.loadCount(at, rows, leastRows) : Integer.constant(at.fn, 1);
  }

  load(at: I32, leastRows: 0n | 1n): State {
    const rows = this.loadRows(at, leastRows);
    return {
      rows,
      counts: this.layout.counts.map((slot) => (slot ? this.loadCount(at, slot, 0n) : rows)),
      fields: this.layout.fields.map((_, i) => this.loadFields(at, i)),
    };
  }

  /** `heap` is for the states that grow from a single row's value. */
  store(at: I32, state: State, heap = state.copyTo): void {
    const { rows, counts } = this.layout;
    if (rows) this.storeValue(at, rows, state.rows);
    for (const [gate, slot] of counts.entries()) if (slot) this.storeValue(at, slot, state.counts[gate]);
    this.spec.accumulators.forEach(({ accumulator, gate }, index) => {
      const [[slot], [value]] = [this.layout.fields[index], state.fields[index]];
      if (slot?.rowType) {
        if (!(value instanceof Text)) storeScalar(slot.rowType, at, value, this.offset + slot.offset);
      } else if (isGrowing(accumulator) && heap && (state.copyTo || !(value instanceof Text))) {
        this.storeFields(at, index, [zeroField(at.fn, accumulator.fields[0])]);
        this.absorb(at, index, { count: state.counts[gate], fields: state.fields[index] }, heap);
      } else {
        this.storeFields(at, index, state.fields[index], state.copyTo);
      }
    });
  }

  /** Combines `later` into the state that is there. States that grow take their memory from the Region at `heap`. */
  update(at: I32, leastRows: 0n | 1n, later: State, heap: I32): void {
    const { layout } = this;
    const rows = this.loadRows(at, leastRows);
    if (layout.rows) this.storeValue(at, layout.rows, rows.add(later.rows));
    const counts = layout.counts.map((slot, gate) => {
      if (!slot || later.counts[gate].range.max === 0n) return rows;
      const count = this.loadCount(at, slot, 0n);
      this.storeValue(at, slot, count.add(later.counts[gate]));
      return count;
    });
    this.spec.accumulators.forEach(({ accumulator, gate }, index) => {
      if (later.counts[gate].range.max === 0n) return;
      const added = { count: later.counts[gate], fields: later.fields[index] };
      if (isGrowing(accumulator)) {
        this.absorb(at, index, added, heap);
        return;
      }
      const kept = { count: counts[gate], fields: this.loadFields(at, index) };
      if ("prefersLater" in accumulator && kept.fields.some((field) => field instanceof Text)) {
        const replace = (): void => this.storeFields(at, index, added.fields, later.copyTo, kept.fields);
        at.fn.when(takesLater(accumulator, kept, added), replace);
      } else {
        this.storeFields(at, index, combineFields(accumulator, kept, added));
      }
    });
  }

  private absorb(at: I32, index: number, { count, fields: [later] }: Summary, heap: I32): void {
    const { absorb } = this.spec.accumulators[index].accumulator as Growing;
    at.fn.when(count.ne(0), () =>
      this.storeFields(at, index, [absorb(this.loadFields(at, index)[0] as Text, later, heap)]),
    );
  }

  private loadCount(at: I32, slot: Slot, min: bigint): Integer {
    const { max } = slotRange(slot);
    return this.loadInteger(at, slot, { min, max: max < MOST_ROWS ? max : MOST_ROWS });
  }

  private loadInteger(at: I32, { offset, bytes, signed }: Slot, range: Range): Integer {
    const start = this.offset + offset;
    if (bytes < 8) return Integer.of(at.load((signed ? SIGNED : UNSIGNED)[bytes as 1 | 2 | 4], start), range);
    return Integer.of(
      Array.from({ length: bytes / 8 }, (_, i) => at.load("i64", start + 8 * i)),
      range,
    );
  }

  private loadFields(at: I32, index: number): Scalar[] {
    return this.spec.accumulators[index].accumulator.fields.map(({ type }, i) => {
      const { kind } = layoutOf(type);
      const slot = this.layout.fields[index][i];
      if (slot.rowType) return loadScalar(slot.rowType, at, undefined, this.offset + slot.offset);
      if (kind === "integer") return this.loadInteger(at, slot, slotRange(slot));
      return kind === "float" ? at.load("f64", this.offset + slot.offset) : Text.load(at, this.offset + slot.offset);
    });
  }

  private storeFields(at: I32, index: number, values: readonly Scalar[], copyTo?: I32, old?: readonly Scalar[]): void {
    values.forEach((value, i) => {
      const kept = copyTo && value instanceof Text ? keepText(value, copyTo, old?.[i] as Text | undefined) : value;
      this.storeValue(at, this.layout.fields[index][i], kept);
    });
  }

  private storeValue(at: I32, { offset, bytes }: Slot, value: Scalar): void {
    const start = this.offset + offset;
    if (value instanceof Text) at.store("i64", value.pack(), start);
    else if (value instanceof F64) at.store("f64", value, start);
    else if (bytes < 8) at.store(UNSIGNED[bytes as 1 | 2 | 4], value.toI32(), start);
    else for (const [i, limb] of value.extend(bytes / 8).entries()) at.store("i64", limb, start + 8 * i);
  }
}
