/** A run in the Trace Event Format, which Perfetto and chrome://tracing open. Each lane is a track. */
import { summaryOf } from "./clickhouse/plan.js";
import { type Description, type LaneDescription, stepsOf } from "./description.js";

const slice = (name: string, from: number, until: number, tid: number, args?: object): object => ({
  name,
  ph: "X",
  ts: Math.round(from * 1000),
  dur: Math.round((until - from) * 1000),
  pid: 1,
  tid,
  args,
});

const track = (name: string, tid: number): object => ({ name: "thread_name", ph: "M", pid: 1, tid, args: { name } });

/** A lane's processors take turns block by block, so each has its totals as arguments and no slice of its own. */
function laneEvents(description: Description, lane: LaneDescription, tid: number): object[] {
  const steps = stepsOf(description);
  const processors = lane.processors.map(({ id, workMs, inputWaitMs, outputWaitMs, rows }, i) => {
    const { name, step } = description.processors[id];
    const does = step === undefined ? undefined : summaryOf(steps[step]);
    return { name, entry: [`${i + 1}. ${name}`, { does, workMs, inputWaitMs, outputWaitMs, rows }] };
  });
  const title = processors.map(({ name }) => name).join(" → ");
  return [
    track(`Stage ${lane.stage}, ${lane.thread === 0 ? "caller's thread" : `worker ${lane.thread}`}`, tid),
    slice(title, lane.from, lane.until, tid, Object.fromEntries(processors.map(({ entry }) => entry))),
    ...lane.waits.map(({ on, from, until }) => slice(`${on} wait`, from, until, tid)),
  ];
}

export function traceOf(description: Description): string {
  const { planningMs = 0, executionMs = 0, lanes = [], queryId } = description.run ?? {};
  const traceEvents = [
    track("Statement", 0),
    slice("Planning", 0, planningMs, 0),
    slice("Execution", planningMs, planningMs + executionMs, 0, { sql: description.sql, queryId }),
    ...lanes.flatMap((lane, i) => laneEvents(description, lane, i + 1)),
  ];
  return JSON.stringify({ traceEvents, displayTimeUnit: "ms" });
}
