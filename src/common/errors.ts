import { type ErrorCodeName, errorCodes } from "./error-codes.js";

/** A half-open range of UTF-16 offsets into the SQL text. */
export type Span = Readonly<{ start: number; end: number }>;

export type ErrorDetails = Readonly<{ span?: Span; hint?: string; cause?: unknown }>;

/** The one kind of failure that users see. */
export class GlasshouseError extends Error {
  override readonly name = "GlasshouseError";
  readonly code: number;
  readonly codeName: ErrorCodeName;
  readonly span: Span | undefined;
  readonly hint: string | undefined;

  constructor(codeName: ErrorCodeName, message: string, details: ErrorDetails = {}) {
    super(message, details.cause === undefined ? undefined : { cause: details.cause });
    this.code = errorCodes[codeName];
    this.codeName = codeName;
    this.span = details.span;
    this.hint = details.hint;
  }
}

export function fail(codeName: ErrorCodeName, message: string, details?: ErrorDetails): never {
  throw new GlasshouseError(codeName, message, details);
}

/** States something that holds unless Glasshouse itself has a bug. */
export function invariant(condition: unknown, message: string): asserts condition {
  if (!condition) fail("LOGICAL_ERROR", message);
}

/** Unwraps a value that is present unless Glasshouse itself has a bug. */
export function present<T>(value: T | undefined | null, what: string): T {
  return value ?? fail("LOGICAL_ERROR", `Missing ${what}`);
}

/** JavaScript's own limits, which any stage may be the first to meet. */
const ENGINE_LIMITS: readonly (readonly [RegExp, ErrorCodeName, string])[] = [
  [/^Maximum call stack size/, "TOO_DEEP_RECURSION", "The statement is nested too deeply, or chains too many steps"],
  [
    /^(Invalid string length|Cannot create a string longer)/,
    "TOO_LARGE_STRING_SIZE",
    "A text is longer than a JavaScript string can be, which is just under 512 MiB",
  ],
];

/** Turns anything thrown into a GlasshouseError, which points at `span` unless it has a place already. */
export function asGlasshouseError(thrown: unknown, span?: Span): GlasshouseError {
  if (thrown instanceof GlasshouseError) {
    if (thrown.span || !span) return thrown;
    const placed = new GlasshouseError(thrown.codeName, thrown.message, {
      span,
      hint: thrown.hint,
      cause: thrown.cause,
    });
    placed.stack = thrown.stack;
    return placed;
  }
  const message = thrown instanceof Error ? thrown.message : String(thrown);
  const [, codeName = "LOGICAL_ERROR", meaning = message] = ENGINE_LIMITS.find(([words]) => words.test(message)) ?? [];
  return new GlasshouseError(codeName, meaning, { span, cause: thrown });
}

/** An error as plain data, for crossing threads. */
export type ErrorRecord = Readonly<{ codeName: ErrorCodeName; message: string; stack?: string } & ErrorDetails>;

export function errorToRecord(thrown: unknown): ErrorRecord {
  const { codeName, message, span, hint } = asGlasshouseError(thrown);
  return { codeName, message, span, hint, stack: thrown instanceof Error ? thrown.stack : undefined };
}

export function errorFromRecord(record: ErrorRecord): GlasshouseError {
  const error = new GlasshouseError(record.codeName, record.message, record);
  if (record.stack) error.stack = record.stack;
  return error;
}
