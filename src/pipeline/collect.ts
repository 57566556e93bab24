import type { Owner } from "../columns/allocator.js";
import type { Address } from "../columns/arena.js";
import { Region } from "../columns/region.js";
import type { Block } from "../columns/vector.js";
import { reference } from "../expressions/build.js";
import { type Column, type Expression, sameExpression } from "../expressions/expression.js";
import { ChunkCollector } from "../kernels/row-store.js";
import type { DataType } from "../types/data-type.js";
import type { Pipe, PipelineBuilder } from "./pipe.js";
import { type LaneContext, Sink, type Status } from "./processor.js";
import { hasRoomFor, laneBudget, mustSpill, readBlock, type SpilledBlock, spillInPieces } from "./spill.js";
import { project } from "./steps/expression.js";

/** What sorts, joins and shared subqueries have in common: taking in a whole input, for `kernels/row-store.ts`. */

/** One lane's rows: those that it has spilled, then those in `chunks`. */
export type Collected = Readonly<{
  spilled: readonly SpilledBlock[];
  chunks: readonly Block[];
  rows: number;
  toCome: number;
  region: Address;
  heap: Address;
}>;

export type Collecting = Readonly<{
  /** The positions of the columns that need exact ranges. */
  keys: readonly number[];
  /** The operator's `max_bytes_before_external_…`, or undefined if it cannot spill. */
  threshold: number | undefined;
  /** What more the rows will take if they stay in memory. `placed` is their size in whole columns. */
  toCome?(sizes: Readonly<{ rows: number; placed: number; heap: number }>): number;
}>;

const LARGEST_PIECE_BYTES = 2 ** 21;
const FEWEST_ROWS_TO_PASS_THROUGH = 4096;

export const pieceBytes = (context: LaneContext): number => Math.min(laneBudget(context, 1 / 64), LARGEST_PIECE_BYTES);

export class CollectingSink<Extra = unknown> extends Sink<Collected & Extra> {
  protected readonly spilled: SpilledBlock[] = [];
  private readonly region: Region;
  private readonly heap: Region;
  private collector: ChunkCollector;
  private rows = 0;
  private scratchRegion: Region | undefined;
  private spilling: Iterator<unknown> | undefined;

  constructor(
    private readonly collecting: Collecting,
    protected readonly context: LaneContext,
    /** Goes into the result, as it is at the end. */
    protected readonly extra: Extra,
  ) {
    super();
    [this.region, this.heap] = [context.openLastingRegion(), context.openLastingRegion()];
    this.collector = new ChunkCollector(this.region, this.heap, collecting.keys);
  }

  override prepare(): Status {
    return this.spilling ? "Ready" : super.prepare();
  }

  override work(): void {
    if (!this.spilling) super.work();
    else if (this.spilling.next().done) this.spilling = undefined;
  }

  protected get scratch(): Region {
    this.scratchRegion ??= this.context.openRegion();
    return this.scratchRegion;
  }

  protected consume(block: Block): void {
    this.rows += block.rows;
    if (this.passesThrough() && this.collector.rows === 0 && block.rows >= FEWEST_ROWS_TO_PASS_THROUGH) {
      this.spilling = this.spill([block]);
      return;
    }
    this.collector.add(block);
    if (this.isTooLarge()) this.spilling = this.overflow();
  }

  /** Whether there is nothing to gain by holding rows, as some have been spilled. */
  protected passesThrough(): boolean {
    return this.spilled.length > 0;
  }

  /** Adds the rows to `spilled`. */
  protected *spill(chunks: readonly Block[]): Generator<unknown> {
    for (const chunk of chunks) {
      const pieces = spillInPieces(this.context, chunk, pieceBytes(this.context), this.scratch);
      for (const piece of pieces) yield this.spilled.push(piece);
    }
  }

  protected finish(): Collected & Extra {
    const { spilled, rows, collector, region, heap } = this;
    const toCome = this.toCome();
    return {
      spilled,
      chunks: collector.chunks,
      rows,
      toCome,
      region: region.address,
      heap: heap.address,
      ...this.extra,
    };
  }

  private toCome(): number {
    const { rows, chunks } = this.collector;
    const width = (chunks[0]?.columns ?? []).reduce((sum, { width, nulls }) => sum + width + (nulls ? 1 : 0), 0);
    return this.collecting.toCome?.({ rows, placed: rows * width, heap: this.heap.bytesHeld }) ?? 0;
  }

  private isTooLarge(): boolean {
    const { threshold } = this.collecting;
    if (threshold === undefined) return false;
    const held = this.region.bytesHeld + this.heap.bytesHeld;
    if (this.passesThrough() && held > pieceBytes(this.context)) return true;
    return mustSpill(this.context, { held, toCome: this.toCome() }, threshold);
  }

  private *overflow(): Generator<unknown> {
    yield* this.spill(this.collector.chunks);
    this.region.clear();
    this.heap.clear();
    this.collector = new ChunkCollector(this.region, this.heap, this.collecting.keys);
  }
}

/** Lanes cannot know what other operators are about to take, so this is asked again just before memory is allocated. */
export function staysInMemory(lanes: readonly Collected[], owner: Owner): boolean {
  const toCome = lanes.reduce((sum, lane) => sum + lane.toCome, 0);
  return lanes.every(({ spilled }) => spilled.length === 0) && hasRoomFor(owner, toCome);
}

/** Some collected rows, on disk or in memory. */
export type Piece = SpilledBlock | Block;

export const piecesOf = (lanes: readonly Collected[]): Piece[] =>
  lanes.flatMap(({ spilled, chunks }) => [...spilled, ...chunks]);

/** Each block is valid until the next. */
export function* readPieces(
  pieces: Iterable<Piece>,
  types: readonly DataType[],
  region: Region,
  context: LaneContext,
): Generator<Block> {
  for (const piece of pieces) {
    region.reset();
    yield "columns" in piece ? piece : readBlock(context, piece, types, region);
  }
}

/** Frees the chunks. Once they are placed, what their strings point to must stay; once they are spilled, it need not. */
export function dropChunks(lanes: readonly Collected[], areSpilled = false): void {
  for (const { region, heap } of lanes) {
    Region.at(region).clear();
    if (areSpilled) Region.at(heap).clear();
  }
}

/** A pipe of `payload`, then those of `keys` that are not among it or that `standsAlone`; and where each key is. */
export function withKeys(
  pipe: Pipe,
  payload: readonly Column[],
  keys: readonly Expression[],
  standsAlone: (key: Expression) => boolean = () => false,
): { pipe: Pipe; positions: number[] } {
  const expressions: Expression[] = payload.map((column) => reference(column));
  const positions = keys.map((key) => {
    const known = standsAlone(key) ? -1 : expressions.findIndex((other) => sameExpression(other, key));
    return known >= 0 ? known : expressions.push(key) - 1;
  });
  const columns = expressions.map(({ type }, i) => payload[i] ?? { id: -1 - i, name: "key", type });
  return { pipe: project(pipe, expressions, columns), positions };
}

export const typesOf = (columns: readonly Readonly<{ type: DataType }>[]): DataType[] =>
  columns.map(({ type }) => type);

const ROWS_THAT_EARN_A_LANE = 100_000;

/** The lanes for work on all the rows of `pipe`, of which `rows` are expected. */
export function lanesFor(rows: number | undefined, pipe: Pipe, { threads }: PipelineBuilder): number {
  return Math.min(threads, Math.max(pipe.lanes, Math.ceil((rows ?? 0) / ROWS_THAT_EARN_A_LANE)));
}
