import type { Address } from "../../columns/arena.js";
import { Region, SLACK } from "../../columns/region.js";
import { types } from "../../types/data-type.js";
import type { HostHandler } from "../builder.js";
import type { I32 } from "../numbers.js";
import { Text } from "../text.js";
import type { Growing } from "./accumulator.js";

/** The memory of states that grow. A header before the bytes gives the room that there is and the Region it is in. */
const [CAPACITY, REGION, HEADER_BYTES] = [0, 4, 8];
/** From this size on a buffer is freed when it is outgrown. */
const LARGE = 2 ** 12;
const LARGEST = 2 ** 30;
/** `Text.copyTo` may write this much too far. */
const OVERRUN = SLACK / 2;
const FEWEST_BYTES_COMPACTED = 2 ** 15;
const FEWEST_BYTES_SETTLED = 64;

const allocateLarge: HostHandler = (region, bytes) => Region.at(region).allocateBuffer(bytes);
const freeLarge: HostHandler = (region, address) => void Region.at(region).freeBuffer(address);

export function allocateState(heap: I32, capacity: I32): I32 {
  const { fn } = heap;
  const bytes = capacity.add(HEADER_BYTES);
  const header = fn.choose(
    capacity.geU(LARGE),
    () => fn.callHost(allocateLarge, heap, bytes),
    () => fn.allocate(heap, bytes),
  );
  header.store("i32", capacity, CAPACITY);
  header.store("i32", heap, REGION);
  return header.add(HEADER_BYTES);
}

function capacityOf(address: I32): I32 {
  return address.fn.choose(
    address.isZero(),
    () => address,
    () => address.sub(HEADER_BYTES).load("i32", CAPACITY),
  );
}

/** A buffer of another lane's region stays until that region goes. */
export function freeState(heap: I32, address: I32): void {
  const header = address.sub(HEADER_BYTES);
  heap.fn.when(capacityOf(address).geU(LARGE), () =>
    heap.fn.when(header.load("i32", REGION).eq(heap), () => heap.fn.callHost(freeLarge, heap, header)),
  );
}

/** Rewrites bytes in place as fewer that stand for the same, and gives how many there now are. */
export type Compactor = (address: Address, length: number, heap: Address) => number;

/** Strings one after another. With `compact`, which `key` must name, a long state tries to shrink before it grows. */
export function concatenation(key: string, compact?: Compactor): Growing {
  const compacted = (kept: Text, heap: I32, fewest: number): I32 => {
    const { fn } = heap;
    if (!compact) return kept.length;
    return fn.choose(
      kept.length.geU(fewest),
      () => fn.callHost(compact, kept.address, kept.length, heap),
      () => kept.length,
    );
  };
  return {
    key: `concatenation ${compact ? key : ""}`,
    fields: [{ type: types.String }],
    lift: ([text]) => [text],
    settle: (kept, heap) => new Text(kept.address, compacted(kept, heap, FEWEST_BYTES_SETTLED)),
    absorb(kept, later, heap) {
      const { fn } = heap;
      const added = later as Text;
      const [address, length] = [fn.variable(kept.address), fn.variable(kept.length)];
      const capacity = capacityOf(kept.address);
      fn.when(kept.length.add(added.length).add(OVERRUN).gtU(capacity), () => {
        length.set(compacted(kept, heap, FEWEST_BYTES_COMPACTED));
        const needed = length.get().add(added.length).add(OVERRUN);
        fn.when(needed.gtU(capacity.shrU(1)), () => {
          fn.failIf(
            needed.gtU(LARGEST),
            "TOO_LARGE_ARRAY_SIZE",
            "The values that an aggregate keeps for one group exceed 1 GiB",
          );
          address.set(allocateState(heap, needed.maxU(capacity.shl(1))));
          new Text(kept.address, length.get()).copyTo(address.get());
          freeState(heap, kept.address);
        });
      });
      added.copyTo(address.get().add(length.get()));
      return new Text(address.get(), length.get().add(added.length));
    },
  };
}
