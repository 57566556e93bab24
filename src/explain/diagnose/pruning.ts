/** A scan that reads far more than it keeps: why its filter did not prune, and what would make it. */
import type { ConditionDescription, ReadDescription, StepDescription, StepFigures } from "../description.js";
import { indexesFor, probeOf, type Redesign, redesignSql, redesignText, sortKeyFor, tableSql } from "../redesign.js";
import { counted, formatCount, formatShare } from "../words.js";
import { type Case, type Check, enclosing, type Finding, shareOf, steadyMs } from "./finding.js";

const LEAST_GRANULES = 10;
const MOST_KEPT = 0.1;
/** A filter on a column of the sort key was plainly meant to use it, so less waste is worth a word. */
const MOST_KEPT_ON_KEY = 0.35;
const LEAST_SHARE = 0.15;
/** A scan that the key has cut to less than a quarter is left alone, unless it still takes this long. */
const NOTABLE_MS = 50;
const NEARLY_UNIQUE = 0.1;

type Scan = StepDescription & Readonly<{ read: ReadDescription; actual: StepFigures }>;

const isOnKey = ({ columns }: ConditionDescription, { sortKey }: ReadDescription): boolean =>
  sortKey.some((key) => key.split(/[^\p{L}\p{N}_]+/u).some((word) => columns.includes(word)));

function isWasteful({ read, actual }: Scan, subject: Case): boolean {
  const kept = 1 - Number(actual.details.rowsRemovedByFilter ?? 0) / actual.rowsRead;
  const mostKept = read.conditions.some((condition) => isOnKey(condition, read)) ? MOST_KEPT_ON_KEY : MOST_KEPT;
  const isUnpruned = actual.granulesRead >= (read.granules?.total ?? 0) / 4 || steadyMs(actual) >= NOTABLE_MS;
  const matters = Math.max(shareOf(steadyMs(actual), subject), actual.bytesRead / subject.run.bytesRead) >= LEAST_SHARE;
  return actual.granulesRead >= LEAST_GRANULES && kept <= mostKept && isUnpruned && matters;
}

function causeOf({ read, facts }: Scan, unused: readonly ConditionDescription[], { inquiry }: Case): string {
  const [first] = read.sortKey;
  if (first === undefined) return "The table has no sort key.";
  const primary = read.indexes.find(({ type }) => type === "PrimaryKey");
  const reasonFor = (condition: ConditionDescription): string | undefined =>
    isOnKey(condition, read) ? (condition.whyUnused ?? primary?.reason) : `it lacks ${condition.columns.join(" and ")}`;
  const reasons = new Set(unused.flatMap((condition) => reasonFor(condition) ?? []));
  const leadingValues = inquiry.distinct(facts.table ?? "", [first]) ?? 0;
  const isLedByUnique = leadingValues >= NEARLY_UNIQUE * (read.rows ?? Infinity);
  const isLater = unused.some((condition) => isOnKey(condition, read) && !condition.columns.includes(first));
  const led = ` It is led by ${first}, which is nearly unique, so the columns after it are in no useful order.`;
  return `The sort key is (${read.sortKey.join(", ")}): ${[...reasons].join("; ")}.${isLedByUnique && isLater ? led : ""}`;
}

/** An index leaves other queries as they are, so it wins unless a new sort key does much better. */
async function bestChange(
  scan: Scan,
  { inquiry }: Case,
): Promise<Readonly<{ change: Redesign; granules: number }> | undefined> {
  const table = scan.facts.table ?? "";
  const { conditions, sortKey } = scan.read;
  const distinct = (columns: readonly string[]): number | undefined => inquiry.distinct(table, columns);
  const order = (await inquiry.isPlainMergeTree(table)) ? sortKeyFor(conditions, sortKey, distinct) : undefined;
  const indexes = new Map(
    conditions.flatMap((one) => indexesFor(one, distinct)).map((index) => [redesignText(index), index]),
  );
  const changes = [...indexes.values(), ...(order ? [order] : [])];
  const probe = probeOf(scan);
  if (!probe) return undefined;
  const tried = (await inquiry.tryOut(table, probe, changes)).map((granules = Infinity, i) => ({
    change: changes[i],
    granules,
  }));
  const price = ({ change, granules }: (typeof tried)[number]): number =>
    change.kind === "order" ? 2 * granules + probe.granulesNow / 50 : change.type ? granules : granules + 1;
  return tried.filter(({ granules }) => granules <= probe.granulesNow / 2).sort((a, b) => price(a) - price(b))[0];
}

async function findingOf(scan: Scan, subject: Case): Promise<Finding | undefined> {
  const { read, actual, facts } = scan;
  const searched = read.indexes.findIndex(
    ({ type, granules }) => type === "PrimaryKey" && granules.selected < granules.total,
  );
  const unused = read.conditions.filter(({ indexes }) => !indexes.includes(searched));
  const blamed = unused.length > 0 ? unused : read.conditions;
  const best = await bestChange(scan, subject);
  // No order of the rows helps a filter such as `a < b` or `a % 7 != 0`, and reading them is then no fault.
  if (!best && !blamed.some((condition) => isOnKey(condition, read))) return undefined;
  const kept = actual.rowsRead - Number(actual.details.rowsRemovedByFilter ?? 0);
  const waste =
    `The scan of ${facts.table} read ${formatCount(actual.granulesRead)} of ${counted(read.granules?.total ?? 0, "granule")} ` +
    `to keep ${formatCount(kept)} of ${counted(actual.rowsRead, "row")} (${formatShare(kept, actual.rowsRead)}).`;
  const gain = best ? ` With ${redesignText(best.change)} it would read about ${formatCount(best.granules)}.` : "";
  const caution = best?.change.kind === "order" ? ` advise('${facts.table}') shows what other queries would lose.` : "";
  const share = Math.max(shareOf(steadyMs(actual), subject), actual.bytesRead / subject.run.bytesRead);
  return {
    kind: "key_not_used",
    step: scan.id,
    message: `${waste} ${causeOf(scan, blamed, subject)}${gain}${caution}`,
    span: enclosing(blamed.map(({ span }) => span)),
    sqlText: blamed.map(({ text }) => text).join(" AND "),
    fix: best && redesignSql(best.change, tableSql(facts.table ?? "")),
    stake: share * (best ? 1 - best.granules / (read.granules?.selected ?? 1) : 0.45),
  };
}

export const unprunedScans: Check = async (subject) => {
  const findings: Finding[] = [];
  for (const scan of subject.steps.filter((step): step is Scan => Boolean(step.read?.granules && step.actual))) {
    const finding = isWasteful(scan, subject) && (await findingOf(scan, subject));
    if (finding) findings.push(finding);
  }
  return findings;
};
