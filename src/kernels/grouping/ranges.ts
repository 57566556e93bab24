import type { Region } from "../../columns/region.js";
import type { Block } from "../../columns/vector.js";
import type { Ranges } from "../record-coding.js";
import { Text } from "../text.js";
import type { Inputs } from "./inputs.js";
import { GroupOutput, type Results } from "./output.js";
import { layOutState, type StateSpec } from "./state-layout.js";
import { StoredStates, stateOfRow } from "./states.js";
import { type Source, transfer, walk } from "./transfer.js";

const MOST_ROWS = 2 ** 32;

/**
 * The results for each of at least one run of input rows. With `resumes`, a run that extends the one before it goes
 * on from that one's state, so no result may point into a state.
 */
export function groupRanges(
  spec: StateSpec,
  results: Results,
  inputs: Inputs,
  { count, ranges }: Ranges,
  resumes: boolean,
  region: Region,
): Block {
  const argumentRanges = spec.accumulators.map((use) => use.inputs.map((index) => inputs.bounds[index].range));
  const bounds = { rows: MOST_ROWS, closed: spec.gates.map(() => true), ranges: argumentRanges };
  const layout = layOutState(spec, bounds, "hashed");
  const source: Source = {
    shape: `ranges ${layout.shape} ${resumes}`,
    vectors: inputs.vectors,
    args: [count, ranges, region.allocate(layout.bytes), region.address],
    start: 0,
    emit({ fn, args: [end, runs, at, heap] }, start, visit, readers) {
      const states = new StoredStates(spec, layout);
      const [first, next] = [fn.variable(fn.i32(-1)), fn.variable(fn.i32(0))];
      return walk(start, end, 1, (index, stop) => {
        const run = Text.load(runs.add(index.shl(3)));
        fn.when(resumes ? run.address.ne(first.get()).or(run.end.ltU(next.get())) : fn.i32(1), () => {
          for (let offset = 0; offset < layout.bytes; offset += 8) at.store("i64", 0, offset);
          first.set(run.address);
          next.set(run.address);
        });
        fn.forRange(next.get(), run.end, (row) => {
          const values = inputs.emit(readers, heap, row);
          states.update(
            at,
            0n,
            stateOfRow(fn, spec, 0, (input) => values[input]),
            heap,
          );
        });
        next.set(run.end);
        visit({ keys: [], state: () => states.load(at, 0n) }, stop);
      });
    },
  };
  const output = new GroupOutput([], [], results, count, region);
  transfer(spec, source, output.sink);
  return output.take();
}
