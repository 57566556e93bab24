/**
 * What higher-order functions share. Only `arrayMap` and `arrayFold` run a lambda; each of the others is a kernel over
 * its array and the array of the lambda's results.
 */
import { fail } from "../../../common/errors.js";
import { ListPicker } from "../../../kernels/lists.js";
import { isNumeric } from "../../../types/common-type.js";
import { type DataType, type TupleType, typeName, types } from "../../../types/data-type.js";
import type { Argument, CallSite, ScalarFunction } from "../../definition.js";
import { elementOf } from "../arguments.js";
import { type Sample, scalar } from "../define.js";

/** A lambda may stand anywhere among the arguments: ClickHouse has it first, and DuckDB last. */
export const lambdaOf = (site: CallSite): Argument | undefined => site.args.find(({ isLambda }) => isLambda);
export const besidesLambda = (site: CallSite): Argument[] => site.args.filter(({ isLambda }) => !isLambda);

export const requiredLambda = (site: CallSite): Argument =>
  lambdaOf(site) ?? fail("ILLEGAL_TYPE_OF_ARGUMENT", `Function ${site.name} needs a lambda, such as x -> x > 0`);

export function checkArrays(site: CallSite, arrays: readonly Argument[], kind = "Array"): void {
  if (arrays.length === 0) fail("NUMBER_OF_ARGUMENTS_DOESNT_MATCH", `Function ${site.name} needs an array`);
  const other = arrays.find(({ type }) => type.kind !== kind);
  if (other)
    fail("ILLEGAL_TYPE_OF_ARGUMENT", `Function ${site.name} needs the type ${kind}, not ${typeName(other.type)}`);
}

/** One parameter for each array; or, for one array of tuples, for each of their fields. */
export function parameterTypes(site: CallSite, arrays: readonly Argument[], count: number): DataType[] {
  checkArrays(site, arrays);
  const elements = arrays.map(elementOf);
  return elements.length === 1 && count > 1 && elements[0].kind === "Tuple" ? [...elements[0].elements] : elements;
}

/** One field of each tuple of an array, or of each pair of a map. */
export function fieldOfEach({ compose }: CallSite, list: Argument, field: number): Argument {
  const type = types.Array((elementOf(list) as TupleType).elements[field]);
  return compose.apply(`fieldOfEach.${field}`, [list], {
    type,
    costly: true,
    emit: (scope, [tuples]) => {
      const picker = new ListPicker(scope, tuples.children[0].children[field], tuples.text.length);
      scope.fn.forEachRow(tuples.text.length, (i) => picker.pick(tuples.element(i).integer.toI32()));
      return picker.finish(type);
    },
  });
}

export function mapped(site: CallSite, arrays: readonly Argument[], body: (...elements: Argument[]) => Argument) {
  return site.compose.call("arrayMap", site.compose.lambda(arrays.map(elementOf), body), ...arrays);
}

/** The lambda's results for the arrays; or, without a lambda, the one array itself. */
export function lambdaResults(site: CallSite, arrays: readonly Argument[]): Argument {
  checkArrays(site, arrays);
  const lambda = lambdaOf(site);
  if (lambda) return site.compose.call("arrayMap", lambda, ...arrays);
  return arrays.length === 1 ? arrays[0] : requiredLambda(site);
}

export function checkConditions(site: CallSite, results: Argument): void {
  const type = elementOf(results);
  if (isNumeric(type) || type.kind === "Nothing") return;
  fail("ILLEGAL_TYPE_OF_ARGUMENT", `Function ${site.name} needs conditions, not values of ${typeName(type)}`);
}

type OverResults = (site: CallSite, array: Argument, results: Argument) => Argument;

/** A function of an optional lambda and arrays. `expand` gets the first array, and `lambdaResults`. */
export function higherOrder(names: string, summary: string, sample: Sample, expand: OverResults): ScalarFunction {
  return scalar(names, summary, sample, {
    takes: ["any", "any*"],
    lambda: (site, count) => parameterTypes(site, site.args, count),
    expand: (site) => {
      const arrays = besidesLambda(site);
      return expand(site, arrays[0], lambdaResults(site, arrays));
    },
  });
}
