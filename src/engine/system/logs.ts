import { summaryOf } from "../../explain/clickhouse/plan.js";
import { type Description, stepsOf } from "../../explain/description.js";
import { types } from "../../types/data-type.js";
import type { LoggedRun } from "../log/record.js";
import { defineSystemTable } from "./define.js";

const OUTCOMES = [
  ["QueryStart", 1],
  ["QueryFinish", 2],
  ["ExceptionBeforeStart", 3],
  ["ExceptionWhileProcessing", 4],
] as const;

const runColumns = {
  event_date: types.Date,
  event_time: types.DateTime(),
  event_time_microseconds: types.DateTime64(6),
  query_id: types.String,
  initial_query_id: types.String,
  user: types.String,
};

const microseconds = (ms: number): number => Math.round(ms * 1000);
const toSecond = (instant: number): Date => new Date(Math.floor(instant / 1000) * 1000);

function toMicrosecond(instant: number): string {
  const fraction = String(Math.floor(instant * 1000) % 1_000_000).padStart(6, "0");
  return toSecond(instant).toISOString().replace(".000Z", `.${fraction}Z`);
}

function runValues({ startedAt, elapsedMs, queryId, user }: LoggedRun): Record<keyof typeof runColumns, unknown> {
  const endedAt = startedAt + elapsedMs;
  return {
    event_date: toSecond(endedAt).toISOString().slice(0, 10),
    event_time: toSecond(endedAt),
    event_time_microseconds: toMicrosecond(endedAt),
    query_id: queryId,
    initial_query_id: queryId,
    user,
  };
}

/** `createTable` as "Create", as ClickHouse has it. */
const kindName = (kind: string): string =>
  kind === "query" ? "Select" : kind.replace(/[A-Z].*/, "").replace(/^./, (letter) => letter.toUpperCase());

export const queryLogTable = defineSystemTable(
  "query_log",
  {
    type: types.Enum(8, OUTCOMES),
    ...runColumns,
    query_start_time: types.DateTime(),
    query_start_time_microseconds: types.DateTime64(6),
    query_duration_ms: types.UInt64,
    query_duration_us: types.UInt64,
    read_rows: types.UInt64,
    read_bytes: types.UInt64,
    read_granules: types.UInt64,
    total_granules: types.UInt64,
    written_rows: types.UInt64,
    result_rows: types.UInt64,
    memory_usage: types.UInt64,
    spilled_bytes: types.UInt64,
    current_database: types.String,
    query: types.String,
    query_kind: types.String,
    plan_origin: types.String,
    tables: types.Array(types.String),
    exception_code: types.Int32,
    exception: types.String,
    is_initial_query: types.UInt8,
    log_comment: types.String,
    Settings: types.Map(types.String, types.String),
  },
  ({ session, access }) =>
    session.instance.log.runs(access).map((run) => ({
      type: !run.error ? "QueryFinish" : run.hasStarted ? "ExceptionWhileProcessing" : "ExceptionBeforeStart",
      query_start_time: toSecond(run.startedAt),
      query_start_time_microseconds: toMicrosecond(run.startedAt),
      query_duration_ms: Math.floor(run.elapsedMs),
      query_duration_us: microseconds(run.elapsedMs),
      read_rows: run.rowsRead,
      read_bytes: run.bytesRead,
      read_granules: run.granulesRead,
      total_granules: run.granulesTotal,
      written_rows: run.rowsWritten,
      result_rows: run.resultRows,
      memory_usage: run.peakMemoryBytes,
      spilled_bytes: run.spilledBytes,
      current_database: run.database,
      query: run.sql,
      query_kind: kindName(run.kind),
      plan_origin: run.planOrigin,
      tables: run.tables,
      exception_code: run.errorCode ?? 0,
      exception: run.error ?? "",
      is_initial_query: 1,
      log_comment: run.settings.log_comment ?? "",
      Settings: new Map(Object.entries(run.settings)),
      ...runValues(run),
    })),
);

const processorColumns = {
  id: types.UInt64,
  parent_ids: types.Array(types.UInt64),
  plan_step: types.UInt64,
  plan_step_name: types.String,
  plan_step_description: types.String,
  stage: types.UInt64,
  thread: types.UInt64,
  name: types.String,
  elapsed_us: types.UInt64,
  input_wait_elapsed_us: types.UInt64,
  output_wait_elapsed_us: types.UInt64,
  input_rows: types.UInt64,
  input_bytes: types.UInt64,
  output_rows: types.UInt64,
  output_bytes: types.UInt64,
};

/** A row for each processor in each lane. As in ClickHouse, its parents are those that take its output. */
function processorRows(description: Description): Record<keyof typeof processorColumns, unknown>[] {
  const steps = stepsOf(description);
  const links = (description.run?.lanes ?? []).flatMap((lane) => lane.processors.map((figures) => ({ lane, figures })));
  return links.map(({ lane, figures }, position) => {
    const processor = description.processors[figures.id];
    const step = processor.step === undefined ? undefined : steps[processor.step];
    const takesFromIt = (other: (typeof links)[number]): boolean =>
      other.lane.stage !== lane.stage && description.processors[other.figures.id].inputs.includes(figures.id);
    const isLast = figures === lane.processors.at(-1);
    return {
      id: position + 1,
      parent_ids: isLast ? links.flatMap((other, i) => (takesFromIt(other) ? i + 1 : [])) : [position + 2],
      plan_step: step ? step.id + 1 : 0,
      plan_step_name: step?.name ?? "",
      plan_step_description: step ? summaryOf(step) : "",
      stage: lane.stage,
      thread: lane.thread,
      name: processor.name,
      elapsed_us: microseconds(figures.workMs),
      input_wait_elapsed_us: microseconds(figures.inputWaitMs),
      output_wait_elapsed_us: microseconds(figures.outputWaitMs),
      input_rows: figures.inputRows,
      input_bytes: Math.round(figures.inputBytes),
      output_rows: figures.rows,
      output_bytes: Math.round(figures.bytes),
    };
  });
}

export const processorsLogTable = defineSystemTable(
  "processors_profile_log",
  { ...runColumns, ...processorColumns },
  ({ session: { instance }, access }) => {
    const profiled = instance.log.runs(access).filter(({ settings }) => settings.log_processors_profiles === "1");
    const latest = new Map(profiled.map((run) => [run.queryId, run]));
    const descriptions = instance.log.descriptions(new Set(latest.keys()), access);
    return [...latest.values()].flatMap((run) => {
      const description = descriptions.get(run.queryId);
      const common = runValues(run);
      return description ? processorRows(description).map((row) => ({ ...common, ...row })) : [];
    });
  },
);
