import type { Joining, RemoteTable } from "../../catalog/remote-table.js";
import { Refusal } from "../../remote/dialect.js";
import { dialects } from "../../remote/dialects/index.js";
import { serverKey } from "../../remote/server.js";
import { isDate, isPlainString } from "../../types/data-type.js";
import { fillsLeft } from "../columns.js";
import { matchedRows } from "../estimates/join-rows.js";
import { costsOf } from "../estimates/step-costs.js";
import { scannedAs, unwidened } from "../lineage.js";
import { mirrored } from "../mirror.js";
import { inOrder } from "../ordering.js";
import type { JoinKey, JoinStep, Plan, ScanStep, SortKey } from "../plan.js";
import { fragmentOfScan, isRemoteScan, withFirstRows } from "../remote/fragment.js";
import { type Alternative, defineRule, type RuleContext } from "../rule.js";
import { definitionsOf, substitute } from "../substitute.js";
import { forEachStep, rewriteUp, withInputs } from "../traverse.js";
import { mergeJoin } from "./choose-join-algorithm.js";

// In nanoseconds.
const FETCHED_ROW = { PostgreSQL: 600, MySQL: 1600, ClickHouse: 1000, Glasshouse: 200 };
/** The rows of a statement with parameters come as text. */
const TEXT_ROW = 3000;
/** For the server to pass over a row, to find a key in an index, to follow an index, and to sort a row. */
const SCANNED_ROW = 60;
const SENT_KEY = 3000;
const INDEX_ORDER_ROW = 150;
const SORTED_ROW = 600;
/** For one statement to wait for another. */
const WAIT = 1_000_000;
/** Half of what a list may hold, since the count is a guess. */
const MOST_LISTED_KEYS = 5000;
const MOST_BATCHED_KEYS = 1_000_000;

const HASH = "hash join of every row";
const LIST = "hash join that sends its keys as a filter";
const BATCHES = "nested loop that sends batches of keys";
const MERGE = "merge join on the server's order";

type RemoteScan = ScanStep & { table: RemoteTable };

/** `served` are the scans that work for the join, each with what it must know of that. */
type Way = Readonly<{ join: Plan; served: ReadonlyMap<Plan, Joining["batches"]> }>;
type Choice = Alternative<Way>;

const cheapestOf = (choices: readonly Choice[]): Choice =>
  choices.reduce((a, b) => ("cost" in b && (!("cost" in a) || b.cost < a.cost) ? b : a));

const shownCost = (cost: number): string => `${Number((cost / 1e6).toPrecision(2)).toLocaleString("en")} ms`;

/** The remote scans whose rows reach a join with no more than being filtered, projected or united. */
function feeding(plan: Plan): RemoteScan[] {
  if (isRemoteScan(plan)) return [plan];
  const passes = plan.kind === "project" || plan.kind === "filter" || plan.kind === "unionAll";
  return passes ? plan.inputs.flatMap(feeding) : [];
}

class JoinChooser {
  private readonly hashCost: number;

  /** `isOnlyRead` tells of a scan that no other in the query is on its server. */
  constructor(
    private readonly join: JoinStep,
    private readonly context: RuleContext,
    private readonly isOnlyRead: (scan: RemoteScan) => boolean,
  ) {
    this.hashCost = costsOf(join, context.estimator).totalCost + this.fetchCost(join.inputs.flatMap(feeding));
  }

  choose(): Plan {
    const { join, context } = this;
    const sendings = [join, mirrored(join)].flatMap((one) => one?.keys.map((key) => this.sendings(one, key)) ?? []);
    const served = new Map(join.inputs.flatMap(feeding).map((scan) => [scan, undefined]));
    const choices: Choice[] = [
      { name: HASH, key: "hash", plan: { join, served }, cost: this.hashCost },
      ...[0, 1].map((i) => cheapestOf(sendings.map((both) => both[i]))),
      this.merging(),
    ];
    const way = context.choose("how to join rows of another server", join.span, choices, "join_algorithm");
    const forced = context.settings.join_algorithm;
    const possible = choices.filter((one) => "plan" in one);
    // The setting may yet be met here, as by a sort before a merge.
    if (forced !== "auto" && !possible.some(({ key }) => key === forced)) return join;
    const [chosen, ...others] = possible.toSorted((a, b) => Number(b.plan === way) - Number(a.plan === way));
    const beside = others.map(({ name, cost }) => `; a ${name}, ${shownCost(cost)}`).join("");
    const why = forced === "auto" ? `expected to take ${shownCost(chosen.cost)}${beside}` : `as join_algorithm says`;
    const note = `${chosen.name}, ${why}`;
    return rewriteUp(way.join, (step) =>
      isRemoteScan(step) && way.served.has(step)
        ? { ...step, table: step.table.with({ joining: { note, batches: way.served.get(step) } }) }
        : step,
    );
  }

  private fetchCost(scans: readonly RemoteScan[]): number {
    return scans.reduce((sum, { table }) => sum + table.statistics().rows * FETCHED_ROW[table.server.kind], 0);
  }

  /** The keys of the left side go to the servers of the right: as a list, and in batches. */
  private sendings(join: JoinStep, key: JoinKey): [Choice, Choice] {
    const neither = (impossible: string): [Choice, Choice] => [
      { name: LIST, impossible },
      { name: BATCHES, impossible },
    ];
    const { estimator } = this.context;
    const column = unwidened(key.right);
    const { type } = column;
    if (fillsLeft(join.type) || join.type === "rightAnti") return neither("the rows without a match are needed too");
    if (column.kind !== "column" || key.nullSafe || !(type.kind === "Int" || isPlainString(type) || isDate(type)))
      return neither("the key is no plain column of integers, strings or dates");
    const found = scannedAs(join.inputs[1], column.id);
    const targets = found.flatMap(({ scan, column: { name } }) =>
      isRemoteScan(scan) && scan.table.takesConditions && scan.limit === undefined
        ? { scan, name, term: scan.table.output(name).term }
        : [],
    );
    if (targets.length === 0 || targets.length < found.length || targets.some(({ term }) => term.opaque))
      return neither("no side is a remote table that can be searched for the key");
    const [left, right] = join.inputs.map((input) => estimator.profile(input));
    const share =
      matchedRows({ ...join, keys: [key], condition: undefined }, left, right).right / Math.max(1, right.rows);
    const rows = targets.reduce((sum, { scan }) => sum + scan.table.statistics().rows, 0);
    const sizes = targets.map(
      ({ scan, term }) => (term.isIndexed && !term.isText && dialects[scan.table.server.kind].keyBatches?.size) || 0,
    );
    const fetching = this.fetchCost(targets.map(({ scan }) => scan));
    const canBatch = !sizes.includes(0);
    const way = (isChosen: boolean): Way => {
      const mostKeys = isChosen ? MOST_BATCHED_KEYS : Math.min(MOST_BATCHED_KEYS, fetching / SENT_KEY);
      return {
        join: { ...join, keys: [key, ...join.keys.filter((other) => other !== key)], algorithm: "lookup" },
        served: new Map(
          targets.map(({ scan, name }) => [scan, canBatch ? { column: name, mostKeys, isChosen } : undefined]),
        ),
      };
    };
    const cost = this.hashCost - fetching + left.rows * SENT_KEY;
    const listCost = cost + WAIT + share * fetching + (canBatch ? 0 : rows * SCANNED_ROW);
    const batchCost = cost + (2 + Math.ceil(left.rows / Math.min(...sizes))) * WAIT + rows * share * TEXT_ROW;
    const tooMany = (most: number): string => `over ${most.toLocaleString("en")} keys are expected`;
    return [
      left.rows > MOST_LISTED_KEYS
        ? { name: LIST, impossible: tooMany(MOST_LISTED_KEYS) }
        : { name: LIST, key: "lookup", plan: way(false), cost: listCost },
      !canBatch || left.rows > MOST_BATCHED_KEYS
        ? {
            name: BATCHES,
            impossible: canBatch ? tooMany(MOST_BATCHED_KEYS) : "the key leads no index of PostgreSQL or MySQL",
          }
        : { name: BATCHES, key: "nested_loop", plan: way(true), cost: batchCost },
    ];
  }

  /** It holds no side in memory, and two servers work at the same time. */
  private merging(): Choice {
    const ordered = new Map<RemoteScan, number>();
    let reason = "no side is one table of a server that the query reads once";
    const inServerOrder = (plan: Plan, keys: readonly SortKey[]): Plan | undefined => {
      if (plan.kind === "project" || plan.kind === "filter") {
        const definitions = definitionsOf(plan.kind === "project" ? plan.items : []);
        const below = keys.map((key) => ({ ...key, expression: substitute(key.expression, definitions) }));
        const input = inServerOrder(plan.inputs[0], below);
        return input && withInputs(plan, [input]);
      }
      // Its connection is held while the other side is waited for, which must not need it.
      if (!isRemoteScan(plan) || !this.isOnlyRead(plan) || plan.table.select.limit !== undefined) return undefined;
      try {
        const { conventions, ids } = this.context;
        const fragment = fragmentOfScan(plan, plan.table, conventions);
        const { select } = withFirstRows(fragment, keys, undefined, ids);
        const first = unwidened(keys[0].expression);
        // The order of an index on strings is seldom that of their bytes.
        const isIndexed =
          first.kind === "column" && first.type.kind !== "String" && fragment.terms.get(first.id)?.isIndexed;
        const scan = { ...plan, table: plan.table.with({ select: { ...select, conventions } }) };
        ordered.set(scan, plan.table.statistics().rows * (isIndexed ? INDEX_ORDER_ROW : SORTED_ROW));
        return scan;
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        reason = error.reason;
        return undefined;
      }
    };
    const merge = mergeJoin(
      this.join,
      this.context,
      (plan, keys, context) => inServerOrder(plan, keys) ?? inOrder(plan, keys, context),
    );
    if (!("plan" in merge) || ordered.size === 0)
      return { name: MERGE, impossible: "plan" in merge ? reason : merge.impossible };
    const fetching = this.join.inputs.map((input) => this.fetchCost(feeding(input)));
    const overlap = ordered.size === 2 ? Math.min(...fetching) * 0.6 : 0;
    const cost = [merge.cost, ...fetching, ...ordered.values()].reduce((a, b) => a + b) - overlap + WAIT;
    const served = new Map([...ordered.keys()].map((scan) => [scan, undefined]));
    return { name: MERGE, key: "merge", plan: { join: merge.plan, served }, cost };
  }
}

export const joinAcrossServers = defineRule({
  name: "join_across_servers",
  summary: "A join fetches another server's rows whole or in order, or sends it keys, as a filter or in batches.",
  on: ["join"],
  apply(plan, context) {
    const servers: string[] = [];
    forEachStep(plan, (step) => {
      if (isRemoteScan(step)) servers.push(serverKey(step.table.server));
    });
    if (servers.length === 0 || !context.settings.enable_remote_pushdown) return plan;
    const isOnlyRead = ({ table }: RemoteScan): boolean =>
      servers.filter((key) => key === serverKey(table.server)).length === 1;
    return rewriteUp(plan, (step) => {
      if (step.kind !== "join" || step.keys.length === 0 || step.any || step.asof || step.mark) return step;
      return step.inputs.flatMap(feeding).length > 0 ? new JoinChooser(step, context, isOnlyRead).choose() : step;
    });
  },
});
