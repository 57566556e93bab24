import { fail, type Span } from "../../../common/errors.js";
import { didYouMean } from "../../../common/suggest.js";
import { typeName } from "../../../types/data-type.js";
import type { IndexDefinition, SkipIndexType } from "../../part-schema.js";
import { ngramBloomIndex, tokenBloomIndex, valueBloomIndex } from "./bloom.js";
import type { SkipIndexKind } from "./definition.js";
import { minMaxIndex, setIndex } from "./summaries.js";

export const skipIndexKinds: Readonly<Record<SkipIndexType, SkipIndexKind>> = {
  minmax: minMaxIndex,
  set: setIndex,
  bloom_filter: valueBloomIndex,
  tokenbf_v1: tokenBloomIndex,
  ngrambf_v1: ngramBloomIndex,
};

/** Checks a type's name and parameters, and fills in the defaults. */
export function skipIndexType(
  name: string,
  parametersOf: () => readonly number[],
  span: Span,
): Pick<IndexDefinition, "type" | "parameters"> {
  const known = Object.keys(skipIndexKinds) as SkipIndexType[];
  const type = known.find((each) => each === name.toLowerCase());
  if (!type)
    fail("INCORRECT_QUERY", `Unknown index type ${name}`, {
      span,
      hint: didYouMean(name, known) ?? `the types are ${known.join(", ")}`,
    });
  const [given, wanted] = [parametersOf(), skipIndexKinds[type].parameters];
  const usage = `${type}(${wanted.map((parameter) => parameter.name).join(", ")})`;
  if (given.length > wanted.length) fail("INCORRECT_QUERY", `Too many parameters for ${usage}`, { span });
  const parameters = wanted.map(({ name, least, most, initial }, i) => {
    const value = given[i] ?? initial ?? Number.NaN;
    if (value >= least && value <= most) return value;
    return fail("BAD_ARGUMENTS", `In ${usage}, ${name} must be a number from ${least} to ${most}`, { span });
  });
  return { type, parameters };
}

export function checkSkipIndex({ type, name, keys }: IndexDefinition, span: Span): void {
  for (const { sql, expression } of type === "sorted" ? [] : keys) {
    const wanted = skipIndexKinds[type as SkipIndexType].objection(expression.type);
    if (wanted)
      fail("BAD_ARGUMENTS", `The index ${name} takes ${wanted}, but ${sql} is ${typeName(expression.type)}`, { span });
  }
}
