/** What the PostgreSQL and Ignite styles both need to know of a step. */
import type { ConditionDescription, IndexDescription, StepDescription } from "./description.js";

/** Unlike the others, these find rows by searching sorted keys. */
const SEARCHED_INDEXES = ["PrimaryKey", "Secondary"];

export type Search = Readonly<{ index: IndexDescription; name: string; bounds: string }>;

function conjunction(conditions: readonly ConditionDescription[]): string | undefined {
  const texts = conditions.map(({ text }) => (conditions.length > 1 && text.includes(" OR ") ? `(${text})` : text));
  return texts.join(" AND ") || undefined;
}

/** The index whose keys a scan searches, if any, and the conditions that only filter what it reads. */
export function accessOf({ read, facts }: StepDescription): Readonly<{ search?: Search; filter?: string }> {
  const position = read?.indexes.findLastIndex(({ type, condition }) => SEARCHED_INDEXES.includes(type) && condition);
  if (!read || position === undefined || position < 0) return { filter: facts.filter };
  const index = read.indexes[position];
  return {
    search: { index, name: index.name ?? "primary_key", bounds: index.condition },
    filter: conjunction(read.conditions.filter(({ indexes }) => !indexes.includes(position))),
  };
}

export const isTableFunction = ({ kind, facts }: StepDescription): boolean =>
  kind === "scan" && !/^[^(]+\./.test(facts.table ?? "");

/** A projection that only picks and renames columns. */
export const computesNothing = ({ kind, facts }: StepDescription): boolean =>
  kind === "project" && !facts.expressions?.length;
