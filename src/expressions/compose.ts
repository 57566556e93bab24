/** What a function that is defined in terms of others builds its expression with. */
import { present } from "../common/errors.js";
import type { Conventions } from "../common/settings.js";
import type { Argument, Composer, ScalarBinding, ScalarTraits } from "../functions/definition.js";
import { integerTypeFor } from "../types/common-type.js";
import { type DataType, type TupleType, types } from "../types/data-type.js";
import { integerValue, type Value } from "../types/value.js";
import { argumentOf, expressionOf } from "./binding.js";
import { boundCall, call, cast, constant, reference } from "./build.js";
import { isCall, type Lambda } from "./expression.js";
import { foldNode } from "./fold.js";

/** Composed expressions never leave their thread. Their parameters are negative, unlike any column of a query. */
let lastParameter = 0;

class ExpressionComposer implements Composer {
  constructor(private readonly conventions: Conventions) {}

  call(name: string, ...args: readonly Argument[]): Argument {
    return argumentOf(foldNode(call(name, args.map(expressionOf), this.conventions)));
  }

  apply(label: string, args: readonly Argument[], binding: ScalarBinding, traits?: ScalarTraits): Argument {
    // Kernels are keyed by the call's type, which does not show whether its NULLs are the binding's or an argument's.
    const name = binding.type.nullable ? `${label}?` : label;
    const definition = { name, summary: "", examples: [], arity: args.length, traits, bind: () => binding };
    const bound = { definition, binding, propagatesNulls: traits?.nulls !== "custom" };
    return argumentOf(boundCall(bound, args.map(expressionOf), this.conventions));
  }

  constant(type: DataType, value: Value): Argument {
    return argumentOf(constant(type, value));
  }

  literal(value: string | number): Argument {
    if (typeof value === "string") return this.constant(types.String, value);
    const type = present(integerTypeFor({ min: BigInt(value), max: BigInt(value) }), "integer type");
    return this.constant(type, integerValue(type, value));
  }

  cast(value: Argument, type: DataType): Argument {
    return argumentOf(cast(expressionOf(value), type, this.conventions));
  }

  lambda(parameterTypes: readonly DataType[], bodyOver: (...parameters: Argument[]) => Argument): Argument {
    const parameters = parameterTypes.map((type) => ({ id: --lastParameter, name: "x", type }));
    const body = expressionOf(bodyOver(...parameters.map((parameter) => argumentOf(reference(parameter)))));
    return argumentOf({ kind: "lambda", type: body.type, parameters, body, span: undefined });
  }

  mapBody(given: Argument, change: (body: Argument) => Argument): Argument {
    const lambda = expressionOf(given) as Lambda;
    const body = expressionOf(change(argumentOf(lambda.body)));
    return argumentOf({ ...lambda, type: body.type, body });
  }

  fields(tuple: Argument): Argument[] {
    const { type, constant: values } = tuple;
    const whole = expressionOf(tuple);
    if (isCall(whole, "tuple")) return whole.args.map(argumentOf);
    return (type as TupleType).elements.map((element, i) =>
      values ? this.constant(element, (values as Value[])[i]) : this.call("tupleElement", tuple, this.literal(i + 1)),
    );
  }

  parameterCount(lambda: Argument): number {
    return (expressionOf(lambda) as Lambda).parameters.length;
  }
}

export const composerFor = (conventions: Conventions): Composer => new ExpressionComposer(conventions);
