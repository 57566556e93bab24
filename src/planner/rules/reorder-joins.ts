import type { Span } from "../../common/errors.js";
import { isDeterministic } from "../../expressions/binding.js";
import { call } from "../../expressions/build.js";
import type { Expression } from "../../expressions/expression.js";
import { conjoin, conjuncts } from "../conditions.js";
import { contains, JoinGraph, type Member } from "../join-order/graph.js";
import { bestJoinTree, type JoinTree } from "../join-order/search.js";
import type { JoinStep, Plan } from "../plan.js";
import { isPlainInnerJoin, pushFilters } from "../push-filters.js";
import { defineRule, type RuleContext } from "../rule.js";
import { mapInputs } from "../traverse.js";

const isReorderable = (plan: Plan): plan is JoinStep =>
  isPlainInnerJoin(plan) && plan.keys.length === 0 && (!plan.condition || isDeterministic(plan.condition));

function build(root: JoinTree, graph: JoinGraph, span: Span | undefined, context: RuleContext): Plan {
  const equality = (a: Member, b: Member): Expression =>
    call("equals", [a.column, b.column], context.conventions, a.column.span);
  const unplaced = new Set(graph.predicates);
  const predicatesFor = ({ set }: JoinTree): Expression[] =>
    [...unplaced].filter((one) => contains(set, one.needs) && unplaced.delete(one)).map(({ condition }) => condition);

  function visit(tree: JoinTree): Plan {
    const { parts } = tree;
    if (typeof parts === "number") {
      const within = graph.classes.flatMap(({ members }) => {
        const [first, ...others] = members.filter(({ relation }) => relation === parts);
        return others.map((other) => equality(first, other));
      });
      return pushFilters(graph.relations[parts], [...within, ...predicatesFor(tree)], context);
    }
    const inputs = [visit(parts[0]), visit(parts[1])] as const;
    const keys = graph.classes.flatMap(({ members }) => {
      const [left, right] = parts.map(({ set }) => members.find(({ bit }) => set & bit));
      return left && right ? [equality(left, right)] : [];
    });
    const condition = conjoin([...keys, ...predicatesFor(tree)], context.conventions);
    return { kind: "join", type: "inner", inputs, keys: [], condition, span: condition?.span ?? span };
  }
  return visit(root);
}

function reorder(plan: Plan, context: RuleContext): Plan {
  // Two relations have only one order but for the build side, which has a rule of its own.
  if (!isReorderable(plan) || !plan.inputs.some(isReorderable)) {
    return mapInputs(plan, (input) => reorder(input, context));
  }
  const relations: Plan[] = [];
  const conditions: Expression[] = [];
  const collect = (step: Plan): void => {
    if (isReorderable(step)) {
      step.inputs.forEach(collect);
      conditions.push(...conjuncts(step.condition));
    } else relations.push(reorder(step, context));
  };
  collect(plan);
  const graph = new JoinGraph(relations, conditions, context.estimator);
  return build(bestJoinTree(graph), graph, plan.span, context);
}

export const reorderJoins = defineRule({
  name: "reorder_joins",
  summary: "Inner joins run in the order with the lowest estimated cost, whatever order they were written in.",
  on: ["join"],
  apply: reorder,
});
