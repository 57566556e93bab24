/** What `analyze = 1` adds to a plan or a pipeline. */
import { formatBytes } from "../../common/units.js";
import type { Figures, RunDescription, StepDescription } from "../description.js";
import { counted, formatCount, formatDetail, formatMs, formatShare, spelledOut } from "../words.js";

const MOST_EXPRESSIONS = 3;
/** Of the whole query's work. */
const LEAST_EXPRESSION_SHARE = 0.02;
const LEAST_MEMORY_BYTES = 2 ** 20;

const listOf = (...items: (string | false | undefined)[]): string => items.filter(Boolean).join(", ");

function resourceLines({ memoryBytes, spilledBytes, details }: Figures): string[] {
  const stated = Object.entries(details).filter(([name, value]) => value !== 0 && name !== "rowsRead");
  return [
    ...(memoryBytes >= LEAST_MEMORY_BYTES ? [`Memory: ${formatBytes(memoryBytes)}`] : []),
    ...(spilledBytes > 0 ? [`Spilled: ${formatBytes(spilledBytes)}`] : []),
    ...stated.map(([name, value]) => `${spelledOut(name.replace(/(Bytes|Ms)$/, ""))}: ${formatDetail(name, value)}`),
  ];
}

export function stepRunLines({ actual, estimate, read }: StepDescription, workMs: number): string[] {
  if (!actual) return [];
  if (actual.lanes === 0) return ["Never ran"];
  const expected = estimate ? ` (estimated ${formatCount(estimate.rows)})` : "";
  const isNotable = (ms: number): boolean => ms > actual.workMs / 5 && ms > 1;
  const summary = listOf(
    counted(actual.rows, "row") + expected,
    `work ${formatMs(actual.workMs)} (${formatShare(actual.workMs, workMs)})`,
    isNotable(actual.compileMs) && `${formatMs(actual.compileMs)} of it compiling`,
    isNotable(actual.loadMs) && `${formatMs(actual.loadMs)} of it filling the cache`,
    counted(actual.lanes, "lane"),
  );
  const amountRead = listOf(
    counted(actual.rowsRead, "row"),
    formatBytes(actual.bytesRead),
    read?.granules && `${formatCount(actual.granulesRead)} of ${counted(read.granules.total, "granule")}`,
  );
  const costly = actual.expressions
    .filter(({ ms }) => ms >= LEAST_EXPRESSION_SHARE * workMs)
    .slice(0, MOST_EXPRESSIONS);
  return [
    `Actual: ${summary}`,
    ...(read ? [`Read: ${amountRead}`] : []),
    ...costly.map(({ text, ms }) => `Expression: ${text} took ${formatMs(ms)} (${formatShare(ms, workMs)})`),
    ...resourceLines(actual),
  ];
}

export function processorRunText({ workMs, inputWaitMs, outputWaitMs, rows }: Figures): string {
  const waits = `input wait ${formatMs(inputWaitMs)}, output wait ${formatMs(outputWaitMs)}`;
  return `work ${formatMs(workMs)}, ${waits}, ${counted(rows, "row")} out`;
}

export function runLines(run: RunDescription | undefined): string[] {
  if (!run) return [];
  return [
    ...(run.error ? [`Failed: ${run.error.codeName}: ${run.error.message}`] : []),
    `Planning: ${formatMs(run.planningMs)}`,
    `Execution: ${listOf(
      formatMs(run.executionMs),
      `peak memory ${formatBytes(run.peakMemoryBytes)}`,
      run.spilledBytes > 0 && `spilled ${formatBytes(run.spilledBytes)}`,
      run.rowsWritten > 0 && `${counted(run.rowsWritten, "row")} written`,
    )}`,
  ];
}
