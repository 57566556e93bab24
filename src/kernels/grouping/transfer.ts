import type { Vector } from "../../columns/vector.js";
import type { KernelBuilder, Label } from "../builder.js";
import { runNotedKernel } from "../kernel.js";
import type { I32, I64 } from "../numbers.js";
import { isScattered, prefetchAtStrips, prefetchSink } from "../prefetch.js";
import type { VectorReader } from "../vector-reader.js";
import type { Inputs } from "./inputs.js";
import {
  type KeyPacking,
  type KeyValue,
  keyOfValue,
  PackedKeys,
  packingArguments,
  samePacking,
} from "./key-packing.js";
import type { StateLayout, StateSpec } from "./state-layout.js";
import { type State, StoredStates, stateOfRow } from "./states.js";

/**
 * All of grouping is moving groups from a source (input rows, a table, a partition) to a sink (a table, partitions,
 * output columns). Any source goes with any sink, in one fused kernel, and their formats may differ: that is how
 * tables grow, how keys are packed anew when their ranges do, and how lanes with different formats are merged.
 */

/** How stored groups are laid out. As a row, a group is its key words and then its state. */
export type Format = Readonly<{ packing: KeyPacking; state: StateLayout }>;

export const keyBytes = ({ packing }: Format): number => packing.wordBytes.reduce((sum, bytes) => sum + bytes, 0);
export const rowBytes = (format: Format): number => keyBytes(format) + format.state.bytes;
export const formatShape = ({ packing, state }: Format): string => `${packing.shape} ${state.shape}`;

/** One group on its way. Each function emits its code where it is called. */
export type Group = Readonly<{ keys(): KeyValue[]; words(): I64[]; state(): State }>;

/** What one end of a transfer has inside the kernel. `keys` is the code for its own packing. */
export type End = Readonly<{ fn: KernelBuilder; spec: StateSpec; args: readonly I32[]; keys: PackedKeys }>;

type Described = Readonly<{
  /** Everything that its code depends on. */
  shape: string;
  args: readonly number[];
  packing?: KeyPacking;
}>;

export type Emitted = Readonly<{ state(): State } & ({ words: I64[] } | { keys: KeyValue[] })>;

export type Source = Described &
  Readonly<{
    vectors?: readonly Vector[];
    /** Where it starts. What a position means is its own affair. */
    start: number;
    /** Visits the groups from `start` on. Gives DONE, or the position of the group at which `stop` was jumped to. */
    emit(end: End, start: I32, visit: (group: Emitted, stop: Label) => void, readers: readonly VectorReader[]): I32;
  }>;

export type SinkCode = Readonly<{
  /** If it has no room it jumps to `stop`, having changed nothing. */
  put(group: Group, stop: Label): void;
  /** After the last group. */
  close?(): void;
}>;

export type Sink<Notes = never> = Described &
  Readonly<{
    emit(end: End, note: (notes: Notes) => void): SinkCode;
    /** Gets what was noted when the kernel was compiled, after each run of it. */
    recall?(notes: Notes): void;
  }>;

export const DONE = 0xffffffff;

const NO_KEYS: KeyPacking = { parts: [], wordBytes: [], bits: 0, shape: "" };

/** Moves groups until the sink is full, and gives the position to go on from, or DONE. */
export function transfer<Notes>(spec: StateSpec, source: Source, sink: Sink<Notes>, start = source.start): number {
  const [from, to] = [source.packing ?? NO_KEYS, sink.packing ?? NO_KEYS];
  const keepsWords = samePacking(from, to);
  const given = { start, source: source.args, sink: sink.args, from: packingArguments(from), to: packingArguments(to) };
  const { result, notes } = runNotedKernel<typeof given, Notes>({
    key: `${source.shape.split(" ", 1)}-to-${sink.shape}|${source.shape}|${keepsWords}|${spec.key}`,
    vectors: source.vectors,
    args: given,
    emit(fn, args, readers, note) {
      const [sourceKeys, sinkKeys] = [new PackedKeys(from, args.from), new PackedKeys(to, args.to)];
      const code = sink.emit({ fn, spec, args: args.sink, keys: sinkKeys }, note);
      const visit = (group: Emitted, stop: Label): void => {
        const keys = (): KeyValue[] => ("keys" in group ? group.keys : sourceKeys.unpack(group.words));
        const words = (): I64[] => (keepsWords && "words" in group ? group.words : sinkKeys.pack(keys()));
        code.put({ keys, words, state: group.state }, stop);
      };
      const next = source.emit({ fn, spec, args: args.source, keys: sourceKeys }, args.start, visit, readers);
      code.close?.();
      return next;
    },
  });
  sink.recall?.(notes);
  return result;
}

/** The loop of a source whose positions go up in equal steps. */
export function walk(start: I32, end: I32, step: number, body: (position: I32, stop: Label) => void): I32 {
  const { fn } = start;
  const next = fn.variable(start);
  fn.while(
    () => next.get().ltU(end),
    (stop) => {
      const position = next.get();
      body(position, stop);
      next.set(position.add(step));
    },
  );
  return next.get().ltU(end).select(next.get(), fn.i32(DONE));
}

/** Rows to be grouped. The keys are numbers, and `inputs` are what the gates and accumulators of `feed` refer to. */
export type InputBlock = Readonly<{ rows: number; keys: readonly Vector[]; inputs: Inputs; feed: number }>;

/** Each row is a group of one. Strings that states keep are copied to the Region at `strings`. */
export function inputSource({ rows, keys, inputs, feed }: InputBlock, strings: number): Source {
  const vectors = [...keys, ...inputs.vectors];
  const scattered = vectors.map((vector, i) => i >= keys.length && isScattered(vector, rows));
  return {
    shape: `input ${keys.length} ${feed} ${scattered} ${inputs.key}`,
    vectors,
    args: [rows, strings, inputs.heap, prefetchSink()],
    start: 0,
    emit: ({ fn, spec, args: [end, copyTo, heap, sink] }, start, visit, readers) =>
      walk(start, end, 1, (row, stop) => {
        prefetchAtStrips(
          readers.filter((_, i) => scattered[i]),
          row,
          end,
          sink,
        );
        const state = (): State => {
          const values = inputs.emit(readers.slice(keys.length), heap, row);
          return { ...stateOfRow(fn, spec, feed, (index) => values[index]), copyTo };
        };
        visit({ keys: readers.slice(0, keys.length).map((reader) => keyOfValue(reader.read(row))), state }, stop);
      }),
  };
}

export function readRow({ spec, keys }: End, format: Format, row: I32): Emitted {
  return { words: keys.load(row), state: () => new StoredStates(spec, format.state, keyBytes(format)).load(row, 1n) };
}

export function writeRow(
  { spec, keys }: End,
  format: Format,
  row: I32,
  words: readonly I64[],
  state: State,
  heap?: I32,
): void {
  keys.store(row, words);
  new StoredStates(spec, format.state, keyBytes(format)).store(row, state, state.copyTo ?? heap);
}
