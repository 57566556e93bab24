import type { CommonTableUse, QueryNode, QuerySource } from "../../analyzer/query-tree.js";
import { forEachSource, walk } from "../../analyzer/walk.js";
import { isDeterministic } from "../../expressions/binding.js";
import { reference } from "../../expressions/build.js";
import type { Plan } from "../plan.js";
import { idsOf, type Lowering, lowerNode } from "./queries.js";

/** Whether a query does more than pick rows and columns of a table, or might give other rows a second time. */
function isWorthKeeping(root: QueryNode): boolean {
  let worth = false;
  walk(root, {
    query(node) {
      if (node.kind !== "select") worth ||= node.kind !== "values" || !node.rows.flat().every(isDeterministic);
      else {
        const { grouping, distinct, limit, limitBy, derived, projection, where } = node;
        worth ||= Boolean(grouping || distinct || limit || limitBy || derived.size > 0);
        worth ||= ![...projection, ...(where ? [where] : [])].every(isDeterministic);
      }
    },
    source(source) {
      worth ||= source.kind === "join" || (source.kind === "table" && source.sample !== undefined);
    },
  });
  return worth;
}

type Kept = Readonly<{ use: CommonTableUse; plan: Plan }>;

/** The common tables that are computed once, however often they are read. The others are inlined at each use. */
export class SharedTables {
  private readonly readers = new Map<number, number>();
  /** Each comes after those that it reads. */
  private readonly kept = new Map<number, Kept>();

  constructor(root: QueryNode) {
    this.count(root);
  }

  private count(root: QueryNode): void {
    forEachSource(root, (source) => {
      const use = source.kind === "query" ? source.commonTable : undefined;
      if (!use?.definition) return true;
      const { id, materialized, definition } = use;
      const readers = this.readers.get(id) ?? 0;
      // ClickHouse computes a common table anew for each use, which shows if it is not deterministic.
      const isStandard = definition.conventions.semantics === "standard";
      if (readers === 0 && !(materialized ?? (isStandard && isWorthKeeping(definition)))) return true;
      this.readers.set(id, readers + 1);
      if (readers === 0) this.count(definition);
      return false;
    });
  }

  /** The steps that read a shared table, or undefined if this one is inlined. */
  scan({ commonTable: use, query, span }: QuerySource, lowering: Lowering): Plan | undefined {
    if (!use?.definition || !this.readers.has(use.id)) return undefined;
    const { id, name, definition } = use;
    // Its other uses lie in tables that are shared themselves.
    if (this.readers.get(id) === 1) {
      const items = query.columns.map((column, i) => ({ column, expression: reference(definition.columns[i]) }));
      return { kind: "project", inputs: [lowerNode(definition, lowering)], items };
    }
    if (!this.kept.has(id)) this.kept.set(id, { use, plan: lowerNode(definition, lowering) });
    return { kind: "cteScan", inputs: [], id, name, columns: query.columns, sources: idsOf(definition.columns), span };
  }

  around(root: Plan): Plan {
    return [...this.kept.values()].reduceRight(
      (rest, { use: { id, name, materialized }, plan }): Plan => ({
        kind: "cte",
        inputs: [plan, rest],
        id,
        name,
        materialized,
      }),
      root,
    );
  }
}
