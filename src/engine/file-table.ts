import type { Table } from "../catalog/table.js";
import { fail } from "../common/errors.js";
import type { Settings } from "../common/settings.js";
import type { NamedType } from "../types/data-type.js";

export type FileRequest = Readonly<
  ({ path: string } | { data: Uint8Array }) & {
    format?: string;
    columns?: readonly NamedType[];
    compression?: string;
    settings: Settings;
  }
>;

/** The files that one statement reads. */
export class FileTables {
  async open(_request: FileRequest): Promise<Table> {
    return fail("NOT_IMPLEMENTED", "Reading files is not supported");
  }

  /** Widens an inferred type that proved too narrow. Tells whether the statement should start again. */
  async widen(): Promise<boolean> {
    return false;
  }
}
