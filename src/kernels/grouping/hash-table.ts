import { type Address, arena } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { fillBytes } from "../memory.js";
import { hashWords } from "./key-packing.js";
import type { StateSpec } from "./state-layout.js";
import { StoredStates } from "./states.js";
import {
  type Format,
  formatShape,
  keyBytes,
  readRow,
  rowBytes,
  type Sink,
  type Source,
  transfer,
  walk,
  writeRow,
} from "./transfer.js";

/**
 * Groups as consecutive rows, in the order of their arrival, and an open-addressed index of the rows' addresses. The
 * index is sparse, since a collision costs a mispredicted branch and an empty slot only four bytes.
 */
export type HashTable = Readonly<{
  kind: "hash";
  format: Format;
  /** In groups; a power of two. */
  capacity: number;
  /** The start of the one buffer. Its first word is the address after the last row. */
  header: Address;
  index: Address;
  rows: Address;
  /** The Region in which its states grow. */
  heap: Address;
}>;

const SLOTS_PER_GROUP = 4;
const SLOT_BYTES = 4;
const HEADER_BYTES = 64;
const MULTIPLIER = 0x9e3779b97f4a7c15n;

const indexBytes = (capacity: number): number => capacity * SLOTS_PER_GROUP * SLOT_BYTES;
const endOfRows = (table: HashTable): Address => arena.u32[table.header >>> 2];

export const groupCount = (table: HashTable): number => (endOfRows(table) - table.rows) / rowBytes(table.format);

export function clearHashTable(table: HashTable): void {
  fillBytes(table.index, indexBytes(table.capacity));
  arena.u32[table.header >>> 2] = table.rows;
}

export function openHashTable(format: Format, groups: number, region: Region, heap = region.address): HashTable {
  const capacity = 2 ** Math.ceil(Math.log2(Math.max(groups, 16)));
  const header = region.allocateBuffer(HEADER_BYTES + indexBytes(capacity) + capacity * rowBytes(format));
  const index = header + HEADER_BYTES;
  const table: HashTable = { kind: "hash", format, capacity, header, index, rows: index + indexBytes(capacity), heap };
  clearHashTable(table);
  return table;
}

export function hashSink(table: HashTable): Sink {
  const { format, capacity } = table;
  const bytes = indexBytes(capacity);
  return {
    shape: `hash ${formatShape(format)}`,
    packing: format.packing,
    args: [
      table.header,
      table.index,
      bytes - SLOT_BYTES,
      64 - Math.log2(bytes),
      table.rows + capacity * rowBytes(format),
      table.heap,
    ],
    emit(end) {
      const { fn, keys } = end;
      const [header, index, mask, shift, limit, heap] = end.args;
      const states = new StoredStates(end.spec, format.state, keyBytes(format));
      const free = fn.variable(header.load("i32"));
      return {
        put(group, stop) {
          const words = group.words();
          const state = group.state();
          const offset = fn.variable(hashWords(words, MULTIPLIER).shrU(shift.toU64()).toI32().and(mask));
          fn.loop((done) => {
            const slot = index.add(offset.get());
            const row = slot.load("i32");
            fn.when(row.isZero(), () => {
              const fresh = free.get();
              stop.jumpIf(fresh.eq(limit));
              slot.store("i32", fresh);
              writeRow(end, format, fresh, words, state, heap);
              free.set(fresh.add(rowBytes(format)));
              done.jump();
            });
            fn.when(keys.differs(row, words).not(), () => {
              states.update(row, 1n, state, heap);
              done.jump();
            });
            offset.set(offset.get().add(SLOT_BYTES).and(mask));
          });
        },
        close: () => header.store("i32", free.get()),
      };
    },
  };
}

export function hashSource(table: HashTable): Source {
  const { format } = table;
  return {
    shape: `hash ${formatShape(format)}`,
    packing: format.packing,
    args: [endOfRows(table)],
    start: table.rows,
    emit: (end, start, visit) =>
      walk(start, end.args[0], rowBytes(format), (row, stop) => visit(readRow(end, format, row), stop)),
  };
}

/** A table of the same groups with room for `groups`, in place of the old one. */
export function growHashTable(spec: StateSpec, table: HashTable, groups: number, region: Region): HashTable {
  const grown = openHashTable(table.format, groups, region, table.heap);
  transfer(spec, hashSource(table), hashSink(grown));
  region.freeBuffer(table.header);
  return grown;
}
