import { breathe } from "../pipeline/runtime/scheduler.js";
import type { StatementContext } from "./context.js";

/** Runs long work on this thread. Between its steps other statements run, and this one can be cancelled. */
export async function runSteps<Result>(steps: Iterator<void, Result>, context: StatementContext): Promise<Result> {
  try {
    for (;;) {
      await breathe();
      context.throwIfCancelled();
      const step = steps.next();
      if (step.done) return step.value;
    }
  } finally {
    steps.return?.();
  }
}
