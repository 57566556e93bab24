/** From a scan's conditions to the ranges of a sorted key that can hold its rows. */
import type { Expression } from "../../expressions/expression.js";
import type { KeyDefinition } from "../part-schema.js";
import { type Condition, valuesAllowed } from "./condition.js";
import { allowedFor } from "./implied.js";
import { type KeySearch, keySearchOf } from "./primary-index.js";
import { intersectionOf, type ValueSet } from "./value-set.js";

export type Conjunct = Readonly<{ filter: Expression; condition: Condition }>;

export type KeyUse = KeySearch &
  Readonly<{
    /** For each element of the key, the conjuncts that limit it, and what they leave. */
    limits: readonly (readonly Readonly<{ filter: Expression; set: ValueSet }>[])[];
    /** The conjuncts that `ranges` come from. */
    conditions: readonly Expression[];
  }>;

export function useOfKey(keys: readonly KeyDefinition[], conjuncts: readonly Conjunct[]): KeyUse {
  const limits = keys.map(({ expression }) =>
    conjuncts.flatMap(({ filter, condition }) => {
      const set = valuesAllowed(condition, (leaf) => allowedFor(leaf, expression));
      return set ? [{ filter, set }] : [];
    }),
  );
  const { ranges, used } = keySearchOf(
    keys.map(({ expression, descending }, i) => ({
      allowed: limits[i].length > 0 ? intersectionOf(limits[i].map(({ set }) => set)) : undefined,
      descending,
      isFloat: expression.type.kind === "Float",
    })),
  );
  const conditions = [...new Set(limits.slice(0, used).flatMap((each) => each.map(({ filter }) => filter)))];
  return { ranges, used, limits, conditions };
}
