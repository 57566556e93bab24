import { FileTable } from "../../catalog/file-table.js";
import type { Table } from "../../catalog/table.js";
import { fail } from "../../common/errors.js";
import type { Settings } from "../../common/settings.js";
import { compressionOf, expanded } from "../../formats/compression/streams.js";
import { absenceOf, type InputSet } from "../../formats/input/format.js";
import { formatOfContent, inputFormats } from "../../formats/input/index.js";
import { matchFields } from "../../formats/input/matching.js";
import { chunksOf, readSource, type Source } from "../../formats/input/source.js";
import { Spool } from "../../formats/input/spool.js";
import { skipsUnknownFields } from "../../formats/input/text/decoder.js";
import { formatOfPath } from "../../formats/names.js";
import { type NamedType, types } from "../../types/data-type.js";
import type { StatementContext } from "../context.js";
import type { FileInput, InputList } from "./inputs.js";
import { PATH_COLUMNS, partitionColumns, pathConstants } from "./partitions.js";

export type FileRequest = Readonly<{
  /** The name of the table in EXPLAIN. */
  name?: string;
  inputs: InputList;
  format?: string;
  compression?: string;
  columns?: readonly NamedType[];
  /**
   * For an insert, which must drop no field of a file: the columns that have a default of their own. For each, a Bool
   * column after all the others says which rows left it out.
   */
  markMissing?: readonly string[];
  settings: Settings;
}>;

type Opened = { set: InputSet; partitions: readonly NamedType[] };

const GZIP_OR_ZSTD: Readonly<Record<string, string>> = { "1f8b08": "gzip", "28b52f": "zstd" };

const hasName = (columns: readonly NamedType[], name: string): boolean =>
  columns.some((column) => column.name === name);

/** The files that one statement reads. They are kept, so that it can start again with what it has learned of them. */
export class FileTables {
  private readonly spool: Spool;
  private readonly sources = new Map<string, Promise<Source[]>>();
  private readonly opened = new Map<string, Opened>();

  constructor(private readonly context: StatementContext) {
    this.spool = new Spool(context.settings.max_spooled_input_bytes, () => context.throwIfCancelled());
  }

  /** Whether a later row may prove a guess wrong. */
  get mayWiden(): boolean {
    return [...this.opened.values()].some(({ set }) => set.widen);
  }

  async open(request: FileRequest): Promise<Table> {
    const { name = "file", inputs, columns: declared, markMissing = [], settings } = request;
    const key = JSON.stringify(request);
    const opened = this.opened.get(key) ?? (await this.openSet(request));
    this.opened.set(key, opened);
    const { set } = opened;
    const fromPaths = [...opened.partitions, ...PATH_COLUMNS].filter((column) => !hasName(set.columns, column.name));
    const partitions = inputs.isGlob ? fromPaths.filter((column) => !PATH_COLUMNS.includes(column)) : [];
    const absences = markMissing.map((column) => ({ name: absenceOf(column), type: types.Bool }));
    const columns = declared ? [...declared, ...absences] : [...set.columns, ...partitions];
    const files = set.files.map((file) => ({ file, constants: pathConstants(file.source.name, fromPaths, settings) }));
    return new FileTable(
      name,
      columns,
      fromPaths.filter((column) => !hasName(columns, column.name)),
      files,
    );
  }

  /** The inputs' bytes, unpacked. */
  load(request: Pick<FileRequest, "inputs" | "format" | "compression">): Promise<Source[]> {
    const { inputs } = request;
    const loadAll = async (): Promise<Source[]> => {
      const sources: Source[] = [];
      for (const input of await inputs.find()) sources.push(await this.loadOne(input, request));
      return sources;
    };
    const key = `${request.compression} ${inputs.key}`;
    const sources = this.sources.get(key) ?? loadAll();
    this.sources.set(key, sources);
    return sources;
  }

  /** Widens an inferred type that proved too narrow. Tells whether the statement should start again. */
  async widen(): Promise<boolean> {
    let widened = false;
    for (const opened of this.opened.values()) {
      const wider = await opened.set.widen?.();
      if (wider) [opened.set, widened] = [wider, true];
    }
    return widened;
  }

  close(): Promise<void> {
    return this.spool.close();
  }

  private async loadOne(input: FileInput, request: Pick<FileRequest, "format" | "compression">): Promise<Source> {
    const { spool, context } = this;
    const { name } = input;
    const { compression } = compressionOf(name, request.compression);
    const format = request.format ?? formatOfPath(name);
    if (compression)
      return spool.keep(name, expanded("source" in input ? chunksOf(input.source) : input.stream(), compression, name));
    if ("source" in input) return input.source;
    if (input.ranges && format?.toLowerCase() === "parquet")
      return spool.mirror(name, input.ranges, (error) => context.execution.abort(error));
    const source = await spool.keep(name, input.stream());
    // A stream has no extension to tell its compression by. Rows in a binary format may start with any bytes.
    const marked =
      request.compression || /^(RowBinary|Native)/i.test(format ?? "")
        ? undefined
        : GZIP_OR_ZSTD[readSource(source, 0, 3).toString("hex")];
    return marked ? this.loadOne({ name, source }, { compression: marked }) : source;
  }

  private async openSet(request: FileRequest): Promise<Opened> {
    const { inputs, columns: declared, markMissing, settings } = request;
    const named = request.format === undefined ? undefined : inputFormats.get(request.format);
    const sources = await this.load(request);
    const formatOf = (source: Source): string | undefined => formatOfPath(compressionOf(source.name, "none").innerPath);
    const formats = named ? [] : [...new Set(sources.map(formatOf))];
    if (formats.length > 1) {
      fail(
        "BAD_ARGUMENTS",
        `The files are of several formats: ${formats.map((format) => format ?? "unknown").join(", ")}`,
        {
          hint: "end the pattern in an extension",
        },
      );
    }
    const read = named ?? inputFormats.get(formats[0] ?? formatOfContent(sources[0]));
    const partitions = partitionColumns(
      sources.map((source) => source.name),
      inputs.isGlob ? declared : undefined,
      settings,
    );
    const columns = inputs.isGlob ? declared?.filter((column) => !hasName(partitions, column.name)) : declared;
    const set = await read(sources, { columns, settings, spool: this.spool });
    for (const { fieldNames, source } of set.files) {
      if (declared && markMissing && fieldNames)
        matchFields(fieldNames, declared, source, skipsUnknownFields(settings));
    }
    return { set, partitions };
  }
}
