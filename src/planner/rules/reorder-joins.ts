import type { Span } from "../../common/errors.js";
import { isDeterministic } from "../../expressions/binding.js";
import { call } from "../../expressions/build.js";
import type { Expression } from "../../expressions/expression.js";
import { conjoin, conjuncts, withFilter } from "../conditions.js";
import { type Element, JoinGraph, type Member } from "../join-order/graph.js";
import { bestJoinTree, type JoinTree } from "../join-order/search.js";
import { mirrored } from "../mirror.js";
import type { JoinStep, Plan } from "../plan.js";
import { pushFilters } from "../push-filters.js";
import { defineRule, type RuleContext } from "../rule.js";
import { joined } from "../steps.js";
import { expressionsOf, mapInputs, withInputs } from "../traverse.js";

/** The greedy search takes about the third power of this many steps. */
const MOST_RELATIONS = 128;

/** The step as a join that is inner or treats each left row on its own, if it can move. */
function asMovableJoin(step: Plan): JoinStep | undefined {
  if (step.kind !== "join" || step.type === "full" || !expressionsOf(step).every(isDeterministic)) return undefined;
  if (step.type === "inner") return step.any || step.asof || step.keys.length > 0 ? undefined : step;
  return step.type.startsWith("right") ? mirrored(step) : step;
}

/** Takes a tree of joins apart. Gives the number of its relations. */
function collect(step: Plan, elements: Element[]): number {
  const addConditions = (condition: Expression | undefined): void => {
    for (const part of conjuncts(condition)) elements.push({ condition: part });
  };
  if (step.kind === "filter" && isDeterministic(step.condition) && asMovableJoin(step.inputs[0])) {
    const count = collect(step.inputs[0], elements);
    addConditions(step.condition);
    return count;
  }
  const join = asMovableJoin(step);
  if (!join) {
    elements.push({ relation: step });
    return 1;
  }
  const left = collect(join.inputs[0], elements);
  if (join.type !== "inner") {
    elements.push({ relation: join.inputs[1], join, left });
    return left + 1;
  }
  const right = collect(join.inputs[1], elements);
  addConditions(join.condition);
  return left + right;
}

function build(root: JoinTree, graph: JoinGraph, span: Span | undefined, context: RuleContext): Plan {
  const { conventions } = context;
  const equality = (a: Member, b: Member): Expression => {
    const [left, right] = [a.column, b.column];
    return call("equals", [left, right], conventions, graph.spanOfEquality(left, right));
  };
  const unplaced = new Set(graph.predicates);
  const predicatesFor = ({ relations }: JoinTree): Expression[] =>
    [...unplaced]
      .filter((one) => one.needs.every((needed) => relations.includes(needed)) && unplaced.delete(one))
      .map(({ condition }) => condition);

  function visit(tree: JoinTree): Plan {
    if (!tree.sides) {
      const [position] = tree.relations;
      const within = graph.classes.flatMap((members) => {
        const [first, ...others] = members.filter(({ relation }) => relation === position);
        return others.map((other) => equality(first, other));
      });
      return pushFilters(graph.relations[position], [...within, ...predicatesFor(tree)], context);
    }
    const [left, right] = tree.sides;
    if (right.attachment) {
      const inputs = [visit(left), graph.relations[right.relations[0]]];
      return withFilter(withInputs(right.attachment.join, inputs), predicatesFor(tree), conventions);
    }
    const inputs = [visit(left), visit(right)] as const;
    const keys = graph.classes.flatMap((members) => {
      const [a, b] = [left, right].map((side) => members.find(({ relation }) => side.relations.includes(relation)));
      return a && b ? [equality(a, b)] : [];
    });
    const condition = conjoin([...keys, ...predicatesFor(tree)], conventions);
    return joined("inner", ...inputs, condition, condition?.span ?? span);
  }
  return visit(root);
}

function reorder(plan: Plan, context: RuleContext): Plan {
  const elements: Element[] = [];
  const count = collect(plan, elements);
  // Two relations have only one order but for the build side, which has a rule of its own.
  if (count < 3) return mapInputs(plan, (input) => reorder(input, context));
  if (count > MOST_RELATIONS) {
    context.decline(`more than ${MOST_RELATIONS} tables are joined, so they keep their written order`, plan.span);
    return plan;
  }
  const planned = elements.map((element) =>
    "relation" in element ? { ...element, relation: reorder(element.relation, context) } : element,
  );
  const graph = new JoinGraph(planned, context.estimator);
  return build(bestJoinTree(graph, context.estimator), graph, plan.span, context);
}

export const reorderJoins = defineRule({
  name: "reorder_joins",
  summary: "Joins run in the order with the lowest estimated cost, whatever order they were written in.",
  on: ["join"],
  apply: reorder,
});
