import type { EagerBlock, LazyBlock, TableReader } from "../../catalog/reader.js";
import type { ReaderDescriptor, ScanPlan } from "../../catalog/table.js";
import type { Address } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { type Block, blockBytes, changeVector, sliceBlock } from "../../columns/vector.js";
import { type Settings, threadLimit } from "../../common/settings.js";
import { counted, formatBytes } from "../../common/units.js";
import { isBlocking } from "../../expressions/binding.js";
import type { Column, Expression } from "../../expressions/expression.js";
import { type MaskTest, RowFilter } from "../../expressions/filter.js";
import { composeSelections } from "../../kernels/vectors.js";
import { outputColumns } from "../../planner/columns.js";
import type { ScanStep } from "../../planner/plan.js";
import { type Inbox, openFeed } from "../feed.js";
import type { Deferred, Setup } from "../graph.js";
import { lookedUp } from "../join/key-lookup.js";
import { openPieceCursor, type PieceCursor, pieceTaker } from "../piece-cursor.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { defineProcessor, EMPTY_BLOCK, type LaneContext, Source, type Status } from "../processor.js";
import { QueueReader } from "../queue.js";
import { openReader } from "../readers.js";
import { openPruner, type Pruner, type ScanHint } from "../scan-hints.js";

type ScanConfig = Readonly<{
  descriptor: ReaderDescriptor;
  cursor: PieceCursor;
  inbox: Inbox | undefined;
  columns: readonly Column[];
  filters: readonly Expression[];
  /** Positions in `columns`, as is the `column` of a hint. */
  output: readonly number[];
  hints: readonly Readonly<{ hint: ScanHint; column: number }>[];
  /** Whether it must keep to `max_block_size` where its table gives more. */
  cutsBlocks: boolean;
  totals: Readonly<{ rows: number; granules: number }>;
}>;

type Survivors = Readonly<{ rows: number; selection: Address }>;

function asLazy(block: EagerBlock): LazyBlock {
  const { rows, columns, granules = 0 } = block;
  return {
    rows,
    granules,
    bytesLoaded: blockBytes(block),
    proven: [],
    bounds: () => undefined,
    load: (i) => columns[i],
    loadRows: (i, _, selection) =>
      selection && columns[i].encoding !== "constant" ? changeVector(columns[i], { selection }) : columns[i],
  };
}

/** Reads any table: first the columns that the filters and hints need, and the others only if a row survives. */
class ScanSource extends Source {
  private readonly reader: TableReader;
  private readonly filter: RowFilter;
  private readonly pruners: readonly Readonly<{ pruner: Pruner; column: number }>[];
  private readonly region: Region;
  private readonly inbox: QueueReader | undefined;
  private arrived: Block | "empty" | "ended" = "empty";
  private rest: Block | undefined;
  override readonly details = { rowsRead: 0, rowsRemovedByFilter: 0, rowsRemovedByHints: 0, rowsSkippedByHints: 0 };

  constructor(
    private readonly config: ScanConfig,
    private readonly context: LaneContext,
  ) {
    super();
    const { descriptor, cursor, columns, filters, hints, totals } = config;
    const ids = columns.map(({ id }) => id);
    this.region = context.openRegion();
    this.filter = new RowFilter(filters, ids, context);
    this.pruners = hints.map(({ hint, column }) => ({ pruner: openPruner(hint, context), column }));
    this.inbox = config.inbox && new QueueReader(config.inbox.queue, config.inbox.types);
    const received = (): Block | undefined => this.takeArrived();
    this.reader = openReader(descriptor, { columns, received, nextPiece: pieceTaker(cursor), ...context });
    if (context.lane > 0) return;
    context.count("rowsToRead", totals.rows);
    context.count("granulesTotal", totals.granules);
  }

  override prepare(): Status {
    const status = super.prepare();
    if (status !== "Ready" || !this.inbox) return status;
    if (this.arrived === "empty") this.arrived = this.inbox.take();
    return this.arrived === "empty" ? "Async" : "Ready";
  }

  private takeArrived(): Block | undefined {
    const { arrived } = this;
    if (arrived === "ended") return undefined;
    this.arrived = "empty";
    return arrived === "empty" ? EMPTY_BLOCK : arrived;
  }

  protected generate(): Block | undefined {
    const block = this.rest ?? this.readBlock();
    const most = this.context.settings.max_block_size;
    const isCut = block && block.rows > most && this.config.cutsBlocks;
    this.rest = isCut ? sliceBlock(block, most, block.rows - most) : undefined;
    return isCut ? sliceBlock(block, 0, most) : block;
  }

  private readBlock(): Block | undefined {
    const read = this.reader.read();
    if (!read) return undefined;
    const block = "load" in read ? read : asLazy(read);
    if (block.rows === 0) return EMPTY_BLOCK;
    if (this.isExcluded(block)) {
      this.details.rowsSkippedByHints += block.rows;
      return EMPTY_BLOCK;
    }
    this.region.reset();
    const result = this.columnsOf(block, this.survivorsOf(block));
    this.details.rowsRead += block.rows;
    this.context.count("rowsRead", block.rows);
    this.context.count("bytesRead", block.bytesLoaded);
    this.context.count("granulesRead", block.granules);
    return result;
  }

  private isExcluded(block: LazyBlock): boolean {
    return this.pruners.some(({ pruner, column }) => {
      const bounds = block.bounds(column);
      return bounds !== undefined && pruner.excludes(bounds);
    });
  }

  private survivorsOf(block: LazyBlock): Survivors {
    const { region, details } = this;
    const onlyCounts = this.config.output.length === 0 && this.pruners.length === 0;
    let waiting = this.pruners;
    let pruned = 0;
    const prune: MaskTest = (mask, rows) => {
      waiting = waiting.filter(({ pruner, column }) => {
        const kept = pruner.narrow?.(() => block.load(column), mask, block.rows, rows - pruned, region);
        if (kept !== undefined) pruned = rows - kept;
        return kept === undefined;
      });
      return rows - pruned;
    };
    let left: Survivors = this.filter.select(block, onlyCounts, prune);
    details.rowsRemovedByFilter += (block.live ?? block).rows - pruned - left.rows;
    details.rowsRemovedByHints += pruned;
    for (const { pruner, column } of waiting) {
      if (left.rows === 0) break;
      const kept = pruner.select(block.loadRows(column, left.rows, left.selection), left.rows, region);
      if (!kept || kept.rows === left.rows) continue;
      details.rowsRemovedByHints += left.rows - kept.rows;
      const selection = left.selection
        ? composeSelections(left.selection, kept.selection, kept.rows, region)
        : kept.selection;
      left = { rows: kept.rows, selection };
    }
    return left;
  }

  private columnsOf(block: LazyBlock, { rows, selection }: Survivors): Block {
    if (rows === 0) return EMPTY_BLOCK;
    return { rows, columns: this.config.output.map((position) => block.loadRows(position, rows, selection)) };
  }

  override close(): void {
    this.inbox?.close();
    this.reader.close?.();
  }
}

const scanSource = defineProcessor("Scan", (config: ScanConfig, context) => new ScanSource(config, context));

type Lanes = Readonly<{ lanes: number; reason: string }>;

/** A lane must earn both its share of rows and its share of bytes. The first limit that is tightest gives the reason. */
function chooseLanes(plan: ScanPlan, { limit, filters }: ScanStep, settings: Settings): Lanes {
  const { merge_tree_min_rows_for_concurrent_read: minRows, merge_tree_min_bytes_for_concurrent_read: minBytes } =
    settings;
  const share = (amount: number, least: number): number => (least > 0 ? Math.ceil(amount / least) : Infinity);
  const pieces = plan.runs.reduce((sum, length) => sum + length, 0);
  const limits: [number, () => string][] = [
    [threadLimit(settings), () => `max_threads allows ${counted(threadLimit(settings), "lane")}`],
    [plan.laneLimit?.lanes ?? Infinity, () => plan.laneLimit?.reason ?? ""],
    [
      share(plan.rows, minRows),
      () => `${counted(plan.rows, "row")} to read, and merge_tree_min_rows_for_concurrent_read is ${minRows}`,
    ],
    [
      share(Math.max(plan.bytes, plan.rows), minBytes),
      () => `${formatBytes(plan.bytes)} to read, and merge_tree_min_bytes_for_concurrent_read is ${minBytes}`,
    ],
    [limit !== undefined && filters.length === 0 ? share(limit, minRows) : Infinity, () => "LIMIT needs few rows"],
    [pieces, () => `the data to read is in ${counted(pieces, "piece")}`],
  ];
  const [lanes, explain] = limits.reduce((tightest, next) => (next[0] < tightest[0] ? next : tightest));
  return { lanes: Math.max(1, lanes), reason: explain() };
}

export function buildScan(step: ScanStep, builder: PipelineBuilder): Pipe {
  const { table, columns, filters, limit, path, threshold, runtimeFilters = [] } = step;
  const { settings } = builder;
  const taker = builder.nearest(["aggregate", "sort", "topN", "limit"]);
  const readsAll = limit === undefined && taker !== "limit";
  const plan = table.scan({ columns, filters, limit, readsAll, path, settings });
  const positionOf = (id: number): number => columns.findIndex((column) => column.id === id);
  const offers = [...(threshold ? [threshold] : []), ...runtimeFilters].flatMap(({ id, column }) => {
    const offer = builder.find<Deferred<ScanHint | undefined>>(id);
    return offer ? [{ offer, column: positionOf(column) }] : [];
  });
  const produced = outputColumns(step);
  const rows = filters.length === 0 && limit !== undefined ? Math.min(limit, plan.rows) : plan.rows;
  const search = lookedUp(step, plan, builder);
  const configure = (setup: Setup, found = search && setup.get(search), read = found?.read ?? plan): ScanConfig => ({
    descriptor: read.descriptor,
    cursor: openPieceCursor(read.runs, setup.region),
    inbox: read.feed && openFeed(read.feed, setup),
    columns,
    filters: found?.filters ?? filters,
    output: produced.map(({ id }) => positionOf(id)),
    hints: offers.flatMap(({ offer, column }) => {
      const hint = setup.get(offer);
      return hint ? [{ hint, column }] : [];
    }),
    cutsBlocks: taker !== "aggregate" && taker !== "sort",
    totals: { rows: Math.min(rows, read.rows), granules: read.granules?.total ?? 0 },
  });
  const { lanes, reason } = chooseLanes(plan, step, settings);
  return builder.source(scanSource, configure, produced, {
    name: plan.processor,
    lanes,
    laneReason: reason,
    read: plan,
    rows: search ? ({ get }) => get(search).read.rows : rows,
    needs: [...offers.map(({ offer }) => offer), ...(search ? [search] : [])],
    blocking: filters.some(isBlocking),
  });
}
