import { type Address, arena, NONE } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { textAt, vectorOf } from "../../../columns/values.js";
import { makeVector, type Vector } from "../../../columns/vector.js";
import { runKernel } from "../../../kernels/kernel.js";
import type { I32 } from "../../../kernels/numbers.js";
import { emitParse } from "../../../kernels/parse-value.js";
import { type Scalar, storeScalar, zeroScalar } from "../../../kernels/sql-value.js";
import { padText, Text } from "../../../kernels/text.js";
import { typeKey } from "../../../kernels/vector-reader.js";
import { type DataType, fixedBytesOf, isJson, isNested, types } from "../../../types/data-type.js";
import { layoutOf } from "../../../types/layout.js";
import type { ParseOptions } from "../../../types/parse-value.js";
import { defaultValue, type Value } from "../../../types/value.js";
import type { Cell, FieldAccess, Tokenizer } from "./syntax.js";

/** Why a field is no value of its column. */
export const [UNPARSABLE, BROKEN, NULL_REFUSED] = [1, 2, 3];

export type FieldRules = Readonly<{
  type: DataType;
  options: ParseOptions;
  /** Where the type has no NULL, its default stands in. */
  nullAsDefault: boolean;
  /** "default": the column has one, which takes the place of an absent value later. "absence": read only whether it is. */
  role: "value" | "default" | "absence";
}>;

export type Refusal = Readonly<{ row: number; reason: number; at: Address; text: string }>;

const { u8, u32 } = arena;
const SHOWN_BYTES = 100;
/** What a kernel leaves in its report. */
const [REASON, RAW_ADDRESS, RAW_LENGTH, ANY_NULL, REPORT_WORDS] = [0, 1, 2, 3, 4];

/** Reads one field of row after row into a vector. */
export class ColumnReader {
  private data: Address = NONE;
  private nulls: Address = NONE;
  private report: Address = NONE;
  private nested: Value[] = [];
  private readonly type: DataType;
  /** A nested value or a document is first read as its text. */
  private readonly isReadAsText: boolean;
  private readonly stored: DataType;
  private readonly width: number;
  private key: string | undefined;

  constructor(
    private readonly tokenizer: Tokenizer,
    private readonly field: number,
    private readonly rules: FieldRules,
    private readonly region: Region,
  ) {
    this.type = rules.role === "absence" ? types.Bool : rules.type;
    this.isReadAsText = isNested(this.type) || isJson(this.type);
    this.stored = this.isReadAsText ? types.String : this.type;
    this.width = layoutOf(this.stored).width;
  }

  /** Starts a vector in the region, which has been reset. */
  begin(capacity: number): void {
    this.data = this.region.allocateRows(capacity, this.width);
    this.nulls = this.region.allocateRows(capacity, 1);
    this.report = this.region.allocate(4 * REPORT_WORDS);
    u32[(this.report >>> 2) + ANY_NULL] = 0;
    this.nested = [];
  }

  /** Reads the rows that were split last, after the `filled` that the vector has. */
  append(filled: number, rows: number): Refusal | undefined {
    const { type, options, nullAsDefault, role } = this.rules;
    const access = this.tokenizer.field(this.field);
    const [data, nulls] = [this.data + filled * this.width, this.nulls + filled];
    this.key ??= `read-field ${typeKey(type)} ${access.key} ${Object.values(options)} ${nullAsDefault} ${role}`;
    const row = runKernel({
      key: this.key,
      args: { rows, data, nulls, report: this.report, region: this.region.address, field: access.args },
      emit: (_, args) => this.emitRows(access, args),
    });
    if (row === rows) return this.isReadAsText ? this.parseNested(data, nulls, rows) : undefined;
    const [reason, at, length] = u32.subarray(this.report >>> 2);
    return { row, reason, at, text: textAt(at, Math.min(length, SHOWN_BYTES)) };
  }

  finish(): Vector {
    const { type } = this;
    if (this.isReadAsText) return vectorOf(type, this.nested, this.region);
    const hasNulls = type.nullable && u32[(this.report >>> 2) + ANY_NULL] !== 0;
    return makeVector(type, this.data, { nulls: hasNulls ? this.nulls : NONE });
  }

  private parseNested(data: Address, nulls: Address, rows: number): Refusal | undefined {
    const { type, options } = this.rules;
    for (let row = 0, word = data >>> 2; row < rows; row++, word += 2) {
      const text = textAt(u32[word], u32[word + 1]);
      const value = u8[nulls + row] ? defaultValue(type) : this.tokenizer.parseNested(text, type, options);
      if (value === undefined)
        return { row, reason: UNPARSABLE, at: this.tokenizer.rowStart(row), text: text.slice(0, SHOWN_BYTES) };
      this.nested.push(value);
    }
    return undefined;
  }

  /** Whether NULL, or nothing, stands where the column cannot take it. Nothing is an empty string, array or map. */
  private emitRefusesNull({ isNull, isAbsent }: Cell): I32 {
    const { type, nullAsDefault, role } = this.rules;
    if (type.nullable || nullAsDefault || isNested(type)) return isNull.fn.i32(0);
    return type.kind === "String" || role === "default" ? isNull : isNull.or(isAbsent);
  }

  private emitRows(
    access: FieldAccess,
    args: Record<"rows" | "data" | "nulls" | "report" | "region", I32> & { field: I32[] },
  ): I32 {
    const { fn } = args.rows;
    const { stored, rules } = this;
    const anyNull = fn.variable(args.report.load("i32", 4 * ANY_NULL));
    fn.forEachRow(args.rows, (row) => {
      const raw = access.raw(args.field, row);
      const refuseIf = (condition: I32, reason: number): void =>
        fn.when(condition, () => {
          args.report.store("i32", reason, 4 * REASON);
          args.report.store("i32", raw.address, 4 * RAW_ADDRESS);
          args.report.store("i32", raw.length, 4 * RAW_LENGTH);
          fn.return(row);
        });
      const store = (value: Scalar): void => storeScalar(stored, args.data.add(row.mul(this.width)), value);
      const cell = access.decode(args.field, raw, rules.type, args.region);
      if (rules.role === "absence") {
        args.data
          .add(row)
          .store("u8", cell.isAbsent.or(cell.isNull.and(Number(rules.nullAsDefault && !rules.type.nullable))));
        return;
      }
      const isNull = cell.isNull.or(cell.isAbsent);
      refuseIf(cell.isBroken, BROKEN);
      refuseIf(this.emitRefusesNull(cell), NULL_REFUSED);
      args.nulls.add(row).store("u8", isNull);
      anyNull.set(anyNull.get().or(isNull));
      if (layoutOf(stored).kind === "string") {
        const text = new Text(cell.text.address, isNull.select(fn.i32(0), cell.text.length));
        const fixed = fixedBytesOf(stored);
        if (fixed) refuseIf(text.length.gtU(fixed), UNPARSABLE);
        store(fixed ? padText(text, fixed, (bytes) => fn.allocate(args.region, bytes)) : text);
        return;
      }
      const parse = (): void => {
        const { value, ok } = emitParse(cell.text, stored, rules.options);
        refuseIf(ok.not(), UNPARSABLE);
        store(value);
      };
      fn.when(isNull, () => store(zeroScalar(fn, stored)), parse);
    });
    args.report.store("i32", anyNull.get(), 4 * ANY_NULL);
    return args.rows;
  }
}
