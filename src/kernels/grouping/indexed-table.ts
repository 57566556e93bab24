import type { Address } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { fillBytes } from "../memory.js";
import { StoredStates } from "./states.js";
import { type Format, formatShape, type Sink, type Source, walk } from "./transfer.js";

/** An array of states that the packed key indexes. Without keys it has one. */
export type IndexedTable = Readonly<{ kind: "indexed"; format: Format; states: Address; heap: Address }>;

export const slotCount = (format: Format): number => 2 ** format.packing.bits;

export function openIndexedTable(format: Format, region: Region, heap = region.address): IndexedTable {
  const bytes = slotCount(format) * format.state.bytes;
  const states = region.allocateBuffer(bytes);
  fillBytes(states, bytes);
  return { kind: "indexed", format, states, heap };
}

export function indexedSink({ format, states, heap }: IndexedTable): Sink {
  return {
    shape: `array ${formatShape(format)}`,
    packing: format.packing,
    args: [states, heap],
    emit: ({ fn, spec, args: [first, region] }) => ({
      put(group) {
        const index = group.words()[0]?.toI32() ?? fn.i32(0);
        new StoredStates(spec, format.state).update(
          first.add(index.mul(format.state.bytes)),
          0n,
          group.state(),
          region,
        );
      },
    }),
  };
}

/** The groups in some of the slots. The one group of no keys exists even if it has no rows. */
export function indexedSource({ format, states }: IndexedTable, from = 0, to = slotCount(format)): Source {
  return {
    shape: `array ${formatShape(format)}`,
    packing: format.packing,
    args: [states, to],
    start: from,
    emit: ({ fn, spec, args: [first, end] }, start, visit) =>
      walk(start, end, 1, (index, stop) => {
        const stored = new StoredStates(spec, format.state);
        const at = first.add(index.mul(format.state.bytes));
        if (format.packing.bits === 0) return visit({ words: [], state: () => stored.load(at, 0n) }, stop);
        fn.when(stored.loadRows(at, 0n).ne(0), () =>
          visit({ words: [index.toU64()], state: () => stored.load(at, 1n) }, stop),
        );
      }),
  };
}
