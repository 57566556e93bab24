import { fail } from "../../common/errors.js";
import { isBlocking } from "../../expressions/binding.js";
import { reference } from "../../expressions/build.js";
import { type Column, columnsOf, type Expression } from "../../expressions/expression.js";
import { favoursSmall } from "../../kernels/join/bands.js";
import { fillsRight } from "../../planner/columns.js";
import { searchedBounds } from "../../planner/join-bounds.js";
import type { AsofCondition, JoinStep } from "../../planner/plan.js";
import { isNested, nullable, typeName, types } from "../../types/data-type.js";
import { lanesFor, typesOf, withKeys } from "../collect.js";
import { defer } from "../graph.js";
import type { Pipe, PipelineBuilder } from "../pipe.js";
import { sortedPipe } from "../sort/sorted-pipe.js";
import { project } from "../steps/expression.js";
import type { BuildShape } from "./build.js";
import { buildRowsSource } from "./build-rows.js";
import { addBuildStages } from "./build-stages.js";
import { givesBuildRows, givesOnlyBuildRows, type JoinShape } from "./joiner.js";
import { joiningTransform, type ProbeConfig } from "./probe.js";

/** A join apart from its inputs. */
export type JoinSpec = Pick<
  JoinStep,
  "type" | "keys" | "condition" | "any" | "asof" | "searchesRange" | "fillsDefaults" | "runtimeFilters" | "span"
> &
  Readonly<{
    columns: readonly Column[];
    expected: Readonly<{ probeRows: number; buildRows: number; rows: number }>;
    /** The mark is that of an IN on the one key, with its NULLs. */
    isThreeValued?: boolean;
    gathers?: boolean;
  }>;

/** The build columns that the join gives or that its condition reads. */
export function payloadColumns({ columns, condition }: JoinSpec, build: Pipe): Column[] {
  const needed = new Set(columns.map(({ id }) => id));
  if (condition) columnsOf(condition, needed);
  return build.columns.filter(({ id }) => needed.has(id));
}

export const fillerOf = ({ type, fillsDefaults }: JoinSpec): BuildShape["filler"] =>
  fillsRight(type) ? (fillsDefaults ? "defaults" : "nulls") : undefined;

export function joinShapeOf(
  spec: JoinSpec,
  probe: Pipe,
  payload: readonly Column[],
  bounded: readonly Expression[] = [],
): JoinShape {
  const { type, keys, condition, any, asof, columns, expected, span } = spec;
  return {
    type,
    takesOne: any && !asof && type === "inner" ? "both" : any || asof ? "probe" : undefined,
    probeIds: probe.ids,
    buildIds: payload.map(({ id }) => id),
    keys: keys.map(({ left }) => left),
    bounded,
    condition,
    columns,
    expectedRows: expected.rows,
    span,
  };
}

/** Ids below those that `withKeys` gives. */
const FIRST_BOUND_ID = -100_000;

/** The build side's payload, bounds and keys, sorted if there are bounds. */
function prepareBuild(spec: JoinSpec, input: Pipe, bounds: readonly AsofCondition[], builder: PipelineBuilder) {
  const bounded = bounds.map(({ right }, i) => ({ id: FIRST_BOUND_ID - i, name: "bound", type: right.type }));
  const payload = [...payloadColumns(spec, input), ...bounded];
  const computed = [...input.columns.map((column) => reference(column)), ...bounds.map(({ right }) => right)];
  const { pipe, positions } = withKeys(
    project(input, computed, [...input.columns, ...bounded]),
    payload,
    spec.keys.map(({ right }) => right),
    (key) => isNested(key.type),
  );
  if (bounds.length === 0) return { pipe, positions, payload };
  const keys = [
    ...positions.map((position) => ({ position, descending: false, nullsFirst: false })),
    { position: payload.length - bounds.length, descending: favoursSmall(bounds[0].operator), nullsFirst: true },
  ];
  const sorting = { keys, columns: pipe.columns, expectedRows: spec.expected.buildRows };
  return { pipe: sortedPipe(pipe, sorting, builder), positions, payload };
}

/** `probe` is called once the run-time filters are published. */
export function hashJoin(spec: JoinSpec, buildInput: Pipe, probe: () => Pipe, builder: PipelineBuilder): Pipe {
  const { type, keys, condition, any, asof, columns, expected, runtimeFilters = [], isThreeValued = false } = spec;
  if (asof && isNested(asof.right.type)) {
    fail("ILLEGAL_TYPE_OF_ARGUMENT", `ASOF JOIN cannot look for the closest ${typeName(asof.right.type)}`, {
      span: spec.span,
    });
  }
  const bounds = asof ? [asof] : searchedBounds(spec, new Set(buildInput.ids), expected.buildRows);
  const { pipe, positions, payload } = prepareBuild(spec, buildInput, bounds, builder);
  const lanes = lanesFor(expected.buildRows, pipe, builder);
  const splits = !any && !asof && (type === "inner" || type === "right" || givesOnlyBuildRows(type));
  const asksPresence = !condition && !asof && (type === "semi" || type === "anti" || type === "mark");
  const buildShape: BuildShape = {
    types: pipe.columns.map((column, i) =>
      i >= payload.length && isNested(column.type) ? nullable(types.String) : column.type,
    ),
    payload: payload.length,
    keys: positions,
    nullSafe: keys.map(({ nullSafe }) => nullSafe),
    purpose: asksPresence ? "presence" : "rows",
    filler: fillerOf(spec),
    filtered: runtimeFilters,
    bounds: bounds.map(({ operator }, i) => ({ operator, position: payload.length - bounds.length + i })),
    notesNulls: isThreeValued,
    canSpill: keys.length > 0 || splits,
    lanes,
  };
  const marks = givesBuildRows(type) || Boolean(any && type === "inner");
  const built = addBuildStages(
    pipe,
    buildShape,
    { marks, splits, filterIds: runtimeFilters.map(({ id }) => id) },
    builder,
  );
  const probing = probe();
  const shape = joinShapeOf(
    spec,
    probing,
    payload,
    bounds.map(({ left }) => left),
  );
  const config = defer([built], ({ get }): ProbeConfig => {
    const { rows, hasNullKey: buildHasNull } = get(built);
    return {
      shape: isThreeValued && rows > 0 ? { unknowns: { buildHasNull }, ...shape } : shape,
      built: get(built),
      probeTypes: typesOf(probing.columns),
      gathers: Boolean(spec.gathers),
      answersEachBlock: probing.loops,
    };
  });
  const needs = [config];
  // Two small inputs can make a great many pairs.
  const pairs = keys.length === 0 ? expected.probeRows * expected.buildRows : expected.rows;
  const blocking =
    [...shape.keys, ...(condition ? [condition] : [])].some(isBlocking) ||
    pairs > 16 * builder.settings.max_rows_on_caller_thread;
  const joined = probing.add(joiningTransform, ({ get }) => get(config), columns, { needs, blocking });
  if (!givesBuildRows(type)) return joined;
  const rest = builder.source(buildRowsSource, ({ get }) => get(config), columns, {
    needs,
    lanes,
    rows: ({ get }) => get(built).rows,
  });
  return builder.union([joined, rest], columns);
}
