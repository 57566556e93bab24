import type { Region } from "../../../columns/region.js";
import { type Block, skipRows, type Vector } from "../../../columns/vector.js";
import { placingDamage } from "../../binary/damage.js";
import { type DecoderContext, type FileDecoder, neverAbsent } from "../format.js";
import { type ByteRange, SourceReader } from "../source.js";
import { LeafReader, type LeafRegions } from "./column.js";
import { readNested } from "./nested.js";
import type { Leaf, ParquetPlan, RowGroup, SchemaNode } from "./plan.js";

/** Gives the next rows of one column of a row group. */
type ColumnSource = (first: number, rows: number) => Vector;

/** Reads row groups, and of each only the wanted columns. */
export class ParquetDecoder implements FileDecoder {
  private readonly reader: SourceReader;
  private readonly regions: readonly LeafRegions[];
  private readonly blockRegion: Region;
  private readonly groupRegion: Region;

  constructor(
    private readonly plan: ParquetPlan,
    private readonly context: DecoderContext,
  ) {
    const [block, group, scratch] = [0, 1, 2].map(() => context.openRegion());
    this.reader = new SourceReader(plan.source);
    this.regions = plan.columns.map(() => ({
      chunk: context.openRegion(),
      page: context.openRegion(),
      block,
      scratch,
    }));
    [this.blockRegion, this.groupRegion] = [block, group];
  }

  *decode(piece: number): Iterable<Block> {
    const group = this.plan.groups[piece];
    const step = this.context.settings.max_block_size;
    this.groupRegion.reset();
    const sources = this.plan.columns.map((node, i) => this.openColumn(node, group, this.regions[i]));
    for (let first = 0; first < group.rows; first += step) {
      const rows = Math.min(step, group.rows - first);
      this.blockRegion.reset();
      yield { rows, columns: sources.map((source, i) => this.placing(piece, i, () => source(first, rows))) };
    }
  }

  private openColumn(node: SchemaNode | undefined, group: RowGroup, regions: LeafRegions): ColumnSource {
    if (!node) return () => neverAbsent(this.blockRegion);
    const open = (leaf: Leaf): LeafReader => new LeafReader(this.reader, leaf, group.chunks[leaf.index], regions);
    if (!("children" in node)) {
      const reader = open(node);
      return (_, rows) => reader.take(rows);
    }
    let whole: Vector | undefined;
    return (first) => {
      whole ??= readNested(node, group.rows, open, this.groupRegion);
      return skipRows(whole, first);
    };
  }

  private placing(group: number, column: number, read: () => Vector): Vector {
    const { plan, context } = this;
    return placingDamage(
      () => `${plan.source.name}, row group ${group + 1}, column ${context.columns[column].name}`,
      read,
    );
  }

  extents(piece: number): readonly ByteRange[] {
    return Object.values(this.plan.groups[piece].chunks);
  }

  close(): void {
    this.reader.close();
  }
}
