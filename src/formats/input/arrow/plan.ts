import type { DataType } from "../../../types/data-type.js";
import type { FixedForm } from "../../binary/fixed.js";
import type { FilePlan } from "../format.js";
import type { ByteRange } from "../source.js";

/** How a field's values lie in its buffers. `width` is that of its offsets. */
export type ArrowLayout = Readonly<
  | { kind: "null" | "bits" | "views" | "struct" | "runs" }
  | { kind: "fixed"; form: FixedForm }
  | { kind: "bytes" | "list"; width: 4 | 8 }
  | { kind: "evenBytes" | "evenList"; length: number }
  | { kind: "dictionary"; id: number; form: FixedForm; entries: ArrowField }
>;

export type ArrowField = Readonly<{ type: DataType; layout: ArrowLayout; children: readonly ArrowField[] }>;

/** `nodes` and `regions` are those of all fields, parents first. The regions' offsets count from `body`. */
export type Batch = Readonly<{
  length: number;
  body: ByteRange;
  nodes: readonly Readonly<{ length: number; nullCount: number }>[];
  regions: readonly ByteRange[];
  /** For each field of views, how many buffers of bytes it has. */
  variadic: readonly number[];
  codec: "lz4" | "zstd" | undefined;
}>;

export type DictionaryBatch = Readonly<{ id: number; isDelta: boolean; batch: Batch }>;

export type ArrowPlan = FilePlan &
  Readonly<{
    fields: readonly ArrowField[];
    /** Each wanted column's place in `fields`, or -1 for an `absenceOf`. */
    places: readonly number[];
    /** `dictionaries` counts those that come before it. */
    batches: readonly Readonly<{ batch: Batch; dictionaries: number }>[];
    dictionaries: readonly DictionaryBatch[];
  }>;
