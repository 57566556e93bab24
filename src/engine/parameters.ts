import type { ParameterValue } from "../analyzer/environment.js";
import { fail, type Span } from "../common/errors.js";
import type { Settings } from "../common/settings.js";
import { didYouMean } from "../common/suggest.js";
import type { DataType } from "../types/data-type.js";
import type { Params } from "./api.js";

/** A parameter that takes its type from the place that it stands in, as those of PostgreSQL's protocol do. */
export class LateParameter {
  constructor(readonly valueFor: (wanted: DataType | undefined, settings: Settings) => ParameterValue) {}
}

export const parameterLabel = (key: number | string): string => (typeof key === "number" ? `$${key + 1}` : `{${key}}`);

export function givenParameter(
  params: Params | undefined,
  key: number | string,
  span: Span,
  fallbacks?: ReadonlyMap<unknown, string>,
): unknown {
  const value =
    params && Object.hasOwn(params, key) ? (params as Record<number | string, unknown>)[key] : fallbacks?.get(key);
  if (value !== undefined) return value;
  const hint = typeof key === "string" ? didYouMean(key, Object.keys(params ?? {})) : undefined;
  return fail("UNKNOWN_QUERY_PARAMETER", `No value was given for parameter ${parameterLabel(key)}`, { span, hint });
}

/** A value with no place is a slip, such as a placeholder inside quotes, that would give a wrong answer. */
export function checkAllUsed(params: Params | undefined, positions: ReadonlySet<number>): void {
  const unused = Array.isArray(params) ? params.findIndex((_, position) => !positions.has(position)) : -1;
  if (unused < 0) return;
  fail("BAD_QUERY_PARAMETER", `The SQL has no place for parameter ${parameterLabel(unused)}`, {
    hint: "a placeholder inside quotes or a comment is only text",
  });
}
