import type { Owner } from "../columns/allocator.js";
import type { Region } from "../columns/region.js";
import type { Block } from "../columns/vector.js";
import { invariant, present } from "../common/errors.js";
import type { Settings } from "../common/settings.js";
import type { QueryCounter } from "./runtime/query-state.js";
import type { SpillFile } from "./runtime/spill-file.js";

/**
 * - NeedData: the input port is empty. PortFull: the output port is. Ready: call `work`.
 * - Async: it waits for another lane, and is asked again after any `signalProgress`.
 */
export type Status = "NeedData" | "PortFull" | "Ready" | "Async" | "Finished";

/** Joins two processors of one lane, and holds at most one block. */
export class Port {
  block: Block | undefined;
  /** The producer will give no more. */
  finished = false;
  /** The consumer wants no more. */
  closed = false;

  take(): Block | undefined {
    const { block } = this;
    this.block = undefined;
    return block;
  }
}

/**
 * Facts about a run for EXPLAIN ANALYZE, which spells each name out in words and adds up the lanes' numbers. A name that
 * ends in `Bytes` is shown as a size. The styles know `method`, `buckets`, `batches`, `groups` and `rowsRemovedByFilter`.
 * Time, rows, memory and spilled bytes are counted by the lane.
 */
export type Details = Record<string, number | string>;

export type LaneContext = Readonly<{
  settings: Settings;
  /** The query, which pays for all its memory and frees what is left at its end. */
  owner: Owner;
  /** From 0, over all the lanes that run this processor. */
  lane: number;
  lanes: number;
  /** The lane's first processor, for those after it. */
  source: Processor | undefined;
  /** For the functions of `spill.ts`. */
  spillFile: SpillFile;
  /** A new region that is released when this lane ends. */
  openRegion(): Region;
  /** For a sink or a task: a new region that is released once every stage that needs its result has ended. */
  openLastingRegion(): Region;
  /** Adds to one of the query's totals, which its caller sees as progress. */
  count(counter: QueryCounter, amount: number): void;
  /** The executor does this between calls of `work`. Call it only inside one that cannot be kept short. */
  throwIfCancelled(): void;
}>;

/**
 * One link in a lane. `prepare` is cheap and moves blocks between ports; `work` computes for a few milliseconds at
 * most, touches no port and never waits for another lane, which may share its thread.
 *
 * A lane runs a processor only when all those after it need data. So a block stays valid until its producer works
 * again, and a producer may reuse its memory from block to block. Extend one of the four classes below.
 */
export abstract class Processor {
  // V8 defines the fields of a class with many subclasses by a slow path, but assigns to them by a quick one.
  declare input: Port;
  declare output: Port;
  declare readonly details: Details;

  constructor() {
    this.input = new Port();
    this.output = new Port();
    this.details = {};
  }

  abstract prepare(): Status;
  abstract work(): void;

  /** Called once when the lane ends, also on error and cancel, for what a region does not free. */
  close(): void {}
}

abstract class Producer extends Processor {
  declare protected produced: Block | undefined;
  declare protected exhausted: boolean;

  constructor() {
    super();
    this.produced = undefined;
    this.exhausted = false;
  }

  /** Hands on what `work` made. Gives a status unless the processor is free to go on. */
  protected deliver(): Status | undefined {
    const { produced } = this;
    this.produced = undefined;
    if (this.output.closed) return "Finished";
    if (produced && produced.rows > 0) this.output.block = produced;
    if (this.output.block) return "PortFull";
    return this.exhausted ? "Finished" : undefined;
  }
}

export abstract class Source extends Producer {
  /** The next block, or undefined at the end. An empty block lets the executor breathe. */
  protected abstract generate(): Block | undefined;

  prepare(): Status {
    return this.deliver() ?? "Ready";
  }

  work(): void {
    this.produced = this.generate();
    this.exhausted = !this.produced;
  }
}

export const EMPTY_BLOCK: Block = { rows: 0, columns: [] };

/** Steps that compute no block, as a source gives them. */
export function* breathing<Result>(steps: Iterator<unknown, Result>): Generator<Block, Result> {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
    yield EMPTY_BLOCK;
  }
}

/** A source that is written as a generator. */
export class IteratorSource extends Source {
  constructor(private readonly blocks: Iterator<Block>) {
    super();
  }

  protected generate(): Block | undefined {
    return this.blocks.next().value;
  }

  override close(): void {
    this.blocks.return?.();
  }
}

/** No block, one block, or any number of them. An iterator is advanced only when its last block is done with. */
export type Blocks = Block | Iterator<Block> | undefined;

export abstract class Transform extends Producer {
  private received: Block | undefined;
  private pending: Iterator<Block> | undefined;
  private flushed = false;

  /** The block is never empty, and stays valid until the result is used up. */
  protected abstract transform(block: Block): Blocks;

  /** What is left to give after the last input. */
  protected flush(): Blocks {
    return undefined;
  }

  /** For a constructor: blocks to give before any input is taken. */
  protected startWith(blocks: Iterator<Block>): void {
    this.pending = blocks;
  }

  /** Takes no more input, as a limit that has its rows. */
  protected stopInput(): void {
    this.input.closed = true;
  }

  prepare(): Status {
    const status = this.deliver();
    if (status) return status;
    if (this.pending || this.input.closed) return "Ready";
    this.received ??= this.input.take();
    return this.received || this.input.finished ? "Ready" : "NeedData";
  }

  work(): void {
    if (this.pending) {
      this.produced = this.pending.next().value;
      if (!this.produced) this.pending = undefined;
    } else {
      const { received } = this;
      this.received = undefined;
      this.flushed = !received;
      const blocks = received ? this.transform(received) : this.flush();
      if (blocks && "next" in blocks) this.pending = blocks;
      else this.produced = blocks;
    }
    this.exhausted = this.flushed && !this.pending;
  }
}

/** The last processor of a lane. Its result is plain data, which later stages get through `Setup.get`. */
export abstract class Terminal<Result> extends Processor {
  result: Result | undefined;
  protected done = false;
}

export abstract class Sink<Result> extends Terminal<Result> {
  private received: Block | undefined;

  /** The block is never empty. Copy what must outlive this call. */
  protected abstract consume(block: Block): void;
  protected abstract finish(): Result;

  prepare(): Status {
    if (this.done) return "Finished";
    if (!this.input.closed) this.received ??= this.input.take();
    return this.received || this.input.finished || this.input.closed ? "Ready" : "NeedData";
  }

  work(): void {
    const { received } = this;
    this.received = undefined;
    if (received) {
      this.consume(received);
    } else {
      this.result = this.finish();
      this.done = true;
    }
  }
}

/** A lane with no blocks, such as filling a hash table: a generator that yields to let the executor breathe. */
export class Task<Result> extends Terminal<Result> {
  constructor(private readonly steps: Iterator<unknown, Result>) {
    super();
  }

  prepare(): Status {
    return this.done ? "Finished" : "Ready";
  }

  work(): void {
    const step = this.steps.next();
    if (!step.done) return;
    this.result = step.value;
    this.done = true;
  }
}

/** How any thread makes a processor from plain data. `name` is what EXPLAIN PIPELINE shows, and must be unique. */
export type ProcessorKind<Config, Made extends Processor = Processor> = Readonly<{
  name: string;
  create(config: Config, context: LaneContext): Made;
}>;

const kinds = new Map<string, ProcessorKind<unknown>>();

/** Call it at the top level of a module that `build.ts` imports, so that workers know the kind too. */
export function defineProcessor<Config, Made extends Processor>(
  name: string,
  create: (config: Config, context: LaneContext) => Made,
): ProcessorKind<Config, Made> {
  invariant(!kinds.has(name), `Processor ${name} is defined twice`);
  const kind = { name, create };
  kinds.set(name, kind);
  return kind;
}

export const processorKind = (name: string): ProcessorKind<unknown> => present(kinds.get(name), `processor ${name}`);
