/** Which parts to merge. It looks only at their sizes, so choosing reads no file. */

export type Candidate = Readonly<{
  /** Without the deleted ones. */
  rows: number;
  bytes: number;
  deletedRows: number;
  /** It is rows in the manifest that should now have a file. */
  needsFile: boolean;
  /** Another merge has it. */
  isBusy: boolean;
}>;

/** The most that a merge may make, which bounds its memory. */
export type MergeLimits = Readonly<{ rows: number; bytes: number }>;

/** A merge takes at least `parts` parts, of which none has more than `share` of the rows. */
type Rule = Readonly<{ parts: number; share: number }>;

/** While inserts go on, merges are wide and even, so that a row is rewritten only a few times. */
const WHILE_WRITING: Rule = { parts: 8, share: 0.3 };
const WHEN_BEHIND: Rule = { parts: 4, share: 0.8 };
const WHEN_IDLE: Rule = { parts: 2, share: 0.85 };
const PARTS_WHEN_BEHIND = 24;
const MOST_PARTS = 64;
/** Scans gain next to nothing when a few parts of this size become one. */
const AMPLE_ROWS = 250_000;
const AMPLE_PARTS = 4;

/** Parts from `start` up to before `end`. Only neighbours merge, so rows stay in the order in which they came. */
export type PartRange = Readonly<{ start: number; end: number; rows: number }>;

/** The widest range from `start` that follows the rule. */
function widestFrom(
  start: number,
  parts: readonly Candidate[],
  rule: Rule,
  limits: MergeLimits,
): PartRange | undefined {
  let found: PartRange | undefined;
  let [rows, bytes, largest, smallest] = [0, 0, 0, Infinity];
  for (let end = start + 1; end <= Math.min(parts.length, start + MOST_PARTS); end++) {
    const part = parts[end - 1];
    [rows, bytes] = [rows + part.rows, bytes + part.bytes];
    [largest, smallest] = [Math.max(largest, part.rows), Math.min(smallest, part.rows)];
    if (part.isBusy || rows > limits.rows || bytes > limits.bytes) break;
    const isWorthIt = end - start >= (smallest >= AMPLE_ROWS ? Math.max(AMPLE_PARTS, rule.parts) : rule.parts);
    if (isWorthIt && largest <= rule.share * rows) found = { start, end, rows };
  }
  return found;
}

/** `parts` are those of one partition, in order. */
export function chooseMerge(parts: readonly Candidate[], limits: MergeLimits, isIdle: boolean): PartRange | undefined {
  const alone = (wanted: (part: Candidate) => boolean): PartRange | undefined => {
    const start = parts.findIndex((part) => !part.isBusy && wanted(part));
    return start < 0 ? undefined : { start, end: start + 1, rows: parts[start].rows };
  };
  const rule = isIdle ? WHEN_IDLE : parts.length > PARTS_WHEN_BEHIND ? WHEN_BEHIND : WHILE_WRITING;
  let best: PartRange | undefined;
  for (let start = 0; start + rule.parts <= parts.length; start++) {
    const range = widestFrom(start, parts, rule, limits);
    if (range && (!best || range.end - range.start > best.end - best.start)) best = range;
  }
  const isWorthPurging = ({ rows, deletedRows }: Candidate): boolean => deletedRows * (isIdle ? 4 : 1) > rows;
  return (
    best ?? alone(({ needsFile }) => needsFile) ?? alone((part) => part.rows <= limits.rows && isWorthPurging(part))
  );
}
