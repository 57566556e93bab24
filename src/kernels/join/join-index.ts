import { type Address, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Vector } from "../../columns/vector.js";
import type { KernelBuilder } from "../builder.js";
import { type Received, runKernel } from "../kernel.js";
import { fillBytes } from "../memory.js";
import type { I32, I64 } from "../numbers.js";
import { emitTouch, ROWS_IN_CACHE, STRIP_ROWS, type Strip } from "../prefetch.js";
import { emitSameKeys } from "../sort/compare.js";
import { type KeyCoding, loadWord, storeWord } from "./key-coding.js";

/**
 * Finds build rows by their keys' word. Build rows count from 1, so that 0 means no match.
 *
 * - `array`: the first row for each word of an exact coding.
 * - `ranked`: the same for sparser words. A cell is 32 words' bits and the place in `heads` of the first that occurs.
 * - `hash`: open addressing over slots of a word and its first row.
 * - `bits` says only whether a word occurs, and `bloom` whether it may.
 *
 * Each of `parts` is filled by one lane, which needs no atomic instruction. The whole is plain data.
 */
export type JoinIndex = Readonly<{
  kind: "array" | "ranked" | "hash" | "bits" | "bloom";
  coding: KeyCoding;
  table: Address;
  /** Rows, slots or 32- or 64-bit words of bits. For `hash` and `bloom`, a power of two. */
  cells: number;
  parts: number;
  /** For `ranked`: 0, then the first row of each word that occurs. */
  heads: Address;
  /** For each build row, the next with the same keys. */
  next: Address;
  /** The build keys, for a `hash` whose coding is not exact. */
  keys: readonly Vector[];
}>;

const CELL_BYTES = { array: 4, ranked: 8, bits: 4, bloom: 8 } as const;

export const cellBytes = ({ kind, coding }: Pick<JoinIndex, "kind" | "coding">): number =>
  kind === "hash" ? coding.bytes + 4 : CELL_BYTES[kind];

/** Where a table is not larger than these say, its simpler lookup is worth the room. */
const fitsArray = (span: number, rows: number): boolean => span <= Math.max(6 * rows, Math.min(2 ** 18, 1024 * rows));
const fitsRanks = (span: number, rows: number): boolean => span <= 160 * rows;
const fitsBits = (span: number, rows: number): boolean =>
  span <= Math.max(128 * rows, Math.min(2 ** 23, 2 ** 15 * rows));
const KEYS_TO_A_BLOOM_CELL = 4;
const FEWEST_ROWS_TO_A_PART = 80_000;

/** `rows`: which build rows match. `presence`: whether any does. `filter`: the same, but it may err towards yes. */
export type IndexPurpose = "rows" | "presence" | "filter";

export function chooseKind(coding: KeyCoding, rows: number, purpose: IndexPurpose): JoinIndex["kind"] {
  const [exact, span] = [coding.exact && coding.bytes === 4, Number(coding.span)];
  if (exact && purpose !== "rows" && fitsBits(span, rows + 1)) return "bits";
  if (purpose === "filter") return "bloom";
  if (exact && fitsArray(span, rows + 1)) return "array";
  return exact && fitsRanks(span, rows + 1) ? "ranked" : "hash";
}

const powerOfTwoFrom = (least: number): number => 2 ** Math.ceil(Math.log2(Math.max(least, 2)));

export function allocateIndex(
  kind: JoinIndex["kind"],
  coding: KeyCoding,
  keys: readonly Vector[],
  rows: number,
  lanes: number,
  region: Region,
): JoinIndex {
  const span = Number(coding.span);
  const cells = {
    array: span + 1,
    ranked: Math.floor(span / 32) + 1,
    // `keepKeys` reads 16 bytes from any word on.
    bits: Math.floor(span / 32) + 5,
    hash: powerOfTwoFrom(Math.max(16, rows < ROWS_IN_CACHE ? 4 * rows : 1.7 * rows)),
    bloom: powerOfTwoFrom(rows / KEYS_TO_A_BLOOM_CELL),
  }[kind];
  const chains = kind !== "bits" && kind !== "bloom";
  const parts = chains ? 2 ** Math.floor(Math.log2(Math.max(1, Math.min(lanes, rows / FEWEST_ROWS_TO_A_PART)))) : 1;
  const table = region.allocate(cells * cellBytes({ kind, coding }));
  const next = chains ? region.allocateRows(rows + 1, 4) : NONE;
  const heads = kind === "ranked" ? region.allocateRows(rows + 1, 4) : NONE;
  return { kind, coding, table, cells, parts, heads, next, keys: kind === "hash" && !coding.exact ? keys : [] };
}

export type TableArguments = Readonly<{ table: Address; heads: Address; shift: bigint; partMask: number }>;

export function tableArguments({ table, heads, cells, parts }: JoinIndex): TableArguments {
  return { table, heads, shift: BigInt(Math.clz32(cells) + 33), partMask: cells / parts - 1 };
}

function scramble(word: I64): I64 {
  const once = word.mul(0x9e3779b97f4a7c15n);
  return once.xor(once.shrU(32)).mul(0xd6e8feb86659fd93n);
}

/** A search wraps around within its part. */
export const firstSlot = ({ shift }: Received<TableArguments>, word: I64): I32 => scramble(word).shrU(shift).toI32();
export const nextSlot = ({ partMask }: Received<TableArguments>, slot: I32): I32 =>
  slot.xor(slot.xor(slot.add(1)).and(partMask));

export function bloomBits({ table, shift }: Received<TableArguments>, word: I64): { cell: I32; mask: I64 } {
  const hash = scramble(word);
  const mask = [14, 20, 26].map((at) => word.fn.i64(1).shl(hash.shrU(at))).reduce((a, b) => a.or(b));
  return { cell: table.add(hash.shrU(shift).toI32().shl(3)), mask };
}

const rankedCell = (word: I32): I32 => word.shrU(5).shl(3);

/** A word's place in `heads`, or 0 if it does not occur. */
export function rankOf({ table }: Received<TableArguments>, word: I32): I32 {
  const cell = table.add(rankedCell(word)).load("i64");
  const upToWord = cell.toI32().shl(word.xor(31));
  return cell.shrU(32).toI32().add(upToWord.countOnes()).and(upToWord.shr(31));
}

const cellRange = ({ cells, parts }: JoinIndex, part: number): number[] =>
  [part, part + 1].map((edge) => Math.floor((cells * edge) / parts));

export function clearPart(index: JoinIndex, part: number): void {
  const [first, end] = cellRange(index, part);
  fillBytes(index.table + first * cellBytes(index), (end - first) * cellBytes(index));
  if (index.next && part === 0) fillBytes(index.next, 4);
  if (index.heads && part === 0) fillBytes(index.heads, 4);
}

/** For `ranked`: sets the bits of the words that belong to `part`, and gives how many belong to earlier parts. */
export function noteWords(index: JoinIndex, part: number, words: Address, rows: number): number {
  const [first, stop] = cellRange(index, part).map((cell) => cell * CELL_BYTES.ranked);
  return runKernel({
    key: "join-note-words",
    args: {
      words,
      end: words + 4 * rows,
      span: Number(index.coding.span),
      table: index.table,
      first,
      size: stop - first,
    },
    emit(fn, args) {
      const earlier = fn.variable(fn.i32(0));
      const note = (at: I32): void => {
        const word = at.load("i32");
        const offset = rankedCell(word);
        const cell = args.table.add(offset);
        fn.when(
          offset.sub(args.first).ltU(args.size),
          () => cell.store("i32", cell.load("i32").or(word.ne(args.span).shl(word))),
          () => earlier.set(earlier.get().add(offset.ltU(args.first))),
        );
      };
      fn.forRange(args.words, args.end, note, 4);
      return earlier.get();
    },
  });
}

const CELLS_TO_A_CALL = 32_768;

/** For `ranked`: gives a part's words their places, after room for the `earlier` rows of the parts before it. */
export function rankWords(index: JoinIndex, part: number, earlier: number): void {
  const [first, end] = cellRange(index, part);
  let rank = earlier;
  for (let cell = first; cell < end; cell += CELLS_TO_A_CALL) {
    const [start, stop] = [cell, Math.min(end, cell + CELLS_TO_A_CALL)].map((i) => index.table + i * CELL_BYTES.ranked);
    rank = runKernel({
      key: "join-rank-words",
      args: { start, stop, rank },
      emit(fn, args) {
        const before = fn.variable(args.rank);
        const number = (at: I32): void => {
          at.store("i32", before.get(), 4);
          before.set(before.get().add(at.load("i32").countOnes()));
        };
        fn.forRange(args.start, args.stop, number, CELL_BYTES.ranked);
        return before.get();
      },
    });
  }
  fillBytes(index.heads + 4 * (earlier + 1), 4 * (rank - earlier));
}

/** For `bits` and `bloom`. */
export function addWords(index: JoinIndex, words: Address, rows: number): void {
  const { kind, coding } = index;
  runKernel({
    key: `join-add-${kind}`,
    args: { words, end: words + 4 * rows, span: Number(coding.span), ...tableArguments(index) },
    emit(fn, args) {
      const add = (at: I32): void => {
        const word = at.load("i32");
        if (kind === "bloom") {
          const { cell, mask } = bloomBits(args, word.toU64());
          cell.store("i64", cell.load("i64").or(mask));
        } else {
          const cell = args.table.add(word.shrU(5).shl(2));
          cell.store("i32", cell.load("i32").or(word.ne(args.span).shl(word)));
        }
      };
      fn.forRange(args.words, args.end, add, 4);
    },
  });
}

/** Rows go in a strip at a time: first all their cells are fetched, so that the cache misses overlap. */
export const INSERT_SCRATCH_BYTES = 8 * (STRIP_ROWS + 1);

/** Lists a strip's rows that belong to this part, last first, each with its cell. Gives the list's end. */
function listOwnRows(fn: KernelBuilder, list: I32, start: I32, end: I32, cellOf: (row: I32) => [I32, I32]): I32 {
  const cursor = fn.variable(list);
  fn.forEachRow(end.sub(start), (i) => {
    const row = end.sub(i).sub(1);
    const [cell, isOwn] = cellOf(row);
    cursor.get().store("i32", row);
    cursor.get().store("i32", cell, 4);
    cursor.set(cursor.get().add(isOwn.shl(3)));
  });
  return cursor.get();
}

/**
 * Inserts those of the build rows from `start` to before `end` that belong to `part`, and says whether any had the keys
 * of an earlier one. Call it for the last rows first: chains are then in the order of the rows.
 */
export function insertRows(
  index: JoinIndex,
  part: number,
  words: Address,
  start: number,
  end: number,
  scratch: Address,
): boolean {
  const { kind, coding, next, keys } = index;
  const [first, stop] = cellRange(index, part);
  const repeats = runKernel({
    key: `join-insert-${kind} ${coding.bytes}`,
    vectors: keys,
    args: { span: coding.span, words, next, start, end, first, size: stop - first, scratch, ...tableArguments(index) },
    emit(fn, args, readers) {
      const wordOf = (row: I32): I64 => loadWord(coding, args.words.add(row.mul(coding.bytes)));
      const addressOf = (cell: I32): I32 => args.table.add(cell.mul(cellBytes(index)));
      const repeated = fn.variable(fn.i32(0));
      const link = (head: I32, row: I32): void => {
        const earlier = head.load("i32");
        args.next.pointer("i32").set(row, earlier);
        head.store("i32", row);
        repeated.set(repeated.get().or(earlier));
      };
      const insertInSlot = (row: I32, home: I32): void => {
        const [word, slot] = [wordOf(row), fn.variable(home)];
        fn.loop((exit) => {
          const at = addressOf(slot.get());
          const head = at.load("i32", coding.bytes);
          exit.jumpIf(head.isZero());
          fn.when(loadWord(coding, at).eq(word), () => exit.jumpIf(emitSameKeys(readers, row, readers, head)));
          slot.set(nextSlot(args, slot.get()));
          // A search must always meet an empty slot. Only keys that were made to collide can fill a part.
          fn.failIf(nextSlot(args, slot.get()).eq(home), "TOO_MANY_ROWS", "Too many join keys have the same hash");
        });
        storeWord(coding, addressOf(slot.get()), word);
        link(addressOf(slot.get()).add(coding.bytes), row);
      };
      const insertStrip = (done: I32): void => {
        const stripEnd = args.end.sub(done);
        const stripStart = stripEnd.sub(stripEnd.sub(args.start).minU(STRIP_ROWS));
        const listEnd = listOwnRows(fn, args.scratch, stripStart, stripEnd, (row) => {
          const word = wordOf(row);
          const cell = kind === "hash" ? firstSlot(args, word) : word.toI32().shrU(kind === "array" ? 0 : 5);
          return [cell, cell.sub(args.first).ltU(args.size).and(word.ne(args.span))];
        });
        const listed: Strip = (body) => fn.forRange(args.scratch, listEnd, body, 8);
        if (kind === "hash") emitTouch(listed, (item) => addressOf(item.load("i32", 4)), listEnd);
        listed((item) => {
          const [row, cell] = [item.load("i32"), item.load("i32", 4)];
          if (kind === "hash") insertInSlot(row, cell);
          else
            link(
              kind === "array"
                ? addressOf(cell)
                : args.heads.pointer("i32").addressOf(rankOf(args, wordOf(row).toI32())),
              row,
            );
        });
      };
      fn.forRange(0, args.end.sub(args.start), insertStrip, STRIP_ROWS);
      return repeated.get();
    },
  });
  return repeats !== 0;
}
