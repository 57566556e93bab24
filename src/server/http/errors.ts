import type { ErrorCodeName } from "../../common/error-codes.js";
import type { GlasshouseError } from "../../common/errors.js";

const STATUSES: readonly (readonly [number, RegExp])[] = [
  [401, /^REQUIRED_PASSWORD$/],
  [403, /ACCESS_DENIED$|^AUTHENTICATION_FAILED$|^READONLY$|^SETTING_CONSTRAINT_VIOLATION$/],
  [
    404,
    /^UNKNOWN_(TABLE|DATABASE|FUNCTION|AGGREGATE_FUNCTION|IDENTIFIER|TYPE|STORAGE|SETTING|FORMAT)$|^SESSION_NOT_FOUND$/,
  ],
  [408, /TIMEOUT(_EXCEEDED)?$/],
  [413, /^QUERY_IS_TOO_LARGE$/],
  [429, /^QUOTA_EXCEEDED$/],
  [501, /^NOT_IMPLEMENTED$/],
  [503, /^TOO_MANY_SIMULTANEOUS_QUERIES$|^LIMIT_EXCEEDED$|^ABORTED$/],
  [400, /^(SYNTAX_ERROR|CANNOT_PARSE|INCORRECT_|BAD_|ILLEGAL_|TOO_DEEP_|TOO_BIG_|TYPE_MISMATCH|UNKNOWN_|INVALID_)/],
];

export const statusOf = (codeName: ErrorCodeName): number =>
  STATUSES.find(([, pattern]) => pattern.test(codeName))?.[0] ?? 500;

/** In the form that ClickHouse's clients take apart. They read the first capitals in parentheses as the code's name. */
export function exceptionText({ code, codeName, message, hint }: GlasshouseError): string {
  const text = `${message}${hint ? `: ${hint}` : ""}`.replace(/\((?=[A-Z0-9_]{3,}\))/g, "( ");
  return `Code: ${code}. DB::Exception: ${text}. (${codeName})\n`;
}

export function exceptionHeaders({ code, span }: GlasshouseError): Record<string, string> {
  return {
    "Content-Type": "text/plain; charset=UTF-8",
    "X-ClickHouse-Exception-Code": String(code),
    ...(span && { "X-Glasshouse-Span": `${span.start}-${span.end}` }),
  };
}

/** What ends a result that fails after it has begun. `tag` is random, so that no data can pass for this. */
export function exceptionTrailer(error: GlasshouseError, tag: string): string {
  const text = exceptionText(error);
  return `\r\n__exception__\r\n${tag}\r\n${text}${Buffer.byteLength(text)} ${tag}\r\n__exception__\r\n`;
}
