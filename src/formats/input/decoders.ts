import { present } from "../../common/errors.js";
import type { DecoderContext, FileDecoder, FilePlan } from "./format.js";
import { ParquetDecoder } from "./parquet/decoder.js";
import type { ParquetPlan } from "./parquet/plan.js";
import { TextFileDecoder, type TextPlan } from "./text/decoder.js";

const decoders: Readonly<Record<string, (plan: never, context: DecoderContext) => FileDecoder>> = {
  parquet: (plan: ParquetPlan, context) => new ParquetDecoder(plan, context),
  text: (plan: TextPlan, context) => new TextFileDecoder(plan, context),
};

export function openDecoder(plan: FilePlan, context: DecoderContext): FileDecoder {
  return present(decoders[plan.decoder], `decoder ${plan.decoder}`)(plan as never, context);
}
