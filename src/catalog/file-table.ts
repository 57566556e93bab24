import { fail } from "../common/errors.js";
import { conventionsOf, type Settings } from "../common/settings.js";
import { cast, constant, reference } from "../expressions/build.js";
import type { Column, Expression } from "../expressions/expression.js";
import { absenceOf, type InputFile, isAbsence, withoutAbsence } from "../formats/input/format.js";
import { takesNullAsDefault } from "../formats/input/text/decoder.js";
import { isNested, type NamedType, typeName } from "../types/data-type.js";
import { defaultValue } from "../types/value.js";
import type { FileScan, FileToRead } from "./file-reader.js";
import { rowStatistics, type ScanPlan, type ScanRequest, type Table, type TableStatistics } from "./table.js";

const sum = (numbers: readonly number[]): number => numbers.reduce((a, b) => a + b, 0);

/** The rows of some files. What a file lacks is filled in, and what it has under another type is cast. */
export class FileTable implements Table {
  readonly name = "file";

  constructor(
    readonly columns: readonly NamedType[],
    readonly files: readonly InputFile[],
  ) {}

  statistics(): TableStatistics {
    const { files } = this;
    return rowStatistics(
      sum(files.map(({ rows }) => rows)),
      files.every(({ exact }) => exact),
    );
  }

  scan({ columns, settings }: ScanRequest): ScanPlan<FileScan> {
    const files = this.files.map((file) => this.planFile(file, columns, settings));
    return {
      step: "ReadFromFile",
      processor: "File",
      rows: this.statistics().rows,
      bytes: sum(this.files.map(({ bytes }) => bytes)),
      runs: [sum(files.map(({ plan }) => plan.pieces))],
      descriptor: { kind: "file", files },
    };
  }

  private planFile(file: InputFile, wanted: readonly Column[], settings: Settings): FileToRead {
    const own = new Map(file.columns.map(({ name, type }) => [name, type]));
    const decoded: Column[] = [];
    const computed = wanted.map((column): Expression => {
      const ownType = own.get(withoutAbsence(column.name));
      if (!ownType) return this.filler(column, file, settings);
      const source = isAbsence(column.name) ? column : { ...column, type: ownType };
      decoded.push(source);
      return cast(reference(source), column.type, conventionsOf(settings));
    });
    const isDirect = computed.every(({ kind }) => kind === "column");
    return { plan: file.plan(decoded.map(({ name }) => name)), decoded, computed: isDirect ? undefined : computed };
  }

  private filler({ name, type }: Column, file: InputFile, settings: Settings): Expression {
    if (isAbsence(name)) return constant(type, 1);
    const hasDefault = this.columns.some((column) => column.name === absenceOf(name));
    if (type.nullable || hasDefault || isNested(type) || takesNullAsDefault(settings))
      return constant(type, defaultValue(type));
    return fail("THERE_IS_NO_COLUMN", `${file.source.name} has no column ${name}, and ${typeName(type)} needs a value`);
  }
}
