/** Takes the literals out of a description, so that it can be shown to those who may not see the data. */
import type { Span } from "../common/errors.js";
import type { ParseOptions } from "../sql/lexer.js";
import { type Masked, maskSql } from "../sql/mask.js";
import type { Description } from "./description.js";

/** Names from the schema and words of our own. Any other text is taken to be SQL. */
const PLAIN_FIELDS =
  /^(kind|type|alias|search|joinType|algorithm|operation|test|on|granules|queryId|codeName|laneReason)$/;
const PROSE_FIELDS = /^(reason|whyUnused)$/;

/** Counts stay. What is in quotes goes, and so does a number that follows an operator or stands among arguments. */
export const maskProse = (text: string): string =>
  text
    .replace(/(?<![\p{L}\p{N}])'(?:[^']|'')*'/gu, "?")
    .replace(/(?<=[-+*/%=<>(,] |\()-?\d[\d.]*(?=[,)]| [-+*/%=<>]| is | \p{Lu}|$)/gu, "?");

/** `place` moves a span of the original text into the masked one. */
export function redact(
  description: Description,
  options: ParseOptions,
): Readonly<{ redacted: Description; place: Masked["place"] }> {
  const { text, place } = maskSql(description.sql, options);
  let parts = 0;
  const copy = (value: unknown, field: string): unknown => {
    // It names a host, and its literals are quoted by another server's rules.
    if (field === "remote") return undefined;
    if (Array.isArray(value)) return value.map((item) => copy(item, field));
    if (typeof value === "string") {
      if (field === "part" || field === "message") return field === "part" ? `part ${++parts}` : "(left out)";
      return PLAIN_FIELDS.test(field) ? value : PROSE_FIELDS.test(field) ? maskProse(value) : maskSql(value).text;
    }
    if (typeof value !== "object" || value === null || field === "details") return value;
    if (field === "span" || field === "expressionSpans") return place(value as Span);
    return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, copy(inner, name)]));
  };
  const { plans, processors, run, settings } = description;
  const shared = Object.entries(settings)
    .filter(([, value]) => /^[\w., ]*$/.test(value))
    .filter(([name]) => name !== "log_comment");
  const rest = copy({ plans, processors, run }, "") as Pick<Description, "plans" | "processors" | "run">;
  return { redacted: { sql: text, settings: Object.fromEntries(shared), ...rest }, place };
}
