import type { Span } from "../common/errors.js";
import type { Conventions, Settings } from "../common/settings.js";
import type { Expression } from "../expressions/expression.js";
import type { IdAllocator } from "./columns.js";
import type { Estimator } from "./estimates/estimator.js";
import type { Plan } from "./plan.js";
import { rewriteUp } from "./traverse.js";

export type StepOf<Kind extends Plan["kind"]> = Extract<Plan, { kind: Kind }>;

export type ForcingSetting = "join_algorithm" | "aggregation_algorithm" | "sort_algorithm" | "access_path";

/** One way to do something. `key` is the value of a setting that forces it. */
export type Alternative<Result> = Readonly<
  { name: string; key?: string } & ({ plan: Result; cost: number } | { impossible: string })
>;

export interface RuleContext {
  readonly ids: IdAllocator;
  readonly settings: Settings;
  /** For the calls that a rule makes up, such as the AND of two conditions. */
  readonly conventions: Conventions;
  readonly estimator: Estimator;
  /** Records, in a user's words, why the rule left something alone that looked like its business. */
  decline(reason: string, subject?: Expression | Span): void;
  /**
   * Takes the cheapest alternative, or the cheapest that the value of a setting names if there is such a one, and
   * records them all. The first must be possible.
   */
  choose<Result>(
    subject: string,
    span: Span | undefined,
    alternatives: readonly Alternative<Result>[],
    setting?: ForcingSetting,
  ): Result;
}

export type Rule = Readonly<{
  /** Also its switch: `SET disabled_rules = 'name'` may change speed, never an answer. */
  name: string;
  summary: string;
  /** The plan could not run without it, so it has no switch. */
  required?: boolean;
  /** The rule is skipped if the plan has no step of these kinds. */
  on?: readonly Plan["kind"][];
  /** Gives the same plan back if there was nothing to do. */
  apply(plan: Plan, context: RuleContext): Plan;
}>;

/** A rule that walks the whole plan itself. */
export const defineRule = (rule: Rule): Rule => rule;

type StepRule<Kind extends Plan["kind"]> = Omit<Rule, "on" | "apply"> &
  Readonly<{ on: readonly Kind[]; rewrite(step: StepOf<Kind>, context: RuleContext): Plan }>;

/** A rule that is shown each step of the given kinds, from the leaves up. */
export function defineStepRule<const Kind extends Plan["kind"]>({ rewrite, ...rule }: StepRule<Kind>): Rule {
  const wanted = (step: Plan): step is StepOf<Kind> => rule.on.includes(step.kind as Kind);
  return {
    ...rule,
    apply: (plan, context) => rewriteUp(plan, (step) => (wanted(step) ? rewrite(step, context) : step)),
  };
}
