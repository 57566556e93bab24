import type { Region } from "../columns/region.js";
import { constantVector } from "../columns/values.js";
import type { Vector } from "../columns/vector.js";
import { fail } from "../common/errors.js";
import { type DataType, isNested, types } from "../types/data-type.js";
import type { Value } from "../types/value.js";
import { type BoundCall, bindingOf, expressionOf, isDeterministic } from "./binding.js";
import {
  type Call,
  type ColumnId,
  columnsOf,
  type Expression,
  expressionKey,
  type Lambda,
  someNode,
} from "./expression.js";

/** Where an evaluator gets its memory. A lane's context is one. */
export type RegionSource = Readonly<{ openRegion(): Region }>;

const NO_COLUMN = -1;
const MANY_COLUMNS = -2;

/** Past this many arguments a kernel would run out of locals, so AND, OR and CASE go a vector at a time. */
const MOST_FUSED_BRANCHES = 200;

type Facts = Readonly<{
  type: DataType;
  args: readonly Term[];
  /** The one input that it is a function of, if there is just one. */
  soleColumn: number;
  /** NULL wherever its input is. */
  strict: boolean;
  canFail: boolean;
  costly: boolean;
  /** It, or something under it, cannot be part of a kernel. */
  hasVectorCall: boolean;
}>;

export type CallTerm = Facts &
  Readonly<{
    kind: "fusable" | "vector";
    call: Call;
    /** The call in the query that it does the work of, which differs if that one is composed of others. */
    written: Call;
    bound: BoundCall;
    /** The address from its binding's `prepare`, as a constant. */
    prepared: Term | undefined;
    /** The body reads a block of the parameters and then the captured columns, which are the last of `args`. */
    lambda: Readonly<{ body: Term; captures: number }> | undefined;
  }>;

/** An expression as the compiler sees it: equal sub-expressions are one term, and columns are positions in a block. */
export type Term =
  | (Facts & Readonly<{ kind: "input"; position: number }>)
  | (Facts & Readonly<{ kind: "constant"; vector(): Vector }>)
  | CallTerm;

const LEAF = { args: [], soleColumn: NO_COLUMN, strict: true, canFail: false, costly: false, hasVectorCall: false };

export class TermBuilder {
  private readonly terms = new Map<string | Expression, Term>();
  private readonly positions: ReadonlyMap<ColumnId, number>;

  constructor(
    inputs: readonly ColumnId[],
    private readonly constants: () => Region,
  ) {
    this.positions = new Map(inputs.map((id, position) => [id, position]));
  }

  /** `composed` is the written call whose equivalent holds the expression. */
  termOf(expression: Expression, composed?: Call): Term {
    const key = expressionKey(expression);
    const term = this.terms.get(key) ?? this.terms.get(expression) ?? this.make(expression, composed);
    // Two calls of rand() are two values, but one call that is used twice is one.
    const varies = expression.kind === "call" && bindingOf(expression).definition.traits?.deterministic === false;
    this.terms.set(varies ? expression : key, term);
    return term;
  }

  /** Adds the columns that the body captures to `args`. */
  private lambda(lambda: Lambda, args: Term[]): CallTerm["lambda"] {
    const free = columnsOf(lambda);
    const inputs = lambda.parameters.map(({ id }) => id);
    someNode(lambda, (node) => {
      if (node.kind === "column" && free.delete(node.id)) {
        inputs.push(node.id);
        args.push(this.termOf(node));
      }
      return free.size === 0;
    });
    const body = new TermBuilder(inputs, this.constants).termOf(lambda.body);
    return { body, captures: inputs.length - lambda.parameters.length };
  }

  private make(expression: Expression, composed: Call | undefined): Term {
    const { type, span } = expression;
    switch (expression.kind) {
      case "column": {
        const position =
          this.positions.get(expression.id) ??
          fail("LOGICAL_ERROR", `Column ${expression.name} is not in the block`, { span });
        return { kind: "input", type, position, ...LEAF, soleColumn: position };
      }
      case "constant":
        return this.constant(type, () => expression.value);
      case "call":
        return this.call(expression, composed?.args.includes(expression) ? undefined : composed);
      case "parameter":
        return fail("UNKNOWN_QUERY_PARAMETER", `Parameter ${expression.key} has no value`, { span });
      case "lambda":
        return fail("ILLEGAL_TYPE_OF_ARGUMENT", "A lambda can only be an argument of a higher-order function", {
          span,
        });
    }
  }

  private constant(type: DataType, value: () => Value): Term {
    let made: Vector | undefined;
    const vector = (): Vector => {
      made ??= constantVector(type, value(), this.constants());
      return made;
    };
    return { kind: "constant", type, vector, ...LEAF };
  }

  private call(call: Call, composed: Call | undefined): Term {
    const bound = bindingOf(call);
    const { definition, binding } = bound;
    const { constant, prepare } = binding;
    if (constant !== undefined) return this.constant(call.type, () => constant);
    if (binding.equivalent) return this.termOf(expressionOf(binding.equivalent), composed ?? call);
    const written = call.args.find((arg) => arg.kind === "lambda");
    const args = call.args.filter((arg) => arg !== written).map((arg) => this.termOf(arg, composed));
    const lambda = written && this.lambda(written, args);
    const varies = definition.traits?.deterministic === false || (written && !isDeterministic(written));
    const fusable = definition.traits?.control
      ? !isNested(call.type) && args.length <= MOST_FUSED_BRANCHES && !args.slice(1).some((arg) => arg.hasVectorCall)
      : binding.emit !== undefined;
    const [only = NO_COLUMN, another] = new Set(
      args.map((arg) => arg.soleColumn).filter((column) => column !== NO_COLUMN),
    );
    return {
      kind: fusable ? "fusable" : "vector",
      type: call.type,
      call,
      written: composed ?? call,
      bound,
      prepared: prepare && this.constant(types.UInt32, () => prepare(this.constants())),
      lambda,
      args,
      soleColumn: another !== undefined || varies ? MANY_COLUMNS : only,
      strict: bound.propagatesNulls && !lambda && args.every((arg) => arg.strict),
      canFail: Boolean(binding.canFail || lambda?.body.canFail) || args.some((arg) => arg.canFail),
      costly: Boolean(binding.costly) || !fusable || args.some((arg) => arg.costly),
      hasVectorCall: !fusable || args.some((arg) => arg.hasVectorCall),
    };
  }
}
