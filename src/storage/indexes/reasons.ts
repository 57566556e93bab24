/** Why an index did not skip more, in a user's words. */
import { bindingOf } from "../../expressions/binding.js";
import { childrenOf, type Expression } from "../../expressions/expression.js";
import type { KeyDefinition } from "../part-schema.js";
import type { Condition } from "./condition.js";
import { chainTo } from "./implied.js";
import type { KeyUse } from "./key-search.js";

export function whyKeyStops(key: readonly KeyDefinition[], { used, limits }: KeyUse, whose = "the sort key"): string {
  const later = key.filter((_, i) => i >= used && limits[i].length > 0).map(({ sql }) => sql);
  const searched = key.slice(0, used).map(({ sql }) => sql);
  if (used === 0) {
    const first = `no condition compares ${key[0].sql}, which starts ${whose}, with a constant`;
    return later.length > 0 ? `${first}, so the one on ${later.join(", ")} cannot be searched for` : first;
  }
  const found = `searched for ${searched.join(", ")}`;
  if (later.length === 0) return found;
  const gap =
    limits[used].length > 0 ? `${searched.at(-1)} is not held to a few values` : `${key[used].sql} has no condition`;
  return `${found}, but not for ${later.join(", ")}, because ${gap}`;
}

function columnNamesIn(expression: Expression): string[] {
  return expression.kind === "column" ? [expression.name] : [...new Set(childrenOf(expression).flatMap(columnNamesIn))];
}

/** For a conjunct that no index could use. */
export function whyUnused(filter: Expression, condition: Condition): string {
  const columns = columnNamesIn(filter).join(" and ");
  if (condition.kind === "in") {
    const chain = chainTo(condition.subject, ({ kind }) => kind === "column");
    const culprit = chain?.findLast((call) => !bindingOf(call).binding.monotonic);
    if (culprit) return `${culprit.name} is not monotonic, so a range of ${columns} says nothing of its result`;
    if (chain?.length) return `the function around ${columns} cannot be undone over that column's values`;
    return chain
      ? `no index knows the values of ${columns}`
      : `it tests an expression of ${columns}, which no index holds`;
  }
  if (condition.kind === "or") return "no one index covers all the branches of its OR";
  const call = condition.kind === "unknown" ? condition.call : undefined;
  if (call?.name === "like")
    return `its pattern does not start with fixed text; an ngrambf_v1 index on ${columns} can serve it`;
  if (columnNamesIn(filter).length > 1)
    return `it compares ${columns} with each other, and not one of them with a constant`;
  return call
    ? `no index on ${columns} can answer ${call.name}`
    : "no index can answer the negation of this kind of test";
}
