import { fail } from "../common/errors.js";
import { blockRowsThatFit, conventionsOf, type Settings } from "../common/settings.js";
import { cast, constant, reference } from "../expressions/build.js";
import { type Column, type Constant, columnsOf, type Expression } from "../expressions/expression.js";
import { absenceOf, type Bounds, type InputFile, isAbsence, withoutAbsence } from "../formats/input/format.js";
import { takesNullAsDefault } from "../formats/input/text/decoder.js";
import { type Condition, conditionOf } from "../storage/indexes/condition.js";
import { closed, intersectionOf, setOf } from "../storage/indexes/value-set.js";
import { isNested, type NamedType, sameBareType, typeName } from "../types/data-type.js";
import { compareValues, defaultValue, integerValue, type Value } from "../types/value.js";
import { planCaching } from "./cached-file.js";
import { type FileScan, type FileToRead, pieceCount } from "./file-reader.js";
import type { ColumnStatistics, IndexReport, ScanPlan, ScanRequest, Table, TableStatistics } from "./table.js";

/** `constants` are the columns that its path gives. */
export type TableFile = Readonly<{ file: InputFile; constants: ReadonlyMap<string, Constant> }>;

type BoundsOf = (column: NamedType) => Bounds | undefined;

const sum = (numbers: readonly number[]): number => numbers.reduce((a, b) => a + b, 0);
const groupCount = (files: readonly TableFile[]): number => sum(files.map(({ file }) => file.pieces?.length ?? 1));

/** The usual blocks to one, where nothing is likely to stop the scan. */
const LONG_BLOCKS = 4;

const bytesOf = ({ pieces }: InputFile, selected: readonly number[], columns: readonly Column[]): number =>
  sum(selected.flatMap((piece) => columns.map(({ name }) => pieces?.[piece].bytes(name) ?? 0)));

function mayPass(condition: Condition, boundsOf: BoundsOf): boolean {
  if ("operands" in condition)
    return condition.operands[condition.kind === "and" ? "every" : "some"]((operand) => mayPass(operand, boundsOf));
  const bounds =
    condition.kind === "in" && condition.subject.kind === "column" ? boundsOf(condition.subject) : undefined;
  if (condition.kind !== "in" || !bounds) return true;
  const { min, max, mayHoldValue, mayHoldNull } = bounds;
  const interval = { low: min === undefined ? min : closed(min), high: max === undefined ? max : closed(max) };
  const { intervals, hasNull } = intersectionOf([condition.set, setOf(mayHoldValue ? [interval] : [], mayHoldNull)]);
  return hasNull || intervals.length > 0;
}

/** Bounds say nothing of a column that is cast, and ClickHouse's NaN is in no order. */
function pieceBounds({ columns, pieces }: InputFile, piece: number, settings?: Settings): BoundsOf {
  return ({ name, type }) => {
    const isOwn = columns.some((column) => column.name === name && sameBareType(column.type, type));
    return isOwn && (type.kind !== "Float" || settings?.semantics === "standard")
      ? pieces?.[piece].bounds(name)
      : undefined;
  };
}

function pathBounds({ constants }: TableFile): BoundsOf {
  return ({ name, type }) => {
    const value = type.kind === "Float" ? undefined : constants.get(name)?.value;
    return value === undefined
      ? undefined
      : { min: value, max: value, mayHoldNull: value === null, mayHoldValue: value !== null };
  };
}

/** The rows of some files. What a file lacks is filled in, and what it has under another type is cast. */
export class FileTable implements Table {
  constructor(
    readonly name: string,
    readonly columns: readonly NamedType[],
    readonly hiddenColumns: readonly NamedType[],
    private readonly files: readonly TableFile[],
  ) {}

  statistics(): TableStatistics {
    const { files } = this;
    const known = new Map<string, ColumnStatistics | undefined>();
    const column = (name: string): ColumnStatistics | undefined => {
      if (!known.has(name)) known.set(name, this.columnStatistics(name));
      return known.get(name);
    };
    return { rows: sum(files.map(({ file }) => file.rows)), exact: files.every(({ file }) => file.exact), column };
  }

  private columnStatistics(name: string): ColumnStatistics | undefined {
    const column = this.columns.find((candidate) => candidate.name === name);
    if (!column || !(column.type.kind === "Int" || column.type.kind === "Date32")) return undefined;
    const all = this.files.flatMap(
      ({ file }) => file.pieces?.map((_, piece) => pieceBounds(file, piece)(column)) ?? [undefined],
    );
    const ends = all.flatMap((bounds) => (bounds?.mayHoldValue === false ? [] : [bounds?.min, bounds?.max]));
    if (ends.length === 0 || ends.includes(undefined)) return undefined;
    const sorted = (ends as Value[]).sort(compareValues) as (number | bigint)[];
    const [min, max] = [sorted[0], sorted[sorted.length - 1]].map((end) => integerValue(column.type, end));
    return { min, max, exact: false };
  }

  scan({ columns, filters, readsAll, settings }: ScanRequest): ScanPlan<FileScan> {
    const condition: Condition = { kind: "and", operands: filters.map((filter) => conditionOf(filter)) };
    const byPath = this.files.filter((file) => mayPass(condition, pathBounds(file)));
    const selections = byPath.map(({ file }) => {
      const passes = (piece: number): boolean => mayPass(condition, pieceBounds(file, piece, settings));
      return file.pieces && [...file.pieces.keys()].filter(passes);
    });
    const rowCounts = byPath.map(({ file }, i) =>
      file.pieces ? sum((selections[i] ?? []).map((piece) => file.pieces?.[piece].rows ?? 0)) : file.rows,
    );
    const decodedBytes = sum(byPath.map(({ file }, i) => bytesOf(file, selections[i] ?? [], columns)));
    const mostCached = Math.min(settings.max_cached_file_bytes, settings.max_memory_usage / 4 || Infinity);
    const caches = decodedBytes > 0 && decodedBytes <= mostCached && (readsAll || filters.length > 0);
    const files = byPath.flatMap((file, i) =>
      selections[i]?.length === 0 ? [] : { ...this.planFile(file, columns, caches, settings), selected: selections[i] },
    );
    const cachedRows = Math.min(settings.max_block_size * (readsAll ? LONG_BLOCKS : 1), blockRowsThatFit(settings));
    const parts = { selected: files.length, total: this.files.length };
    const granules = {
      selected: sum(selections.map((selected) => selected?.length ?? 1)),
      total: groupCount(this.files),
    };
    const hasGroups = this.files.some(({ file }) => file.pieces);
    const report = (
      type: IndexReport["type"],
      left: Pick<IndexReport, "parts" | "granules">,
      what: string,
    ): IndexReport => ({
      type,
      keys: [
        ...new Set(
          filters.flatMap((filter) => columns.filter(({ id }) => columnsOf(filter).has(id)).map(({ name }) => name)),
        ),
      ],
      conditions: filters,
      ...left,
      reason: `${what} rule out ${left.granules.total - left.granules.selected} of ${left.granules.total}`,
    });
    const afterPaths = {
      parts: { ...parts, selected: byPath.length },
      granules: { ...granules, selected: groupCount(byPath) },
    };
    const afterBounds = {
      parts: { ...parts, total: byPath.length },
      granules: { ...granules, total: groupCount(byPath) },
    };
    const indexes = [
      ...(this.files.length > 1 ? [report("Partition", afterPaths, "the files' paths")] : []),
      ...(hasGroups ? [report("MinMax", afterBounds, "the statistics of the row groups")] : []),
    ];
    return {
      step: "ReadFromFile",
      processor: "File",
      rows: sum(rowCounts),
      bytes: sum(byPath.map(({ file }, i) => Math.ceil((file.bytes * rowCounts[i]) / Math.max(file.rows, 1)))),
      ...(filters.length > 0 && indexes.length > 0 && { parts, granules, indexes }),
      runs: [sum(files.map(pieceCount))],
      descriptor: { kind: "file", files, cachedRows },
    };
  }

  private planFile(
    { file, constants }: TableFile,
    wanted: readonly Column[],
    caches: boolean,
    settings: Settings,
  ): FileToRead {
    const own = new Map(file.columns.map(({ name, type }) => [name, type]));
    const decoded: Column[] = [];
    const computed = wanted.map((column): Expression => {
      const fixed = constants.get(withoutAbsence(column.name));
      if (fixed) return isAbsence(column.name) ? constant(column.type, 0) : fixed;
      const ownType = own.get(withoutAbsence(column.name));
      if (!ownType) return this.filler(column, file, settings);
      const source = isAbsence(column.name) ? column : { ...column, type: ownType };
      decoded.push(source);
      return cast(reference(source), column.type, conventionsOf(settings));
    });
    const isDirect = computed.every(({ kind }) => kind === "column");
    const cached = caches && !decoded.some(({ name }) => isAbsence(name)) ? planCaching(file, decoded) : undefined;
    const plan = file.plan(cached ? [] : decoded.map(({ name }) => name));
    return { plan, cached, decoded, computed: isDirect ? undefined : computed };
  }

  private filler({ name, type }: Column, file: InputFile, settings: Settings): Expression {
    if (isAbsence(name)) return constant(type, 1);
    const hasDefault = this.columns.some((column) => column.name === absenceOf(name));
    if (type.nullable || hasDefault || isNested(type) || takesNullAsDefault(settings))
      return constant(type, defaultValue(type));
    return fail("THERE_IS_NO_COLUMN", `${file.source.name} has no column ${name}, and ${typeName(type)} needs a value`);
  }
}
