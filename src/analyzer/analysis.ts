import { asGlasshouseError, fail, type Span } from "../common/errors.js";
import type { Settings } from "../common/settings.js";
import type { Column, ColumnId, Constant } from "../expressions/expression.js";
import type * as ast from "../sql/ast.js";
import type { DataType } from "../types/data-type.js";
import type { Value } from "../types/value.js";
import type { Environment } from "./environment.js";
import type { Field } from "./namespace.js";
import type { QueryNode, QueryTree } from "./query-tree.js";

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
  repeatsCommonTables = false;
  /** Rises each time that the working table of a recursive query is named. */
  workingTableReads = 0;
  /** Whether the analysis can be suspended, and so can have subqueries run. */
  canWait = false;
  /** The scalar subqueries whose value can be had at once, should it be needed. */
  readonly evaluable = new Map<ColumnId, () => Constant>();
  /** The names that were made for the columns which a matcher stands for. */
  readonly boundNames = new Map<ast.Identifier, Field>();
  /** Set while a matcher lists columns that it may yet leave out, so that they need no privilege. */
  isMatching = false;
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

  /** A finished query, once the engine has admitted it. */
  tree(root: QueryNode, settings: Settings): QueryTree {
    this.environment.admit(root);
    const { nextId: nextColumnId, reusable, repeatsCommonTables } = this;
    return { root, settings, nextColumnId, reusable, repeatsCommonTables };
  }

  /** Puts a question to the engine once, however often the syntax is analyzed. */
  ask<T>(syntax: Readonly<{ span: Span }>, question: () => T | Promise<T>): T {
    if (this.answers.has(syntax)) return this.answers.get(syntax) as T;
    const place = (error: unknown): never => {
      throw error instanceof Suspension ? error : asGlasshouseError(error, syntax.span);
    };
    try {
      const answer = question();
      if (answer instanceof Promise) {
        // The question may have been suspended itself, by a subquery among its arguments.
        const onFailure = (error: unknown): unknown => (error instanceof Suspension ? error.until : place(error));
        throw new Suspension(answer.then((value) => this.answers.set(syntax, value), onFailure));
      }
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
