import { asGlasshouseError, fail, type Span } from "../common/errors.js";
import type { Column } from "../expressions/expression.js";
import type { DataType } from "../types/data-type.js";
import type { Value } from "../types/value.js";
import type { Environment } from "./environment.js";

/** Thrown when the engine answers with a promise. The analysis starts again once the answer is there. */
export class Suspension {
  constructor(readonly until: Promise<unknown>) {}
}

const MOST_EXPANDED_NODES = 500_000;
const MOST_DEPTH = 1000;

/** What one pass over a statement keeps across all its scopes. */
export class Analysis {
  nextId = 0;
  reusable = true;
  /** The nodes resolved so far, counting an alias anew at each use. */
  size = 0;
  readonly parameterValues = new Map<number | string, Value>();
  private expanded = 0;
  private depth = 0;

  constructor(
    readonly environment: Environment,
    /** The engine's answers, by the syntax that asked. They outlast a pass. */
    private readonly answers = new Map<object, unknown>(),
  ) {}

  column(name: string, type: DataType): Column {
    return { id: this.nextId++, name, type };
  }

  /** Puts a question to the engine once, however often the syntax is analyzed. */
  ask<T>(syntax: Readonly<{ span: Span }>, question: () => T | Promise<T>): T {
    if (this.answers.has(syntax)) return this.answers.get(syntax) as T;
    const place = (error: unknown): never => {
      throw error instanceof Suspension ? error : asGlasshouseError(error, syntax.span);
    };
    try {
      const answer = question();
      if (answer instanceof Promise)
        throw new Suspension(answer.then((value) => this.answers.set(syntax, value), place));
      this.answers.set(syntax, answer);
      return answer;
    } catch (error) {
      return place(error);
    }
  }

  /** Accounts for text that is used again. Aliases or common tables that build on each other grow exponentially. */
  expand(nodes: number, span: Span): void {
    this.expanded += nodes;
    if (this.expanded > MOST_EXPANDED_NODES) {
      const message = `The query has over ${MOST_EXPANDED_NODES} parts once aliases, views and common tables are expanded`;
      fail("TOO_BIG_AST", message, { span });
    }
  }

  /** Runs `work` one level deeper. `weight` is about the stack that the level takes, with 1 for a call. */
  nested<T>(span: Span, weight: number, work: () => T): T {
    if (this.depth > MOST_DEPTH) {
      fail("TOO_DEEP_RECURSION", "The query nests too deeply once aliases, views and common tables are expanded", {
        span,
      });
    }
    this.depth += weight;
    try {
      return work();
    } finally {
      this.depth -= weight;
    }
  }
}
