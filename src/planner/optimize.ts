import { fail, type Span } from "../common/errors.js";
import { conventionsOf, type Settings } from "../common/settings.js";
import { didYouMean } from "../common/suggest.js";
import type { Expression } from "../expressions/expression.js";
import { type IdAllocator, outputColumns, passThrough } from "./columns.js";
import { Estimator } from "./estimates/estimator.js";
import { withEstimates } from "./estimates/step-costs.js";
import type { ParameterValues } from "./parameters.js";
import type { Plan } from "./plan.js";
import type { Alternative, ForcingSetting, Rule, RuleContext } from "./rule.js";
import { rules } from "./rules/index.js";
import { forEachStep } from "./traverse.js";

/** An alternative has a cost unless it was impossible. `reason` says why it was, or why it won despite its cost. */
export type Considered = Readonly<{ name: string; cost?: number; chosen: boolean; reason?: string }>;

export type TraceEntry =
  | Readonly<{ rule: string; outcome: "chose"; subject: string; span?: Span; alternatives: readonly Considered[] }>
  | Readonly<{ rule: string; outcome: "fired" }>
  | Readonly<{ rule: string; outcome: "declined"; reason: string; expression?: Expression; span?: Span }>;

export type OptimizedPlan = Readonly<{ plan: Plan; trace: readonly TraceEntry[] }>;

export type OptimizerOptions = Readonly<{
  ids: IdAllocator;
  settings: Settings;
  /** For estimates alone: the plan must suit any other values too. */
  parameters?: ParameterValues;
}>;

function enabledRules(disabled: string): readonly Rule[] {
  if (disabled === "") return rules;
  const names = disabled.split(/[\s,]+/).filter(Boolean);
  const known = rules.map(({ name }) => name);
  for (const name of names.filter((one) => one !== "all")) {
    const rule = rules.find((candidate) => candidate.name === name);
    if (!rule) fail("BAD_ARGUMENTS", `disabled_rules names no rule ${name}`, { hint: didYouMean(name, known) });
    if (rule.required) fail("BAD_ARGUMENTS", `The rule ${name} cannot be disabled: no plan could run without it`);
  }
  return rules.filter(({ name, required }) => required || !(names.includes(name) || names.includes("all")));
}

function cheapest<Result>(
  offered: readonly Alternative<Result>[],
  setting: ForcingSetting | undefined,
  settings: Settings,
): Readonly<{ result: Result; alternatives: Considered[] }> {
  const possible = offered.filter((one) => "plan" in one);
  const forced = possible.filter(({ key }) => setting && key === settings[setting]);
  const best = (forced.length > 0 ? forced : possible).reduce((a, b) => (b.cost < a.cost ? b : a));
  const why = setting && forced.length > 0 ? `${setting} is '${settings[setting]}'` : undefined;
  const alternatives = offered.map((one): Considered => {
    if ("impossible" in one) return { name: one.name, chosen: false, reason: one.impossible };
    return { name: one.name, cost: one.cost, chosen: one === best, reason: one === best ? why : undefined };
  });
  return { result: best.plan, alternatives };
}

function kindsIn(plan: Plan): Set<Plan["kind"]> {
  const kinds = new Set<Plan["kind"]>();
  forEachStep(plan, ({ kind }) => kinds.add(kind));
  return kinds;
}

/** Rules may reorder a step's columns and leave extra ones, but not those of a projection at the root. */
function withProjectedResult(plan: Plan, result: Plan): Plan {
  if (plan.kind === "project") return plan;
  return { kind: "project", inputs: [plan], items: outputColumns(result).map(passThrough), span: result.span };
}

/**
 * Makes the analyzer's plan into one that a pipeline can be built from, with the same result columns in the same order.
 * It draws on the statistics of the plan's tables, so it holds for their snapshot and no other.
 */
export function optimize(original: Plan, { ids, settings, parameters }: OptimizerOptions): OptimizedPlan {
  const trace: TraceEntry[] = [];
  let plan = withProjectedResult(original, original);
  let kinds = kindsIn(plan);
  let rule = "";
  const context: RuleContext = {
    ids,
    settings,
    conventions: conventionsOf(settings),
    estimator: new Estimator(() => plan, settings, parameters),
    decline(reason, subject) {
      const place = subject && "kind" in subject ? { expression: subject, span: subject.span } : { span: subject };
      trace.push({ rule, outcome: "declined", reason, ...place });
    },
    choose(subject, span, offered, setting) {
      const { result, alternatives } = cheapest(offered, setting, settings);
      trace.push({ rule, outcome: "chose", subject, span, alternatives });
      return result;
    },
  };
  for (const { name, on, apply } of enabledRules(settings.disabled_rules)) {
    if (on && !on.some((kind) => kinds.has(kind))) continue;
    rule = name;
    const rewritten = apply(plan, context);
    if (rewritten === plan) continue;
    trace.push({ rule, outcome: "fired" });
    plan = withProjectedResult(rewritten, original);
    kinds = kindsIn(plan);
  }
  return { plan: withEstimates(plan, context.estimator), trace };
}
