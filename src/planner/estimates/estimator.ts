import type { Settings } from "../../common/settings.js";
import { type Column, type ColumnId, type Expression, expressionKey } from "../../expressions/expression.js";
import { outputColumns } from "../columns.js";
import { columnsRead, conjuncts } from "../conditions.js";
import { bindParameters, type ParameterValues } from "../parameters.js";
import type { AggregateStep, Computed, Plan, ScanStep, WindowStep } from "../plan.js";
import { forEachStep, someStep } from "../traverse.js";
import { joinProfile } from "./join-rows.js";
import {
  bytesOf,
  type ColumnProfile,
  type Profile,
  profileOfExpression,
  storedColumn,
  unknownColumn,
  valuesSeen,
} from "./profile.js";
import { sampleCorrection } from "./samples.js";
import { filtered } from "./selectivity.js";

/** What an endless table counts as. */
const MOST_ROWS = 1e12;
const ROWS_WORTH_A_SAMPLE = 200_000;
const RECURSION_ROUNDS = 10;
const TYPICAL_ARRAY_LENGTH = 5;

type Lookup = Profile["column"];

function remembering(lookUp: Lookup): Lookup {
  const known = new Map<ColumnId, ColumnProfile | undefined>();
  return (id) => {
    if (!known.has(id)) known.set(id, lookUp(id));
    return known.get(id);
  };
}

/** The rows of a scan's table, before its filters. */
export function tableProfile({ table, columns }: ScanStep): Profile {
  const statistics = table.statistics();
  const rows = Math.max(1, Math.min(statistics.rows, MOST_ROWS));
  const lookUp: Lookup = (id) => {
    const column = columns.find((candidate) => candidate.id === id);
    return column && storedColumn(column.type, rows, statistics.column(column.name));
  };
  return { rows, column: remembering(lookUp) };
}

function computedColumns(items: readonly Computed[], input: Profile): Lookup {
  return (id) => {
    const item = items.find(({ column }) => column.id === id);
    return item && profileOfExpression(item.expression, input);
  };
}

/** The branches of a union mostly draw on the same values, unless each has a constant of its own. */
function unitedColumn(branches: readonly ColumnProfile[], rows: number): ColumnProfile {
  const domain = Math.max(branches.length, ...branches.map((branch) => branch.domain));
  const sourceRows = Math.max(rows, ...branches.map((branch) => branch.sourceRows));
  return { ...branches[0], domain, min: undefined, max: undefined, sourceRows };
}

function groupCount(keys: readonly Expression[], input: Profile): number {
  let [combinations, sourceRows, isUnique] = [1, input.rows, false];
  for (const key of keys) {
    const column = profileOfExpression(key, input);
    combinations *= Math.min(column.domain, column.matched ?? Infinity) + (column.nullShare > 0 ? 1 : 0);
    sourceRows = Math.max(sourceRows, column.sourceRows);
    isUnique ||= column.domain >= 0.9 * column.sourceRows && column.sourceRows >= input.rows;
  }
  return isUnique ? Math.min(input.rows, combinations) : valuesSeen(Math.min(combinations, 2 * sourceRows), input.rows);
}

function aggregateProfile({ keys, calls, grouping, groupLimit = Infinity }: AggregateStep, input: Profile): Profile {
  const sets = grouping?.sets.map((set) => set.map((i) => keys[i])) ?? [keys];
  const expressionsOf = (set: readonly Computed[]): Expression[] => set.map(({ expression }) => expression);
  const rows = sets.reduce((sum, set) => sum + groupCount(expressionsOf(set), input), 0);
  const ofKeys = computedColumns(keys, input);
  const column: Lookup = (id) => {
    const call = calls.find(({ column: own }) => own.id === id);
    if (call && (call.name === "min" || call.name === "max")) {
      return { ...unknownColumn(call.column.type, rows), groupRows: Math.max(1, input.rows / rows) };
    }
    const key = ofKeys(id);
    return key && keys.length === 1 ? { ...key, sourceRows: Math.max(rows, key.domain) } : key;
  };
  return { rows: Math.max(1, Math.min(rows, groupLimit)), column };
}

/** Estimates the results of the steps of one query from the statistics of its tables. */
export class Estimator {
  readonly #known = new Map<Plan, Profile>();
  readonly #ctes = new Map<number, Plan>();
  readonly #widths = new Map<Plan, number>();
  readonly #corrections = new Map<string, number>();
  #searched: Plan | undefined;
  #samples: boolean | undefined;

  /** `currentPlan` gives the whole plan, in which the definitions of CTEs are looked up. */
  constructor(
    private readonly currentPlan: () => Plan,
    readonly settings: Settings,
    private readonly parameterValue?: ParameterValues,
  ) {}

  /** The expression with the values that its parameters have in this run. Later runs are taken to be alike. */
  readonly withKnownValues = (expression: Expression): Expression =>
    this.parameterValue ? bindParameters(expression, this.parameterValue) : expression;

  profile(plan: Plan): Profile {
    let profile = this.#known.get(plan);
    if (!profile) {
      const { rows, column } = this.#estimate(plan);
      profile = { rows, column: plan.kind === "scan" ? column : remembering(column) };
      this.#known.set(plan, profile);
    }
    return profile;
  }

  rows(plan: Plan): number {
    return this.profile(plan).rows;
  }

  /** See `Estimate.distinct`. */
  distinctStrings({ keys, calls, inputs }: AggregateStep): Map<string, number> {
    const input = this.profile(inputs[0]);
    const grouped = [
      ...keys.map(({ expression }) => expression),
      ...calls.flatMap((call) => (call.distinct ? call.args : [])),
    ];
    const strings = grouped.filter(({ type }) => type.kind === "String");
    return new Map(strings.map((string) => [expressionKey(string), groupCount([string], input)]));
  }

  partitions({ partitionBy, inputs }: WindowStep): number {
    return groupCount(partitionBy, this.profile(inputs[0]));
  }

  /** The bytes of a row. */
  width(plan: Plan): number {
    const width = this.#widths.get(plan) ?? this.widthOf(plan, outputColumns(plan));
    this.#widths.set(plan, width);
    return width;
  }

  /** The bytes of some of its columns. */
  widthOf(plan: Plan, columns: readonly Column[]): number {
    const profile = this.profile(plan);
    return columns.reduce((sum, { id, type }) => sum + (profile.column(id)?.bytes ?? bytesOf(type)), 0);
  }

  /** Says what a common table is that the current plan does not have yet. */
  define(id: number, definition: Plan): void {
    this.#ctes.set(id, definition);
  }

  /** The rows that a scan visits, before its filters. */
  rowsRead(scan: ScanStep): number {
    const { table, columns, filters, pathEstimate } = scan;
    if (pathEstimate) return pathEstimate.rows;
    const whole = tableProfile(scan);
    const leading = columns.find(({ name }) => name === table.sortOrder?.[0]?.column);
    const onKey = filters.filter((filter) => columnsRead(filter).every((id) => id === leading?.id));
    if (!leading || onKey.length === 0) return whole.rows;
    return Math.min(whole.rows, filtered(whole, onKey.map(this.withKnownValues)).rows + (table.granuleRows ?? 0));
  }

  /** A sample takes a millisecond or so to try, which only the order of large joins repays. */
  #joinsManyRows(): boolean {
    const root = this.currentPlan();
    const isLarge = (step: Plan): boolean =>
      step.kind === "scan" && step.table.statistics().rows >= ROWS_WORTH_A_SAMPLE;
    this.#samples ??= someStep(root, ({ kind }) => kind === "join") && someStep(root, isLarge);
    return this.#samples;
  }

  #scan(scan: ScanStep): Profile {
    const whole = tableProfile(scan);
    if (scan.filters.length === 0) return whole;
    const filters = scan.filters.map(this.withKnownValues);
    const { share, column } = filtered(whole, filters);
    let correction = 1;
    if (this.#joinsManyRows()) {
      // Rules make many copies of one scan.
      const key = filters.map(expressionKey).sort().join();
      correction = this.#corrections.get(key) ?? sampleCorrection(scan, filters, whole);
      this.#corrections.set(key, correction);
    }
    return { rows: Math.max(1, whole.rows * Math.min(1, share * correction)), column };
  }

  #cte(id: number): Profile {
    const root = this.currentPlan();
    if (root !== this.#searched) {
      this.#searched = root;
      forEachStep(root, (step) => {
        if (step.kind === "cte" || step.kind === "recursiveCte") this.#ctes.set(step.id, step.inputs[0]);
      });
    }
    const definition = this.#ctes.get(id);
    return definition ? this.profile(definition) : { rows: 1, column: () => undefined };
  }

  #estimate(plan: Plan): Profile {
    const inputs = plan.inputs.map((input) => this.profile(input));
    const [input] = inputs;
    const withRows = (rows: number): Profile => ({ rows: Math.max(1, rows), column: input.column });
    switch (plan.kind) {
      case "scan":
        return this.#scan(plan);
      case "values":
        return { rows: Math.max(1, plan.rows.length), column: () => undefined };
      case "filter":
        return filtered(input, conjuncts(plan.condition).map(this.withKnownValues));
      case "project":
        return { rows: input.rows, column: computedColumns(plan.items, input) };
      case "aggregate":
        return aggregateProfile(plan, input);
      case "join":
      case "dependentJoin":
        return joinProfile(plan, input, inputs[1]);
      case "topN":
        return withRows(Math.min(input.rows, plan.count));
      case "limit":
        return withRows(Math.min(input.rows - plan.offset, plan.count));
      case "limitBy":
        return withRows(Math.min(input.rows, groupCount(plan.keys, input) * plan.count));
      case "arrayJoin":
        return withRows(input.rows * TYPICAL_ARRAY_LENGTH);
      case "cte":
        return inputs[1];
      case "cteScan": {
        const source = this.#cte(plan.id);
        const column: Lookup = (id) => source.column(plan.sources[plan.columns.findIndex((own) => own.id === id)]);
        return { rows: source.rows, column };
      }
      case "unionAll":
      case "recursiveCte": {
        const total = inputs.reduce((sum, { rows }) => sum + rows, 0);
        const rows = plan.kind === "unionAll" ? total : total * RECURSION_ROUNDS;
        const column: Lookup = (id) => {
          const position = plan.columns.findIndex((own) => own.id === id);
          const branches = inputs.flatMap((branch, i) => branch.column(plan.sources[i][position]) ?? []);
          return branches.length > 0 ? unitedColumn(branches, rows) : undefined;
        };
        return { rows, column };
      }
      default:
        return input;
    }
  }
}
