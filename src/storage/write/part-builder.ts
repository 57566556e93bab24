import type { Owner } from "../../columns/allocator.js";
import { type Address } from "../../columns/arena.js";
import { Region } from "../../columns/region.js";
import { valueReader } from "../../columns/values.js";
import { type Block, changeVector, type Vector } from "../../columns/vector.js";
import { Evaluator } from "../../expressions/evaluator.js";
import type { Column, Expression } from "../../expressions/expression.js";
import { ColumnBuilder } from "../../kernels/column-builder.js";
import { runKernel } from "../../kernels/kernel.js";
import { sortInSteps } from "../../kernels/sort/sort.js";
import { toJson } from "../json.js";
import type { PartLocation } from "../part.js";
import type { PrimaryIndex } from "../part-format.js";
import { writeColumn } from "./column-writer.js";
import { type PartDestination, PartOutput } from "./part-output.js";
import { StringBuffer } from "./string-buffer.js";

/** One element of a sort key. NULLs come last in either direction. */
export type KeyDefinition = Readonly<{ text: string; expression: Expression; descending: boolean }>;

/** The key's expressions refer to the columns by their ids. */
export type PartSchema = Readonly<{
  columns: readonly Column[];
  sortKey: readonly KeyDefinition[];
  granularity: number;
}>;

export type WrittenPart = Readonly<{ location: PartLocation; rows: number }>;

function primaryIndexOf(keys: readonly Vector[], rows: number, granularity: number): PrimaryIndex {
  const length = Math.ceil(rows / granularity) + 1;
  return keys
    .map(valueReader)
    .map((read) => Array.from({ length }, (_, mark) => read(Math.min(mark * granularity, rows - 1))));
}

function isIdentity(selection: Address, rows: number): boolean {
  const misplaced = runKernel({
    key: "has-misplaced-row",
    args: { selection, rows },
    emit: (fn, args) =>
      fn.forEachRow(args.rows, (row) => fn.when(args.selection.pointer("i32").get(row).ne(row), () => fn.return(fn.i32(1)))),
  });
  return misplaced === 0;
}

/** Collects the rows of one part in memory, then sorts, encodes and writes them. Call `release` in any case. */
export class PartBuilder {
  rows = 0;
  private readonly regions: Region[] = [];
  private readonly region: Region;
  /** The table's columns, then the elements of the key that are not among them. */
  private readonly buffers: readonly (ColumnBuilder | StringBuffer)[];
  private readonly keyBuffers: readonly number[];
  private readonly computedKeys: Evaluator | undefined;

  constructor(
    private readonly schema: PartSchema,
    private readonly owner: Owner,
  ) {
    const { columns, sortKey } = schema;
    const computed: Expression[] = [];
    this.keyBuffers = sortKey.map(({ expression }) =>
      expression.kind === "column"
        ? columns.findIndex(({ id }) => id === expression.id)
        : columns.length + computed.push(expression) - 1,
    );
    this.region = this.openRegion();
    this.buffers = [...columns, ...computed].map(({ type }) =>
      type.kind === "String" ? new StringBuffer(type, this.region) : new ColumnBuilder(type, this.region),
    );
    this.computedKeys =
      computed.length > 0
        ? new Evaluator(
            computed,
            columns.map(({ id }) => id),
            this,
          )
        : undefined;
  }

  openRegion(): Region {
    const region = Region.open(this.owner);
    this.regions.push(region);
    return region;
  }

  get bytesHeld(): number {
    return this.region.bytesHeld;
  }

  /** The block has the schema's columns, in any form. */
  append(block: Block): void {
    if (block.rows === 0) return;
    const vectors = [...block.columns, ...(this.computedKeys?.evaluate(block) ?? [])];
    for (const [i, buffer] of this.buffers.entries()) buffer.append(vectors[i], block.rows);
    this.rows += block.rows;
  }

  private *sortedVectors(): Generator<void, Vector[]> {
    const vectors = this.buffers.map((buffer) => buffer.vector());
    const keys = this.schema.sortKey.map(({ descending }, i) => {
      return { vector: vectors[this.keyBuffers[i]], descending, nullsFirst: false };
    });
    if (keys.length === 0) return vectors;
    const selection = yield* sortInSteps(keys, this.rows, this.region);
    if (isIdentity(selection, this.rows)) return vectors;
    return vectors.map((vector) => changeVector(vector, { selection }));
  }

  /** Yields after each column, so that its thread can do other work or stop. There must be at least one row. */
  *write(destination: PartDestination): Generator<void, WrittenPart> {
    const { rows, schema } = this;
    const { granularity } = schema;
    const vectors = yield* this.sortedVectors();
    const [region, scratch] = [this.openRegion(), this.openRegion()];
    const output = new PartOutput(destination, this.region);
    try {
      const columns = [];
      for (const [i, { id }] of schema.columns.entries()) {
        yield;
        region.reset();
        const buffer = this.buffers[i];
        const text = buffer instanceof StringBuffer ? buffer : undefined;
        columns.push(writeColumn(id, vectors[i], text, { rows, granularity, output, region, scratch }));
      }
      const keys = this.keyBuffers.map((i) => vectors[i]);
      const marks = Buffer.from(toJson(primaryIndexOf(keys, rows, granularity)));
      const primaryIndex = output.section((out) => out.bytes(marks));
      const sortKey = schema.sortKey.map(({ text }) => text);
      return { location: output.finish({ rows, granularity, columns, sortKey, primaryIndex }), rows };
    } finally {
      output.close();
    }
  }

  writeAtOnce(destination: PartDestination): WrittenPart {
    const steps = this.write(destination);
    for (;;) {
      const step = steps.next();
      if (step.done) return step.value;
    }
  }

  release(): void {
    for (const region of this.regions.splice(0)) region.release();
  }
}
