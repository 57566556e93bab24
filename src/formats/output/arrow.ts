/** Writes Arrow's stream and file formats: a record batch for each block. */
import * as arrow from "@uwdata/flechette";
import { Builder } from "@uwdata/flechette/src/encode/builder.js";
import { writeFooter } from "@uwdata/flechette/src/encode/footer.js";
import { writeMessage } from "@uwdata/flechette/src/encode/message.js";
import { encodeRecordBatch } from "@uwdata/flechette/src/encode/record-batch.js";
import { encodeSchema } from "@uwdata/flechette/src/encode/schema.js";
import { MemorySink } from "@uwdata/flechette/src/encode/sink.js";
import { bytesAt } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Block, Vector } from "../../columns/vector.js";
import type { Settings } from "../../common/settings.js";
import { enumNames } from "../../kernels/enums.js";
import { type DataType, fixedBytesOf, isJson, isPlainString, scaleOf } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import { asDeclared, encodeOffsets, encodeStrings, joinStrings, packBits, plainCopy } from "../binary/buffers.js";
import { encodeFixed, type FixedForm, ownForm } from "../binary/fixed.js";
import { distinctNames } from "../javascript/rows.js";
import type { FormatWriter, WriterContext } from "./writer.js";

const [SCHEMA, RECORDS] = [1, 3] as const;
const MAGIC = Buffer.from("ARROW1");
const END_OF_STREAM = Buffer.from("ffffffff00000000", "hex");
const DURATION_UNITS = ["Second", "Millisecond", "Microsecond", "Nanosecond"];

type Unit = Parameters<typeof arrow.timestamp>[0];

/** A type with an integer or float layout, as Arrow has it. */
function numberType(type: DataType): { arrowType: arrow.DataType; form: FixedForm } {
  const form = ownForm(type);
  const unit = Math.ceil(scaleOf(type) / 3) as NonNullable<Unit>;
  const ticks = { bytes: 8, signed: true, addedDigits: 3 * unit - scaleOf(type) };
  const asDecimal = (precision: number) => ({
    arrowType: arrow.decimal(precision, scaleOf(type)),
    form: { bytes: 16, signed: true, isDecimal: true },
  });
  switch (type.kind) {
    case "Float":
      return { arrowType: type.bits === 32 ? arrow.float32() : arrow.float64(), form };
    case "Decimal":
      return asDecimal(type.precision);
    case "Date":
    case "Date32":
      return { arrowType: arrow.dateDay(), form: { bytes: 4, signed: true } };
    case "DateTime":
    case "DateTime64":
      return { arrowType: arrow.timestamp(unit, type.timeZone ?? "UTC"), form: ticks };
    case "Time":
    case "Time64":
      return { arrowType: arrow.time(unit), form: { ...ticks, bytes: unit < 2 ? 4 : 8 } };
    case "UUID":
    case "IPv6":
      return { arrowType: arrow.fixedSizeBinary(16), form: { ...form, order: "big" } };
    default: {
      const durationUnit = type.kind === "Interval" ? DURATION_UNITS.indexOf(type.unit) : -1;
      if (durationUnit >= 0) return { arrowType: arrow.duration(durationUnit as Unit), form };
      return form.bytes === 16 ? asDecimal(38) : { arrowType: arrow.int((8 * form.bytes) as 8, form.signed), form };
    }
  }
}

function arrowTypeOf(type: DataType, settings: Settings): arrow.DataType {
  const field = (name: string, of: DataType): arrow.Field => fieldOf(name, of, settings);
  switch (type.kind) {
    case "Nothing":
      return arrow.nullType();
    case "Bool":
      return arrow.bool();
    case "Enum":
      return arrow.utf8();
    case "AggregateFunction":
      return arrow.binary();
    case "String":
      if (type.fixedBytes) return arrow.fixedSizeBinary(type.fixedBytes);
      return isPlainString(type) && settings.output_format_binary_strings ? arrow.binary() : arrow.utf8();
    case "Array":
      return arrow.list(field("item", type.element));
    case "Map":
      return arrow.map(field("key", type.key), field("value", type.value));
    case "Tuple":
      return arrow.struct(type.elements.map((element, i) => field(type.names?.[i] ?? `${i + 1}`, element)));
    default:
      return numberType(type).arrowType;
  }
}

function fieldOf(name: string, type: DataType, settings: Settings): arrow.Field {
  const extension = type.kind === "UUID" ? "arrow.uuid" : isJson(type) ? "arrow.json" : undefined;
  const metadata = extension && new Map([["ARROW:extension:name", extension]]);
  return arrow.field(name, arrowTypeOf(type, settings), type.nullable || type.kind === "Nothing", metadata);
}

type Body = Readonly<{ nodes: { length: number; nullCount: number }[]; buffers: Buffer[] }>;

function countOnes(bytes: Buffer): number {
  let count = 0;
  for (let i = 0; i < bytes.length; i++) count += bytes[i];
  return count;
}

function addField(given: Vector, rows: number, body: Body, region: Region): void {
  const vector = given.type.kind === "Enum" ? enumNames(given, rows, region) : given;
  const { type } = vector;
  if (type.kind === "Nothing") {
    body.nodes.push({ length: rows, nullCount: rows });
    return;
  }
  const { kind } = layoutOf(type);
  const { data, nulls, children } = plainCopy(vector, rows, region);
  const nullCount = nulls ? countOnes(bytesAt(nulls, rows)) : 0;
  const add = (...buffers: Buffer[]): void => void body.buffers.push(...buffers);
  body.nodes.push({ length: rows, nullCount });
  add(nullCount > 0 ? packBits({ data: nulls, width: 1, count: rows }, 1, 1, region) : Buffer.alloc(0));
  if (type.kind === "Bool") add(packBits({ data, width: 1, count: rows }, 1, 0, region));
  else if (fixedBytesOf(type)) add(encodeStrings(vector, rows, "none", region));
  else if (kind === "string") add(encodeOffsets(data, rows, 4, region), joinStrings(data, rows, region));
  else if (kind === "list") add(encodeOffsets(data, rows, 4, region));
  else if (kind !== "struct") {
    const { form } = numberType(type);
    add(bytesAt(encodeFixed(vector, rows, form, region), rows * form.bytes));
  }
  for (const child of children.columns) addField(child, children.rows, body, region);
}

export class ArrowWriter implements FormatWriter {
  private readonly sink = new MemorySink();
  private readonly builder = new Builder(this.sink);
  private readonly schema: arrow.Schema;
  private readonly batches: Parameters<typeof writeFooter>[3] = [];
  private readonly scratch: Region;

  constructor(
    private readonly context: WriterContext,
    private readonly isFile: boolean,
  ) {
    const { columns, settings } = context;
    const names = distinctNames(columns.map(({ name }) => name));
    this.scratch = context.openRegion();
    this.schema = { fields: columns.map(({ type }, i) => fieldOf(names[i], type, settings)) };
    if (isFile) this.builder.addBuffer(MAGIC);
    writeMessage(this.builder, SCHEMA, encodeSchema(this.builder, this.schema), 0);
  }

  /** A copy of what has been written since the last call. */
  private written(): Buffer {
    return Buffer.concat(this.sink.buffers.splice(0));
  }

  *write({ rows, columns }: Block): Iterable<Buffer> {
    const { builder, scratch, context } = this;
    const body: Body = { nodes: [], buffers: [] };
    scratch.reset();
    for (const [i, column] of columns.entries()) {
      addField(asDeclared(column, context.columns[i].type), rows, body, scratch);
      yield this.written();
    }
    let end = 0;
    const regions = body.buffers.map(({ length }) => {
      const offset = end;
      end += Math.ceil(length / 8) * 8;
      return { offset, length };
    });
    const batch = encodeRecordBatch(builder, { nodes: body.nodes, regions, variadic: [] }, null);
    writeMessage(builder, RECORDS, batch, end, this.batches);
    for (const buffer of body.buffers) {
      if (buffer.length > 0) builder.addBuffer(buffer);
      yield this.written();
    }
  }

  finish(): Iterable<Buffer> {
    this.builder.addBuffer(END_OF_STREAM);
    if (this.isFile) writeFooter(this.builder, this.schema, [], this.batches, null);
    return [this.written()];
  }
}
