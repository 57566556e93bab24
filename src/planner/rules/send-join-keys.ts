import { RemoteTable } from "../../catalog/remote-table.js";
import { isDate, isPlainString } from "../../types/data-type.js";
import { fillsLeft } from "../columns.js";
import { matchedRows } from "../estimates/join-rows.js";
import { scannedAs, unwidened } from "../lineage.js";
import { mirrored } from "../mirror.js";
import type { JoinKey, JoinStep, Plan } from "../plan.js";
import { type Alternative, defineStepRule, type RuleContext } from "../rule.js";

/** In nanoseconds: to fetch a row, to send a key, and for one side to wait for the other. */
const FETCHED_ROW = 1000;
const SENT_KEY = 3000;
const WAIT = 1_000_000;
/** Half of what a list may hold, since the count is a guess. */
const MOST_KEYS = 5000;

type Sending = Readonly<{ plan: Plan; saved: number }>;

/** Whether the rows of the right side come from other servers, which can be sent a list of values of the key. */
function takesKeys({ inputs: [, right] }: JoinStep, key: JoinKey): boolean {
  const column = unwidened(key.right);
  const { type } = column;
  if (column.kind !== "column" || key.nullSafe || !(type.kind === "Int" || isPlainString(type) || isDate(type)))
    return false;
  const scans = scannedAs(right, column.id);
  const isOpen = ({ scan: { table, limit }, column }: (typeof scans)[number]): boolean =>
    table instanceof RemoteTable &&
    table.takesConditions &&
    limit === undefined &&
    !table.output(column.name).term.opaque;
  return scans.length > 0 && scans.every(isOpen);
}

function sendings(join: JoinStep | undefined, { estimator }: RuleContext): Sending[] {
  // The rows that have no match would never come.
  if (!join || fillsLeft(join.type) || join.type === "rightAnti") return [];
  return join.keys
    .filter((key) => takesKeys(join, key))
    .flatMap((key) => {
      const [left, right] = join.inputs.map((input) => estimator.profile(input));
      if (left.rows > MOST_KEYS) return [];
      const matched = matchedRows({ ...join, keys: [key], condition: undefined }, left, right).right;
      const keys = [key, ...join.keys.filter((other) => other !== key)];
      const saved = (right.rows - matched) * FETCHED_ROW - left.rows * SENT_KEY - WAIT;
      return { plan: { ...join, keys, algorithm: "lookup" }, saved };
    });
}

export const sendJoinKeys = defineStepRule({
  name: "send_join_keys",
  summary: "The keys of a join's small side are sent to the server that has the other, which gives only their rows.",
  on: ["join"],
  rewrite(join, context) {
    const { enable_remote_pushdown: isOn, join_algorithm: forced } = context.settings;
    if (!isOn || join.any || join.asof || join.mark || (forced !== "auto" && forced !== "lookup")) return join;
    const [best] = [join, mirrored(join)].flatMap((one) => sendings(one, context)).sort((a, b) => b.saved - a.saved);
    if (!best) return join;
    const cost = WAIT + join.inputs.reduce((sum, input) => sum + context.estimator.rows(input) * FETCHED_ROW, 0);
    const alternatives: Alternative<Plan>[] = [
      { name: "fetch every row", plan: join, cost },
      { name: "send the keys", key: "lookup", plan: best.plan, cost: cost - best.saved },
    ];
    return context.choose("how to read the other server", join.span, alternatives, "join_algorithm");
  },
});
