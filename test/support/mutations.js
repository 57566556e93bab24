// What the fuzzers of bytes share. SEED picks the mutants, and EFFORT multiplies their number.
import assert from "node:assert/strict";

export const SEED = Number(process.env.SEED ?? 1);
export const mutants = (usual) => Math.ceil(usual * Number(process.env.EFFORT ?? 1));
export const LIMITS = { max_execution_time: 60, max_memory_usage: "256MiB", max_result_rows: 1e6, log_queries: 0 };

const EDGES = [0, 1, 0x7f, 0x80, 0xff, 0x7fff, 0xffff, 0x7fffffff, 0x80000000, 0xfffffff0, 0xffffffff];
const SNIPPETS = [
  ...`" "" ' \\ \\u \\ud800 \\N , ; : [ ] { } ( ) - . e999 null 99999999999999999999999 [[[[ {"a": = é`.split(" "),
  ..."\n\r\t\0\ufeff",
].map((text) => Buffer.from(text));
const LONG_NUMBERS = [4, 9, 12].map((length) => Buffer.from([...Array(length).fill(0xff), 0x07]));

function mutateOnce(random, bytes) {
  // Headers and footers decide the most.
  const near = random.between(0, Math.min(bytes.length, 300));
  const at = random.pick([near, bytes.length - near, ...random.several(2, 2, () => random.between(0, bytes.length))]);
  const splice = (removed, added = []) =>
    Buffer.concat([bytes.subarray(0, at), Buffer.from(added), bytes.subarray(at + removed)]);
  const overwrite = (added) => splice(added.length, added);
  const elsewhere = () => bytes.subarray(random.between(0, bytes.length)).subarray(0, random.between(1, 40));
  const edge = Buffer.from(Uint32Array.of(random.pick(EDGES)).buffer);
  return random.oneOf(
    () => overwrite([bytes[at] ^ (1 << random.between(0, 7))]),
    () => overwrite([bytes[at] + random.pick([-2, -1, 1, 2])]),
    () => overwrite([random.between(0, 255)]),
    () => overwrite(edge.subarray(0, random.pick([1, 2, 4]))),
    () => overwrite(random.chance(0.5) ? edge.reverse() : random.pick(LONG_NUMBERS)),
    () => overwrite(elsewhere()),
    () => splice(random.between(0, 1), random.pick(SNIPPETS)),
    () =>
      random.oneOf(
        () => splice(random.between(1, 20)),
        () => splice(0, elsewhere()),
        () => splice(bytes.length),
      ),
  );
}

export function mutate(random, bytes) {
  let mutant = bytes;
  for (let count = random.pick([1, 1, 1, 2, 3, 8]); count > 0; count--) mutant = mutateOnce(random, mutant);
  return mutant;
}

/** Collects outcomes that are neither a result nor an error that a user can act on, one of each kind. */
export class Faults {
  #found = new Map();

  async try(label, work) {
    if (process.env.VERBOSE) console.log(label);
    try {
      await work();
    } catch (error) {
      if (error.name === "GlasshouseError" && !/LOGICAL_ERROR|TIMEOUT_EXCEEDED|ABORTED/.test(error.codeName)) return;
      const stack = (error.cause?.stack ?? error.stack).split("\n", 6).join("\n");
      this.#found.set(stack.replace(/\d+/g, ""), `seed ${SEED}, ${label}: ${stack}`);
    }
  }

  assertNone() {
    assert(this.#found.size === 0, [...this.#found.values()].join("\n"));
  }
}
