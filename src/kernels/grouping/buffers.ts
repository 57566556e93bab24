import type { Address } from "../../columns/arena.js";
import { Region, SLACK } from "../../columns/region.js";
import { present } from "../../common/errors.js";
import { type DataType, types } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import type { HostHandler } from "../builder.js";
import type { I32 } from "../numbers.js";
import { storeScalar } from "../sql-value.js";
import { Text } from "../text.js";
import { typeKey } from "../vector-reader.js";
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

export type Concatenating = Readonly<{
  /** It is given numbers of this type, and keeps their bytes. */
  rowType?: DataType;
  /** A state of `compactsFrom` bytes tries to shrink by this before it grows. */
  compact?: Compactor;
  compactsFrom?: number;
}>;

/** Strings one after another, in buffers whose sizes are powers of two. `key` must name `compact`. */
export function concatenation(
  key: string,
  { rowType, compact, compactsFrom = FEWEST_BYTES_COMPACTED }: Concatenating = {},
): Growing {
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
    key: `concatenation ${rowType && typeKey(rowType)} ${compact ? key : ""}`,
    rowType,
    fields: [{ type: types.String }],
    lift: ([text]) => [text],
    settle: (kept, heap) => new Text(kept.address, compacted(kept, heap, FEWEST_BYTES_SETTLED)),
    absorb(kept, later, heap) {
      const { fn } = heap;
      const added = later instanceof Text ? later.length : fn.i32(layoutOf(present(rowType, "row type")).width);
      const [address, length] = [fn.variable(kept.address), fn.variable(kept.length)];
      const makeRoom = (capacity: I32): void => {
        length.set(compacted(kept, heap, compactsFrom));
        const needed = length.get().add(added).add(OVERRUN);
        fn.when(needed.gtU(capacity.shrU(1)), () => {
          fn.failIf(
            needed.gtU(LARGEST),
            "TOO_LARGE_ARRAY_SIZE",
            "The values that an aggregate keeps for one group exceed 1 GiB",
          );
          const enough = fn.i32(-1).shrU(needed.sub(1).leadingZeros()).add(1);
          address.set(allocateState(heap, enough.maxU(capacity.shl(1).minU(LARGEST))));
          new Text(kept.address, length.get()).copyTo(address.get());
          freeState(heap, kept.address);
        });
      };
      // The header is seldom in the cache, and matters only when the length passes a power of two.
      const last = kept.length.add(OVERRUN - 1);
      const newLast = last.add(added);
      fn.when(last.xor(newLast).gtU(last).or(kept.length.isZero()), () => {
        const capacity = capacityOf(kept.address);
        fn.when(newLast.geU(capacity), () => makeRoom(capacity));
      });
      const end = address.get().add(length.get());
      if (later instanceof Text) later.copyTo(end);
      else storeScalar(present(rowType, "row type"), end, later);
      return new Text(address.get(), length.get().add(added));
    },
  };
}
