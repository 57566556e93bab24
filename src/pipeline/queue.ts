import { free } from "../columns/allocator.js";
import { type Address, arena, NONE } from "../columns/arena.js";
import { lock, unlock } from "../columns/lock.js";
import type { Region } from "../columns/region.js";
import type { Block } from "../columns/vector.js";
import { allocateZeroed } from "../kernels/memory.js";
import { packBlock, unpackBlock } from "../kernels/parcel.js";
import type { DataType } from "../types/data-type.js";
import type { Setup } from "./graph.js";
import { defineProcessor, type LaneContext, Sink, Source, type Status } from "./processor.js";
import { progressNow, progressSince, signalProgress } from "./runtime/progress.js";

/** A bounded ring of parcels in the arena, between any lanes on any threads. Its bound is the back-pressure. */
export type Queue = Address;

const { u32 } = arena;
const [TAKEN, ADDED, WRITERS, CLOSED, SLOTS] = [1, 2, 3, 4, 5];
const CAPACITY = 4;

export function openQueue(region: Region, writers: number): Queue {
  const queue = allocateZeroed(region, 4 * (SLOTS + CAPACITY));
  u32[(queue >>> 2) + WRITERS] = writers;
  return queue;
}

function tryAdd(queue: Queue, parcel: Address): boolean {
  const word = queue >>> 2;
  lock(queue);
  const hasRoom = (u32[word + ADDED] - u32[word + TAKEN]) >>> 0 < CAPACITY;
  if (hasRoom) u32[word + SLOTS + (u32[word + ADDED]++ % CAPACITY)] = parcel;
  unlock(queue);
  if (hasRoom) signalProgress();
  return hasRoom;
}

const isClosed = (queue: Queue): boolean => Atomics.load(u32, (queue >>> 2) + CLOSED) !== 0;

/** For a writer that is no lane. Waits for room, and says whether the parcel is wanted. */
export async function send(queue: Queue, parcel: Address, setup: Setup): Promise<boolean> {
  for (;;) {
    const seen = progressNow();
    setup.throwIfCancelled();
    if (isClosed(queue)) return false;
    if (tryAdd(queue, parcel)) return true;
    await progressSince(seen);
  }
}

export function endWriting(queue: Queue): void {
  Atomics.sub(u32, (queue >>> 2) + WRITERS, 1);
  signalProgress();
}

/** Takes blocks from a queue. Each is valid until the next `take`. */
export class QueueReader {
  private parcel: Address = NONE;

  constructor(
    private readonly queue: Queue,
    private readonly types: readonly DataType[],
  ) {}

  take(): Block | "empty" | "ended" {
    const { queue } = this;
    const word = queue >>> 2;
    if (this.parcel) free(this.parcel);
    const ended = Atomics.load(u32, word + WRITERS) === 0;
    lock(queue);
    this.parcel = u32[word + TAKEN] === u32[word + ADDED] ? NONE : u32[word + SLOTS + (u32[word + TAKEN]++ % CAPACITY)];
    unlock(queue);
    if (!this.parcel) return ended ? "ended" : "empty";
    signalProgress();
    return unpackBlock(this.parcel, this.types);
  }

  /** Tells the writers that nothing more is wanted. */
  close(): void {
    Atomics.store(u32, (this.queue >>> 2) + CLOSED, 1);
    signalProgress();
  }
}

class QueueSink extends Sink<undefined> {
  private readonly scratch: Region;
  private unsent: Address = NONE;

  constructor(
    private readonly queue: Queue,
    context: LaneContext,
  ) {
    super();
    this.scratch = context.openRegion();
  }

  override prepare(): Status {
    if (isClosed(this.queue)) this.input.closed = true;
    else if (this.unsent && !tryAdd(this.queue, this.unsent)) return "Async";
    this.unsent = NONE;
    return super.prepare();
  }

  protected consume(block: Block): void {
    this.scratch.reset();
    this.unsent = packBlock(block, this.scratch.owner, this.scratch);
  }

  protected finish(): undefined {
    endWriting(this.queue);
  }
}

class QueueSource extends Source {
  private taken: Block | "empty" | "ended" = "empty";

  constructor(private readonly reader: QueueReader) {
    super();
  }

  override prepare(): Status {
    const status = super.prepare();
    if (status !== "Ready") return status;
    if (this.taken === "empty") this.taken = this.reader.take();
    return this.taken === "empty" ? "Async" : "Ready";
  }

  protected generate(): Block | undefined {
    const { taken } = this;
    this.taken = "empty";
    return typeof taken === "object" ? taken : undefined;
  }

  /** A lane stops early only for a limit that all its stage's lanes share, so none of them wants more. */
  override close(): void {
    this.reader.close();
  }
}

export const queueSink = defineProcessor(
  "QueueSink",
  ({ queues }: { queues: readonly Queue[] }, context) => new QueueSink(queues[context.lane % queues.length], context),
);

export const queueSource = defineProcessor(
  "Resize",
  ({ queues, types }: { queues: readonly Queue[]; types: readonly DataType[] }, { lane }) =>
    new QueueSource(new QueueReader(queues[lane % queues.length], types)),
);
