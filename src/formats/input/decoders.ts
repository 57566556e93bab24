import { present } from "../../common/errors.js";
import { startZstd } from "../compression/zstd.js";
import { ArrowDecoder } from "./arrow/decoder.js";
import type { ArrowPlan } from "./arrow/plan.js";
import { NativeDecoder, type NativePlan } from "./binary/native.js";
import { RowBinaryDecoder, type RowBinaryPlan } from "./binary/row-binary.js";
import type { DecoderContext, FileDecoder, FilePlan } from "./format.js";
import { ParquetDecoder } from "./parquet/decoder.js";
import type { ParquetPlan } from "./parquet/plan.js";
import { TextFileDecoder, type TextPlan } from "./text/decoder.js";

const decoders: Readonly<Record<string, (plan: never, context: DecoderContext) => FileDecoder>> = {
  arrow: (plan: ArrowPlan, context) => new ArrowDecoder(plan, context),
  native: (plan: NativePlan, context) => new NativeDecoder(plan, context),
  rowBinary: (plan: RowBinaryPlan, context) => new RowBinaryDecoder(plan, context),
  parquet: (plan: ParquetPlan, context) => new ParquetDecoder(plan, context),
  text: (plan: TextPlan, context) => new TextFileDecoder(plan, context),
};

export function openDecoder(plan: FilePlan, context: DecoderContext): FileDecoder {
  if (plan.zstd) startZstd(plan.zstd);
  return present(decoders[plan.decoder], `decoder ${plan.decoder}`)(plan as never, context);
}
