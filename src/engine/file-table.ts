import { FileTable } from "../catalog/file-table.js";
import type { Table } from "../catalog/table.js";
import { fail } from "../common/errors.js";
import type { Settings } from "../common/settings.js";
import { absenceOf, type InputFile } from "../formats/input/format.js";
import { inputFormats } from "../formats/input/index.js";
import { fileSource, memorySource } from "../formats/input/source.js";
import { formatOfPath } from "../formats/names.js";
import { type NamedType, types } from "../types/data-type.js";

export type FileRequest = Readonly<
  ({ path: string } | { data: Uint8Array }) & {
    format?: string;
    columns?: readonly NamedType[];
    /** Columns with a default of their own. For each, a Bool column after all the others says which rows left it out. */
    markMissing?: readonly string[];
    compression?: string;
    settings: Settings;
  }
>;

async function openFile(request: FileRequest): Promise<InputFile> {
  const { compression = "none" } = request;
  if (compression !== "none") fail("NOT_IMPLEMENTED", `Reading ${compression} files is not supported`);
  const source = "path" in request ? await fileSource(request.path) : memorySource("The input", request.data);
  const format = request.format ?? formatOfPath(source.name);
  if (!format)
    fail("BAD_ARGUMENTS", `Cannot tell the format of ${source.name} from its name`, {
      hint: "name it, as in file('data', 'CSV')",
    });
  return inputFormats.get(format)(source, request);
}

/** The files that one statement reads. They are kept, so that it can start again with what it has learned of them. */
export class FileTables {
  private readonly inferred = new Map<string, InputFile>();

  async open(request: FileRequest): Promise<Table> {
    const { columns, markMissing = [] } = request;
    if (columns) {
      const absences = markMissing.map((name) => ({ name: absenceOf(name), type: types.Bool }));
      return new FileTable([...columns, ...absences], [await openFile(request)]);
    }
    const key = JSON.stringify({ ...request, data: "data" in request && request.data.length });
    const file = this.inferred.get(key) ?? (await openFile(request));
    this.inferred.set(key, file);
    return new FileTable(file.columns, [file]);
  }

  /** Widens an inferred type that proved too narrow. Tells whether the statement should start again. */
  async widen(): Promise<boolean> {
    let widened = false;
    for (const [key, file] of this.inferred) {
      const wider = await file.widen?.();
      if (wider) this.inferred.set(key, wider);
      widened ||= wider !== undefined;
    }
    return widened;
  }
}
