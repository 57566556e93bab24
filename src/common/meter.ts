/** Lets the low layers charge what they do to the processor that is running on this thread. */
import { performance } from "node:perf_hooks";
import type { Span } from "./errors.js";

/**
 * The time in one call of a function, less that in the calls under it that were timed too. A function that is composed of
 * others has one of these for each, as its `piece`.
 */
export type ExpressionCost = { name: string; span: Span | undefined; piece: string; ms: number; rows: number };

export type Usage = {
  /** Generating and compiling kernels. */
  compileMs: number;
  /** Reading and decoding what the cache did not have. */
  loadMs: number;
  cacheHitBytes: number;
  diskReadBytes: number;
  expressions: ExpressionCost[];
};

/** `usage` is absent outside a lane. Under `unfused`, costly calls run apart, so that each can be timed. */
export const meter: { usage: Usage | undefined; unfused: boolean } = { usage: undefined, unfused: false };

let innerMs = 0;

function timed<Name extends string, T>(account: Record<Name, number>, field: Name, run: () => T): T {
  const [outerMs, start] = [innerMs, performance.now()];
  innerMs = 0;
  try {
    return run();
  } finally {
    const elapsed = performance.now() - start;
    account[field] += elapsed - innerMs;
    innerMs = outerMs + elapsed;
  }
}

export function chargeTime<T>(field: "compileMs" | "loadMs", run: () => T): T {
  return meter.usage ? timed(meter.usage, field, run) : run();
}

export function chargeBytes(field: "cacheHitBytes" | "diskReadBytes", bytes: number): void {
  if (meter.usage) meter.usage[field] += bytes;
}

export function chargeExpression<T>(
  { name, span }: Pick<ExpressionCost, "name" | "span">,
  piece: string,
  rows: number,
  run: () => T,
): T {
  if (!meter.usage) return run();
  const { expressions } = meter.usage;
  let cost = expressions.find((known) => known.span === span && known.name === name && known.piece === piece);
  if (!cost) {
    cost = { name, span, piece, ms: 0, rows: 0 };
    expressions.push(cost);
  }
  cost.rows += rows;
  return timed(cost, "ms", run);
}
