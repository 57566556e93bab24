import type { Region } from "../../columns/region.js";
import { blockOf, rowsOf, valueReader } from "../../columns/values.js";
import type { Block } from "../../columns/vector.js";
import { conventionsOf } from "../../common/settings.js";
import { Evaluator } from "../../expressions/evaluator.js";
import type { Column, ColumnId, Expression } from "../../expressions/expression.js";
import type { FillStep } from "../../planner/plan.js";
import { compareValues, defaultValue, type Value } from "../../types/value.js";
import { typesOf } from "../collect.js";
import { Axis } from "../fill/axis.js";
import { Grid, type Place } from "../fill/grid.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { defineProcessor, type LaneContext, Transform } from "../processor.js";

type Row = readonly Value[];
type FillConfig = Pick<FillStep, "keys" | "interpolate"> & Readonly<{ columns: readonly Column[] }>;

/** Rows are made one at a time, so a block is kept small enough for a cancel to be seen soon. */
const MOST_ROWS = 2048;

/** Fills each group by itself: the rows that agree in the keys before the first with WITH FILL. */
class FillingTransform extends Transform {
  private readonly axes: readonly Axis[];
  private readonly filled: readonly number[];
  private readonly grouped: readonly number[];
  private readonly interpolations: readonly Readonly<{ position: number; from(row: Row): Value }>[];
  private readonly defaults: Row;
  private readonly region: Region;
  private grid: Grid | undefined;
  private group: Row | undefined;
  private previous: Row;

  constructor(
    private readonly config: FillConfig,
    private readonly context: LaneContext,
  ) {
    super();
    const { keys, columns, interpolate } = config;
    const filled = keys.filter(({ fill }) => fill);
    this.filled = filled.map(({ column }) => this.positionOf(column));
    this.grouped = keys.slice(0, keys.indexOf(filled[0])).map(({ column }) => this.positionOf(column));
    this.axes = filled.map((key, i) => new Axis(key, columns[this.filled[i]].type, conventionsOf(context.settings)));
    this.interpolations = interpolate.map(({ column, expression }) => ({
      position: this.positionOf(column),
      from: this.rowFunction(expression),
    }));
    this.defaults = this.previous = columns.map(({ type }) => defaultValue(type));
    this.region = context.openRegion();
  }

  protected transform(block: Block): Generator<Block> {
    return this.inBlocks(this.withGaps(rowsOf(block)));
  }

  protected override flush(): Generator<Block> {
    if (!this.group && this.grouped.length === 0) this.grid = new Grid(this.axes, []);
    return this.inBlocks(this.endGroup());
  }

  private *withGaps(rows: readonly Row[]): Generator<Row> {
    const { axes, filled } = this;
    for (const row of rows) {
      const place = axes.map((axis, i) => axis.pointOf(row[filled[i]]));
      const { group } = this;
      if (!group || this.grouped.some((position) => compareValues(row[position], group[position]) !== 0)) {
        yield* this.endGroup();
        this.group = row;
      }
      if (place[0] !== undefined) {
        this.grid ??= new Grid(axes, place);
        yield* this.added(this.grid.before(place));
        this.grid.pass(place);
      } else if (axes[0].comesLast(row[filled[0]])) {
        yield* this.endGroup();
      }
      this.previous = row;
      yield row;
    }
  }

  private *endGroup(): Generator<Row> {
    if (this.grid) yield* this.added(this.grid.rest());
    this.grid = undefined;
  }

  private *added(places: Iterable<Place>): Generator<Row> {
    for (const place of places) {
      const row = [...this.defaults];
      for (const { position, from } of this.interpolations) row[position] = from(this.previous);
      for (const position of this.grouped) row[position] = this.group?.[position] ?? null;
      for (const [i, position] of this.filled.entries()) row[position] = this.axes[i].valueOf(place[i]);
      this.previous = row;
      yield row;
    }
  }

  private *inBlocks(rows: Iterable<Row>): Generator<Block> {
    const size = Math.min(MOST_ROWS, this.context.settings.max_block_size);
    const batch: Row[] = [];
    const take = (): Block => {
      this.region.reset();
      return blockOf(typesOf(this.config.columns), batch.splice(0), this.region);
    };
    for (const row of rows) if (batch.push(row) === size) yield take();
    yield take();
  }

  private positionOf(column: ColumnId): number {
    return this.config.columns.findIndex(({ id }) => id === column);
  }

  private rowFunction(expression: Expression): (row: Row) => Value {
    if (expression.kind === "constant") return () => expression.value;
    if (expression.kind === "column") {
      const position = this.positionOf(expression.id);
      return (row) => row[position];
    }
    const { columns } = this.config;
    const evaluator = new Evaluator(
      [expression],
      columns.map(({ id }) => id),
      this.context,
    );
    const scratch = this.context.openRegion();
    return (row) => {
      scratch.reset();
      return valueReader(evaluator.evaluate(blockOf(typesOf(columns), [row], scratch))[0])(0);
    };
  }
}

const fillingTransform = defineProcessor(
  "FillingTransform",
  (config: FillConfig, context) => new FillingTransform(config, context),
);

export function buildFill({ inputs, keys, interpolate }: FillStep, builder: PipelineBuilder): Pipe {
  const pipe = builder.build(inputs[0]).resize(1);
  return pipe.add(fillingTransform, { keys, interpolate, columns: pipe.columns }, pipe.columns);
}
