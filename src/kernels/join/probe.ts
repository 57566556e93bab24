import { type Address, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { changeVector, type Dictionary, type Vector } from "../../columns/vector.js";
import type { KernelBuilder } from "../builder.js";
import { runKernel } from "../kernel.js";
import { fillBytes } from "../memory.js";
import type { I32, I64 } from "../numbers.js";
import { emitPrefetch, emitTouch, ROWS_IN_CACHE, STRIP_ROWS, type Strip } from "../prefetch.js";
import { emitSameKeys } from "../sort/compare.js";
import { codesOf } from "../vectors.js";
import { bloomBits, cellBytes, firstSlot, type JoinIndex, nextSlot, rankOf, tableArguments } from "./join-index.js";
import { codingArguments, codingKey, emitWord, loadWord, writeWords } from "./key-coding.js";

/**
 * Where a lookup puts what it finds. Without `probeRows`, `buildRows` gets one number for each row, 0 for no match.
 * With it, both list only the rows that match, and `buildRows` may be NONE.
 */
export type Matches = Readonly<{ probeRows: Address; buildRows: Address }>;

const shapeOf = ({ probeRows, buildRows }: Matches): string => `${probeRows !== NONE} ${buildRows !== NONE}`;

/** A loop without a branch, which gives the number of rows that match. */
function emitLookups(
  fn: KernelBuilder,
  shape: Matches,
  args: Record<keyof Matches | "rows", I32>,
  find: (row: I32) => I32,
): I32 {
  const count = fn.variable(fn.i32(0));
  fn.forEachRow(args.rows, (row) => {
    const found = find(row);
    if (shape.probeRows) args.probeRows.pointer("i32").set(count.get(), row);
    if (shape.buildRows) args.buildRows.pointer("i32").set(shape.probeRows ? count.get() : row, found);
    count.set(count.get().add(found.ne(0)));
  });
  return count.get();
}

function lookUpDirectly(index: JoinIndex, keys: readonly Vector[], rows: number, out: Matches): number {
  const { kind, coding } = index;
  return runKernel({
    key: `join-probe-${kind} ${codingKey(coding)} ${shapeOf(out)}`,
    vectors: keys,
    args: { rows, ...tableArguments(index), ...codingArguments(coding), ...out },
    emit: (fn, args, readers) =>
      emitLookups(fn, out, args, (row) => {
        const whole = emitWord(coding, args, readers, row);
        const word = whole.toI32();
        if (kind === "array") return args.table.pointer("i32").get(word);
        if (kind === "ranked") return args.heads.pointer("i32").get(rankOf(args, word));
        if (kind === "bits") return args.table.pointer("i32").get(word.shrU(5)).shrU(word).and(1);
        const { cell, mask } = bloomBits(args, whole);
        return cell.load("i64").and(mask).eq(mask).and(whole.ne(args.span));
      }),
  });
}

/** Lists the rows whose number in `found` is not 0. `found` may be `out.buildRows`. */
export function listMatches(found: Address, rows: number, out: Matches): number {
  return runKernel({
    key: `join-list ${shapeOf(out)}`,
    args: { found, rows, ...out },
    emit: (fn, args) => emitLookups(fn, out, args, (row) => args.found.pointer("i32").get(row)),
  });
}

/** A search is a row and the slot that it has come to. */
const SEARCH_BYTES = 8;

/**
 * Searches for a strip of rows in rounds. In each, every unfinished search looks at one slot. No load waits for another
 * and nothing branches on one, so cache misses overlap.
 */
function searchSlots(index: JoinIndex, keys: readonly Vector[], rows: number, found: Address, scratch: Region): number {
  const { coding } = index;
  const words = scratch.allocateRows(rows, coding.bytes);
  writeWords(coding, keys, rows, words);
  const listBytes = SEARCH_BYTES * (Math.min(rows, STRIP_ROWS) + 1);
  const [searches, candidates] = [scratch.allocate(listBytes), scratch.allocate(listBytes)];
  const compares = index.keys.length > 0;
  const isLarge = index.cells > 2 * ROWS_IN_CACHE;
  return runKernel({
    key: `join-probe-hash ${coding.bytes} ${isLarge}`,
    vectors: compares ? [...keys, ...index.keys] : [],
    args: { words, rows, found, searches, candidates, ...tableArguments(index) },
    emit(fn, args, readers) {
      const [open, hits, count] = [fn.variable(args.searches), fn.variable(args.candidates), fn.variable(fn.i32(0))];
      const [probing, built] = [readers.slice(0, keys.length), readers.slice(keys.length)];
      const wordOf = (row: I32): I64 => loadWord(coding, args.words.add(row.mul(coding.bytes)));
      const addressOf = (slot: I32): I32 => args.table.add(slot.mul(cellBytes(index)));
      const append = (list: typeof open, row: I32, slot: I32, condition: I32): void => {
        list.get().store("i32", row);
        list.get().store("i32", slot, 4);
        list.set(list.get().add(condition.shl(3)));
      };
      const drain = (start: I32, list: typeof open, body: (row: I32, slot: I32) => void): void => {
        const end = list.get();
        list.set(start);
        fn.forRange(start, end, (item) => body(item.load("i32"), item.load("i32", 4)), SEARCH_BYTES);
      };
      const visit = (row: I32, slot: I32): void => {
        const at = addressOf(slot);
        const [head, same] = [at.load("i32", coding.bytes), loadWord(coding, at).eq(wordOf(row))];
        const used = head.ne(0);
        args.found.pointer("i32").set(row, head.and(same.neg()));
        append(open, row, nextSlot(args, slot), used.and(same.xor(1)));
        if (compares) append(hits, row, slot, used.and(same));
        count.set(count.get().add(used.and(same)));
      };
      const verify = (row: I32, slot: I32): void => {
        fn.when(emitSameKeys(probing, row, built, args.found.pointer("i32").get(row)).not(), () => {
          append(open, row, nextSlot(args, slot), fn.i32(1));
          count.set(count.get().sub(1));
        });
      };
      const verifyAll = (): void => {
        const end = hits.get();
        const probed: Strip = (body) =>
          fn.forRange(args.candidates, end, (item) => body(item.load("i32")), SEARCH_BYTES);
        if (isLarge) {
          emitPrefetch(built, (body) => probed((row) => body(args.found.pointer("i32").get(row))), end);
          emitPrefetch(probing, probed, end, true);
        }
        drain(args.candidates, hits, verify);
      };
      const searchStrip = (start: I32): void => {
        fn.forRange(start, start.add(STRIP_ROWS).minU(args.rows), (row) =>
          append(open, row, firstSlot(args, wordOf(row)), fn.i32(1)),
        );
        const end = open.get();
        const strip: Strip = (body) => fn.forRange(args.searches, end, body, SEARCH_BYTES);
        if (isLarge) emitTouch(strip, (item) => addressOf(item.load("i32", 4)), end);
        const unfinished = (): I32 => open.get().ne(args.searches);
        fn.while(unfinished, () => {
          fn.while(unfinished, () => drain(args.searches, open, visit));
          if (compares) verifyAll();
        });
      };
      fn.forRange(0, args.rows, searchStrip, STRIP_ROWS);
      return count.get();
    },
  });
}

export function lookUpValues(
  index: JoinIndex,
  keys: readonly Vector[],
  rows: number,
  out: Matches,
  scratch: Region,
): number {
  if (index.kind !== "hash") return lookUpDirectly(index, keys, rows, out);
  const found = out.buildRows || scratch.allocateRows(rows, 4);
  const count = searchSlots(index, keys, rows, found, scratch);
  return out.probeRows && count > 0 ? listMatches(found, rows, out) : count;
}

const UNKNOWN = -1;
/** A dictionary with more entries than this for each row of a block is not worth a table of answers. */
const MOST_ENTRIES_TO_A_ROW = 64;

export interface Lookup {
  /** Finds each row's first match, or 1 if the index holds no rows. Gives how many rows have one. */
  lookUp(keys: readonly Vector[], rows: number, out: Matches): number;
}

/** One lane's lookups in an index. A dictionary's entries are looked up once each, when a row first uses them. */
export class Prober implements Lookup {
  private answers: Address = NONE;
  private answeredId = 0;
  private unanswered = 0;

  constructor(
    private readonly index: JoinIndex,
    private readonly region: Region,
    private readonly scratch: Region,
  ) {}

  lookUp(keys: readonly Vector[], rows: number, out: Matches): number {
    this.scratch.reset();
    const dictionary = keys.length === 1 ? keys[0].dictionary : undefined;
    const isRemembered =
      dictionary &&
      !(keys[0].nulls && this.index.coding.nullSafe[0]) &&
      (dictionary.id === this.answeredId || dictionary.size <= MOST_ENTRIES_TO_A_ROW * rows);
    return isRemembered ? this.lookUpCodes(keys[0], dictionary, rows, out) : this.lookUpValues(keys, rows, out);
  }

  private lookUpValues(keys: readonly Vector[], rows: number, out: Matches): number {
    return lookUpValues(this.index, keys, rows, out, this.scratch);
  }

  private lookUpCodes(key: Vector, dictionary: Dictionary, rows: number, out: Matches): number {
    if (dictionary.id !== this.answeredId) {
      if (this.answers) this.region.freeBuffer(this.answers);
      this.answers = this.region.allocateBuffer(4 * dictionary.size);
      fillBytes(this.answers, 4 * dictionary.size, UNKNOWN);
      [this.answeredId, this.unanswered] = [dictionary.id, dictionary.size];
    }
    const codes = codesOf(key);
    if (this.unanswered > 0) this.answerNewCodes(codes, dictionary, rows);
    return runKernel({
      key: `join-probe-codes ${shapeOf(out)}`,
      vectors: [codes],
      args: { answers: this.answers, rows, ...out },
      emit: (fn, args, [reader]) =>
        emitLookups(fn, out, args, (row) =>
          reader.isNull(row).select(fn.i32(0), args.answers.pointer("i32").get(reader.code(row))),
        ),
    });
  }

  private answerNewCodes(codes: Vector, { values }: Dictionary, rows: number): void {
    const { answers, scratch } = this;
    const fresh = scratch.allocateRows(rows, 4);
    const count = runKernel({
      key: "join-new-codes",
      vectors: [codes],
      args: { answers, fresh, rows },
      emit(fn, args, [reader]) {
        const listed = fn.variable(fn.i32(0));
        fn.forEachRow(args.rows, (row) => {
          const code = reader.code(row);
          fn.when(args.answers.pointer("i32").get(code).eq(UNKNOWN), () => {
            args.answers.pointer("i32").set(code, 0);
            args.fresh.pointer("i32").set(listed.get(), code);
            listed.set(listed.get().add(1));
          });
        });
        return listed.get();
      },
    });
    if (count === 0) return;
    this.unanswered -= count;
    const found = scratch.allocateRows(count, 4);
    this.lookUpValues([changeVector(values, { selection: fresh })], count, { probeRows: NONE, buildRows: found });
    scatter(answers, fresh, found, count);
  }
}

/** `target[positions[i]] = values[i]`, for 32-bit numbers. */
export function scatter(target: Address, positions: Address, values: Address, count: number): void {
  runKernel({
    key: "scatter",
    args: { target, positions, values, count },
    emit: (fn, args) =>
      fn.forEachRow(args.count, (i) =>
        args.target.pointer("i32").set(args.positions.pointer("i32").get(i), args.values.pointer("i32").get(i)),
      ),
  });
}
