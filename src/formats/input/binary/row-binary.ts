/** ClickHouse's RowBinary format, read by one kernel that is generated for the columns' types. */
import { arena, NONE } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { type Block, makeVector, type Vector } from "../../../columns/vector.js";
import type { KernelBuilder } from "../../../kernels/builder.js";
import { runKernel } from "../../../kernels/kernel.js";
import type { I32 } from "../../../kernels/numbers.js";
import { storeScalar, zeroScalar } from "../../../kernels/sql-value.js";
import { Text } from "../../../kernels/text.js";
import { typeKey } from "../../../kernels/vector-reader.js";
import { type DataType, fixedBytesOf } from "../../../types/data-type.js";
import { layoutOf } from "../../../types/layout.js";
import { readVarint } from "../../binary/buffers.js";
import { wireForm } from "../../binary/clickhouse.js";
import { expect, placingDamage } from "../../binary/damage.js";
import { emitLoadFixed } from "../../binary/fixed.js";
import { type DecoderContext, type FileDecoder, type FilePlan, neverAbsent } from "../format.js";
import { SourceReader } from "../source.js";
import { Truncated, Window } from "./window.js";

/** `places` gives each wanted column's place in a row, or -1 for an `absenceOf`. */
export type RowBinaryPlan = FilePlan &
  Readonly<{ first: number; types: readonly DataType[]; places: readonly number[] }>;

const MOST_ROWS = 16_384;
/** What the kernel leaves in its report. */
const [NEXT, IS_INVALID] = [0, 1];

/** The items of lists take a byte each at least, so there are at most `mostItems` of them. */
function emptyVector(type: DataType, capacity: number, mostItems: number, region: Region): Vector {
  const layout = layoutOf(type);
  const inner = layout.kind === "list" ? mostItems : capacity;
  return makeVector(type, region.allocateRows(capacity, layout.width), {
    nulls: type.nullable ? region.allocateRows(capacity, 1) : NONE,
    children: "children" in layout ? layout.children.map((child) => emptyVector(child, inner, mostItems, region)) : [],
  });
}

const withDescendants = (vector: Vector): Vector[] => [vector, ...vector.children.flatMap(withDescendants)];

type Arguments = Record<"start" | "end" | "mostRows" | "report", I32> & Record<"data" | "nulls", I32[]>;

/** Fills the vectors with the rows that are whole, and gives their number. */
function emitRows(fn: KernelBuilder, args: Arguments, columns: readonly Vector[]): I32 {
  const all = columns.flatMap(withDescendants);
  const [at, rows] = [fn.variable(args.start), fn.variable(fn.i32(0))];
  const itemCounts = all.map(() => fn.variable(fn.i32(0)));
  const report = args.report.pointer("i32");
  const stopIf = (condition: I32): void => fn.when(condition, () => fn.return(rows.get()));
  const take = (bytes: I32): I32 => {
    const start = at.get();
    stopIf(bytes.gtU(args.end.sub(start)));
    at.set(start.add(bytes));
    return start;
  };
  const length = (): I32 => {
    const value = readVarint(at);
    stopIf(at.get().gtU(args.end));
    return value.minU(0xffffffff).toI32();
  };
  const slotOf = (vector: Vector, row: I32): I32 => args.data[all.indexOf(vector)].add(row.mul(vector.width));

  const fillIn = (vector: Vector, row: I32): void => {
    if (vector.nulls) args.nulls[all.indexOf(vector)].add(row).store("u8", 1);
    storeScalar(vector.type, slotOf(vector, row), zeroScalar(fn, vector.type));
    if (vector.type.kind !== "Tuple") return;
    slotOf(vector, row).store("i32", row);
    for (const field of vector.children) fillIn(field, row);
  };

  const readPresent = (vector: Vector, row: I32): void => {
    const { type, children } = vector;
    const { kind } = layoutOf(type);
    const slot = slotOf(vector, row);
    if (kind === "struct") {
      slot.store("i32", row);
      for (const field of children) read(field, row);
    } else if (kind === "list") {
      const counter = itemCounts[all.indexOf(vector)];
      const items = new Text(counter.get(), length());
      stopIf(items.length.gtU(args.end.sub(args.start).sub(items.address)));
      slot.store("i64", items.pack());
      counter.set(items.end);
      fn.forRange(items.address, items.end, (item) => read(children[0], item));
    } else if (kind === "string") {
      const bytes = fixedBytesOf(type) ? fn.i32(fixedBytesOf(type)) : length();
      slot.store("i64", new Text(take(bytes), bytes).pack());
    } else {
      const { value, ok } = emitLoadFixed(take(fn.i32(wireForm(type).bytes)), wireForm(type), type);
      fn.when(ok.not(), () => report.set(IS_INVALID, 1));
      stopIf(ok.not());
      storeScalar(type, slot, value);
    }
  };

  const read = (vector: Vector, row: I32): void => {
    const isNull = vector.nulls ? take(fn.i32(1)).load("u8") : fn.i32(0);
    if (vector.nulls) args.nulls[all.indexOf(vector)].add(row).store("u8", 0);
    fn.when(
      isNull,
      () => fillIn(vector, row),
      () => readPresent(vector, row),
    );
  };

  report.set(IS_INVALID, 0);
  fn.while(
    () => rows.get().ltU(args.mostRows).and(at.get().ltU(args.end)),
    () => {
      for (const column of columns) read(column, rows.get());
      report.set(NEXT, at.get());
      rows.set(rows.get().add(1));
    },
  );
  return rows.get();
}

export class RowBinaryDecoder implements FileDecoder {
  private readonly reader: SourceReader;

  constructor(
    private readonly plan: RowBinaryPlan,
    private readonly context: DecoderContext,
  ) {
    this.reader = new SourceReader(plan.source);
  }

  *decode(): Iterable<Block> {
    const { plan, context } = this;
    const [window, region] = [new Window(this.reader, context.openRegion(), plan.first), context.openRegion()];
    for (let done = 0; !window.isAtEnd; ) {
      const place = (): string => `${plan.source.name}, row ${done + 1}`;
      const { rows, columns } = placingDamage(place, () => window.whole(() => this.readRows(window, region)));
      done += rows;
      yield { rows, columns: plan.places.map((place) => columns[place] ?? neverAbsent(region)) };
    }
  }

  private readRows(window: Window, region: Region): Block {
    const { types } = this.plan;
    const { at: start, end } = window;
    const mostRows = Math.min(MOST_ROWS, this.context.settings.max_block_size, end - start);
    window.need(1);
    region.reset();
    const columns = types.map((type) => emptyVector(type, mostRows, end - start, region));
    const all = columns.flatMap(withDescendants);
    const report = region.allocate(8);
    const rows = runKernel({
      key: `row-binary ${types.map(typeKey)}`,
      args: { start, end, mostRows, report, data: all.map(({ data }) => data), nulls: all.map(({ nulls }) => nulls) },
      emit: (fn, args) => emitRows(fn, args, columns),
    });
    expect(rows > 0 || !arena.u32[(report >>> 2) + IS_INVALID], "a value is outside the range of its type");
    if (rows === 0) throw new Truncated();
    window.at = arena.u32[(report >>> 2) + NEXT];
    expect(window.at > start, "its columns take no bytes");
    return { rows, columns };
  }

  close(): void {
    this.reader.close();
  }
}
