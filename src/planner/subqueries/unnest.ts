/** Frees each kind of step of a subquery from the outer columns that it or its inputs read. */
import { fail } from "../../common/errors.js";
import { canFail, isDeterministic } from "../../expressions/binding.js";
import { call, constant, reference } from "../../expressions/build.js";
import type { Column, ColumnId, Expression } from "../../expressions/expression.js";
import { types } from "../../types/data-type.js";
import { outputColumns, passThrough } from "../columns.js";
import { conjuncts, withFilter } from "../conditions.js";
import type { Computed, LimitStep, Plan, ProjectStep, UnionAllStep, ValuesStep } from "../plan.js";
import type { StepOf } from "../rule.js";
import { freshColumns, numbered, projected } from "../steps.js";
import { expressionsOf, mapExpressions, rewriteUp, withInputs } from "../traverse.js";
import { bound, type Correlation, plain, type Unnested } from "./correlation.js";
import { unnestAggregate } from "./unnest-aggregate.js";
import { filterPart, unnestJoin } from "./unnest-join.js";

function unnestProject(step: ProjectStep, part: Unnested, correlation: Correlation): Unnested {
  const items: Computed[] = [];
  const delayed = new Map<ColumnId, Expression>();
  for (const { column, expression: written } of step.items) {
    const expression = correlation.resolve(written, part);
    const waits =
      part.padded || correlation.isReadBy(expression) || (correlation.hasStrayRows(part) && canFail(expression));
    // A delayed expression is computed at each place that reads it.
    if (waits && !isDeterministic(expression)) return unnestProject(step, correlation.bind(part), correlation);
    if (waits) delayed.set(column.id, expression);
    else items.push({ column, expression });
  }
  const given = new Set(items.map(({ column }) => column.id));
  const carried = correlation.carried(part, [...delayed.values()]).filter(({ id }) => !given.has(id));
  return { ...part, delayed, plan: projected(part.plan, [...items, ...carried.map(passThrough)]) };
}

/** A step that gives its input's columns. One that looks at several rows at a time does so in `partitioned`. */
function unnestPassing<Step extends Plan>(
  step: Step,
  part: Unnested,
  correlation: Correlation,
  partitioned?: (step: Step, keys: readonly Expression[]) => Plan,
): Unnested {
  const { input, translate } = correlation.prepare(part, expressionsOf(step), { inPartitions: Boolean(partitioned) });
  const plan = withInputs(mapExpressions(step, translate), [input.plan]) as Step;
  return { ...input, plan: partitioned?.(plan, correlation.partitionsOf(input)) ?? plan };
}

/** The first rows of each partition. Numbering them spares a sort of all partitions together. */
function limitedInPartitions(limit: LimitStep, keys: readonly Expression[], { context }: Correlation): Plan {
  const { inputs, count, offset, ties, span } = limit;
  if (keys.length === 0) return limit;
  const [input] = inputs;
  if (input.kind !== "sort" && !ties) return { kind: "limitBy", inputs, keys, count, offset, span };
  const [rows, order] = input.kind === "sort" ? [input.inputs[0], input.keys] : [input, ties ?? []];
  const places = numbered(rows, "row_number", keys, order, context);
  const ranks = ties ? numbered(places, "rank", keys, order, context) : places;
  const compare = (name: string, { calls }: typeof places, place: number): Expression =>
    call(name, [reference(calls[0].column), constant(types.UInt64, BigInt(place))], context.conventions, span);
  const conditions = [
    ...(offset > 0 ? [compare("greater", places, offset)] : []),
    ...(count < Infinity ? [compare("lessOrEquals", ranks, count === 0 ? 0 : offset + count)] : []),
  ];
  return withFilter(ranks, conditions, context.conventions);
}

function unnestLimit(step: LimitStep, part: Unnested, correlation: Correlation): Unnested {
  if (part.padded && step.offset === 0 && step.count > 0) return part;
  return unnestPassing(step, part, correlation, (limit, keys) => limitedInPartitions(limit, keys, correlation));
}

/** A union or a recursion, whose inputs all give the domain as further columns. */
function unnestBranches<Step extends UnionAllStep | StepOf<"recursiveCte">>(
  step: Step,
  correlation: Correlation,
  domain = freshColumns(correlation.outer, correlation.context.ids),
): Unnested {
  const parts = step.inputs.map((input) => correlation.bind(unnest(input, correlation)));
  const inputs = parts.map(({ plan }) => plan);
  const sources = parts.map((part, i) => [...step.sources[i], ...part.domain.map(({ id }) => id)]);
  return bound(withInputs({ ...step, sources, columns: [...step.columns, ...domain] }, inputs), domain);
}

function unnestValues(step: ValuesStep, correlation: Correlation): Unnested {
  const { columns, rows, span } = step;
  const oneRow: Plan = { kind: "values", inputs: [], columns: [], rows: [[]], span };
  const inputs = rows.map((row) =>
    projected(
      oneRow,
      freshColumns(columns, correlation.context.ids).map((column, i) => ({ column, expression: row[i] })),
    ),
  );
  const sources = inputs.map((input) => outputColumns(input).map(({ id }) => id));
  return unnestBranches({ kind: "unionAll", inputs, columns, sources, span }, correlation);
}

/** Makes the scans of a common table that has gained `domain` read only the rows for the current outer values. */
function readingOwnRows(plan: Plan, id: number, domain: readonly Column[], correlation: Correlation): Plan {
  const { outer, context } = correlation;
  return rewriteUp(plan, (scan) => {
    if (scan.kind !== "cteScan" || scan.id !== id) return scan;
    const added = freshColumns(domain, context.ids);
    const sources = [...scan.sources, ...domain.map((column) => column.id)];
    const wider = { ...scan, columns: [...scan.columns, ...added], sources };
    return withFilter(wider, correlation.sameValues(outer, added), context.conventions);
  });
}

function unnestCte(step: StepOf<"cte">, correlation: Correlation): Unnested {
  const [written, body] = step.inputs;
  const definition = correlation.isReadIn(written) ? correlation.bind(unnest(written, correlation)) : plain(written);
  const reading = definition.domain ? readingOwnRows(body, step.id, definition.domain, correlation) : body;
  const part = unnest(reading, correlation);
  return { ...part, plan: withInputs(step, [definition.plan, part.plan]) };
}

export function unnest(step: Plan, correlation: Correlation): Unnested {
  if (!correlation.isReadIn(step)) return plain(step);
  const input = (): Unnested => unnest(step.inputs[0] as Plan, correlation);
  switch (step.kind) {
    case "values":
      return unnestValues(step, correlation);
    case "filter":
      return filterPart(input(), conjuncts(step.condition), correlation);
    case "project":
      return unnestProject(step, input(), correlation);
    case "aggregate":
      return unnestAggregate(step, input(), correlation);
    case "join":
    case "dependentJoin":
      return unnestJoin(step, (side) => unnest(side, correlation), correlation);
    case "limit":
      return unnestLimit(step, input(), correlation);
    case "limitBy":
      return unnestPassing(step, input(), correlation, (own, keys) => ({ ...own, keys: [...keys, ...own.keys] }));
    case "window":
      return unnestPassing(step, input(), correlation, (own, keys) => ({
        ...own,
        partitionBy: [...keys, ...own.partitionBy],
      }));
    case "sort":
      // If a later step needs the domain, it must be joined in below the sort: a join keeps no order.
      return unnestPassing(step, input(), correlation, (same) => same);
    case "arrayJoin":
      return unnestPassing(step, input(), correlation);
    case "unionAll":
      return unnestBranches(step, correlation);
    case "cte":
      return unnestCte(step, correlation);
    case "recursiveCte": {
      const domain = freshColumns(correlation.outer, correlation.context.ids);
      const round = readingOwnRows(step.inputs[1], step.id, domain, correlation);
      return unnestBranches(withInputs(step, [step.inputs[0], round]), correlation, domain);
    }
    default:
      return fail("NOT_IMPLEMENTED", "This clause cannot be in a subquery that reads the query around it", step);
  }
}
