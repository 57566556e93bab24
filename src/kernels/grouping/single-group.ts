import type { Address } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { changeVector, type Dictionary, type Vector } from "../../columns/vector.js";
import { layoutOf, rangeOfBits } from "../../types/layout.js";
import type { KernelBuilder, Variable } from "../builder.js";
import { Integer, limbCount } from "../integer.js";
import { runKernel } from "../kernel.js";
import { allocateZeroed } from "../memory.js";
import type { F64, I32 } from "../numbers.js";
import { isScattered, prefetchAtStrips, prefetchSink } from "../prefetch.js";
import type { Scalar, SqlValue } from "../sql-value.js";
import { Text } from "../text.js";
import type { VectorReader } from "../vector-reader.js";
import { codesOf } from "../vectors.js";
import type { Fold, Pick } from "./accumulator.js";
import type { IndexedTable } from "./indexed-table.js";
import { isContiguous } from "./measure.js";
import { hasGrowing, type Slot, type StateSpec, slotRange } from "./state-layout.js";
import { combineFields, countOf, liftIf, passes, StoredStates, takesLater, zeroField } from "./states.js";
import type { InputBlock } from "./transfer.js";

const BLOCK_ROWS = rangeOfBits(32, false);
/** More accumulators than this in one loop would not stay in registers. */
const ACCUMULATORS_PER_LOOP = 8;

function scalarVariable(fn: KernelBuilder, initial: Scalar, slot: Slot): Variable<Scalar> {
  if (initial instanceof Text) {
    const word = fn.variable(initial.pack());
    return { get: () => Text.unpack(word.get()), set: (value) => word.set((value as Text).pack()) };
  }
  if (!(initial instanceof Integer)) return fn.variable<F64>(initial) as Variable<Scalar>;
  const range = slotRange(slot);
  const limbs = initial.extend(limbCount(range)).map((limb) => fn.variable(limb));
  return {
    get: () =>
      Integer.of(
        limbs.map((limb) => limb.get()),
        range,
      ),
    set(value) {
      for (const [i, limb] of (value as Integer).extend(limbs.length).entries()) limbs[i].set(limb);
    },
  };
}

type Job = Readonly<{
  spec: StateSpec;
  table: IndexedTable;
  rows: I32;
  /** Those of the inputs, unless they are computed. */
  readers: readonly VectorReader[] | undefined;
  read(row: I32): SqlValue[];
  /** Loads ahead what those accumulators will read. */
  prefetch?(row: I32, indexes: readonly number[]): void;
  /** For an accumulator that has one: a job of fewer rows that gives it the same result. */
  shortcuts?: ReadonlyMap<number, Job>;
}>;

/** Runs some accumulators of one gate over the rows, in registers. Gives how many rows passed. */
function accumulate(job: Job, gate: number, indexes: readonly number[], fields: (readonly Scalar[])[]): Integer {
  const { spec, table, rows } = job;
  const { fn } = rows;
  const passed = fn.variable(fn.i64(0));
  const kept = indexes.map((index) =>
    fields[index].map((zero, i) => scalarVariable(fn, zero, table.format.state.fields[index][i])),
  );
  fn.forEachRow(rows, (row) => {
    job.prefetch?.(row, indexes);
    const values = job.read(row);
    const input = (index: number): SqlValue => values[index];
    const open = passes(fn, spec.gates[gate], input);
    const count = Integer.of(passed.get(), BLOCK_ROWS);
    indexes.forEach((index, i) => {
      const { accumulator, inputs } = spec.accumulators[index];
      const lifted = liftIf(open, accumulator, () => inputs.map((at) => input(at).scalar));
      const earlier = { count, fields: kept[i].map((field) => field.get()) };
      const later = { count: countOf(open), fields: lifted };
      const keep = (values: readonly Scalar[]): void => {
        for (const [at, field] of kept[i].entries()) field.set(values[at]);
      };
      // A new extreme is rare, so a branch is foreseen, while a select makes each row wait for the one before.
      if ("prefersLater" in accumulator && accumulator.isExtreme) {
        fn.when(takesLater(accumulator, earlier, later), () => keep(lifted));
      } else keep(combineFields(accumulator as Fold | Pick, earlier, later));
    });
    passed.set(count.toI64().add(open.toU64()));
  });
  for (const [i, index] of indexes.entries()) fields[index] = kept[i].map((field) => field.get());
  return Integer.of(passed.get(), BLOCK_ROWS);
}

function summarizeGate(job: Job, gate: number, all: Integer, fields: (readonly Scalar[])[]): Integer {
  const { spec, readers, rows } = job;
  const { present, filters } = spec.gates[gate];
  const isOpen = filters.length === 0 && present.every((index) => readers?.[index].mayBeNull === false);
  const remaining: number[] = [];
  spec.accumulators.forEach(({ accumulator, inputs, gate: own }, index) => {
    if (own !== gate) return;
    const args = readers && inputs.map((at) => readers[at]);
    const reduced = isOpen && args?.every(isContiguous) ? accumulator.reduce?.(args, rows) : undefined;
    const shortcut = job.shortcuts?.get(index);
    if (reduced) fields[index] = reduced;
    else if (shortcut) accumulate(shortcut, gate, [index], fields);
    else remaining.push(index);
  });
  let passed: Integer | undefined = isOpen ? all : undefined;
  while (remaining.length > 0 || !passed) {
    const counted = accumulate(job, gate, remaining.splice(0, ACCUMULATORS_PER_LOOP), fields);
    passed ??= counted;
  }
  return passed;
}

export const fitsInRegisters = (spec: StateSpec): boolean =>
  !hasGrowing(spec) && spec.gates.every(({ weight }) => weight === undefined);

/** The entries of a vector's dictionary that its rows have, each once. */
function entriesInUse(vector: Vector, { size, values }: Dictionary, rows: number, region: Region) {
  const [used, selection] = [allocateZeroed(region, size), region.allocateRows(size + 1, 4)];
  const count = runKernel({
    key: "entries-in-use",
    vectors: [codesOf(vector)],
    args: { rows, size, used, selection },
    emit(fn, args, [codes]) {
      fn.forEachRow(args.rows, (row) => {
        const flag = args.used.add(codes.code(row));
        flag.store("u8", codes.mayBeNull ? flag.load("u8").or(codes.isNull(row).xor(1)) : 1);
      });
      const found = fn.variable(fn.i32(0));
      fn.forEachRow(args.size, (code) => {
        args.selection.pointer("i32").set(found.get(), code);
        found.set(found.get().add(args.used.add(code).load("u8")));
      });
      return found.get();
    },
  });
  return { count, vector: changeVector(values, { selection }) };
}

/** The least or the greatest of some coded strings is that of the entries in use. */
function shortcutsOf(spec: StateSpec, { rows, inputs, feed }: InputBlock, region: Region) {
  return spec.accumulators.flatMap(({ accumulator, gate, inputs: [input] }, index) => {
    const { filters, present, feed: own } = spec.gates[gate];
    if (inputs.key || own !== feed || !(accumulator as Pick).ignoresRepeats) return [];
    const vector = inputs.vectors[input];
    if (!vector.dictionary || 2 * vector.dictionary.size > rows || layoutOf(vector.type).kind !== "string") return [];
    if (filters.length > 0 || present.some((other) => other !== input)) return [];
    return [{ index, input, ...entriesInUse(vector, vector.dictionary, rows, region) }];
  });
}

/** Adds a block, of at least one row, to a table without keys. Memory is touched once, at the end. */
export function addToSingleGroup(
  spec: StateSpec,
  table: IndexedTable,
  block: InputBlock,
  strings: Address,
  scratch: Region,
): void {
  const { state } = table.format;
  const { key, vectors, heap, emit } = block.inputs;
  const fewer = shortcutsOf(spec, block, scratch);
  const scattered = vectors.map((vector) => isScattered(vector, block.rows));
  runKernel({
    key: `single-group ${block.feed} ${state.shape} ${scattered} ${fewer.map(({ index }) => index)}|${spec.key}|${key}`,
    vectors: [...vectors, ...fewer.map(({ vector }) => vector)],
    args: {
      rows: block.rows,
      state: table.states,
      strings,
      heap,
      sink: prefetchSink(),
      counts: fewer.map(({ count }) => count),
    },
    emit(fn, args, all) {
      const readers = all.slice(0, vectors.length);
      const read = (row: I32): SqlValue[] => emit(readers, args.heap, row);
      const prefetch = (row: I32, indexes: readonly number[]): void => {
        const isRead = (i: number): boolean =>
          indexes.some((index) => key || spec.accumulators[index].inputs.includes(i));
        prefetchAtStrips(
          readers.filter((_, i) => scattered[i] && isRead(i)),
          row,
          args.rows,
          args.sink,
        );
      };
      const shortcuts = new Map(
        fewer.map(({ index, input }, i): [number, Job] => {
          const readEntry = (row: I32): SqlValue[] => Array(input + 1).fill(all[vectors.length + i].read(row));
          return [index, { spec, table, readers: undefined, rows: args.counts[i], read: readEntry }];
        }),
      );
      const job = { spec, table, readers: key ? undefined : readers, rows: args.rows, read, prefetch, shortcuts };
      const rows = Integer.of(args.rows, { min: 1n, max: BLOCK_ROWS.max });
      const fields: (readonly Scalar[])[] = spec.accumulators.map(({ accumulator }) =>
        accumulator.fields.map((field) => zeroField(fn, field)),
      );
      const counts = spec.gates.map(({ feed }, gate) =>
        feed === block.feed ? summarizeGate(job, gate, rows, fields) : Integer.constant(fn, 0),
      );
      new StoredStates(spec, state).update(
        args.state,
        0n,
        { rows, counts, fields, copyTo: args.strings },
        args.strings,
      );
    },
  });
}
