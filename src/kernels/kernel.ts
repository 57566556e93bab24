import { allocate, free, PROCESS } from "../columns/allocator.js";
import { type Address, arena, memory } from "../columns/arena.js";
import type { Vector } from "../columns/vector.js";
import { invariant } from "../common/errors.js";
import { chargeTime } from "../common/meter.js";
import { defineRoutine, type HostHandler, type KernelBuilder, ModuleParts } from "./builder.js";
import { callingHost, encodeModule } from "./emitter.js";
import type { I32, I64 } from "./numbers.js";
import { describeVectors, openReaders, VECTOR_WORDS, type VectorReader, withDescendants } from "./vector-reader.js";

/** What varies between calls of one kernel. A number is an I32 inside it, a bigint an I64. */
export type KernelArguments = Readonly<Record<string, number | bigint | readonly number[] | readonly bigint[]>>;

type Inside<T> = T extends number ? I32 : T extends bigint ? I64 : T extends readonly number[] ? I32[] : I64[];
export type Received<Args> = { [Name in keyof Args]: Inside<Args[Name]> };

export type KernelCall<Args, Notes = undefined> = Readonly<{
  /**
   * A name, then everything that `emit` depends on besides the forms of `vectors` and the lengths of argument lists.
   * `emit` runs only for a key that is new, so it must read nothing else from its surroundings.
   */
  key: string;
  vectors?: readonly Vector[];
  args: Args;
  emit(
    fn: KernelBuilder,
    args: Received<Args>,
    vectors: readonly VectorReader[],
    note: (notes: Notes) => void,
  ): I32 | void;
}>;

type Kernel = { run(argumentsAt: Address): number; handlers: HostHandler[]; notes: unknown; bytes?: Uint8Array };

/** V8 crashes with too many live modules. Two generations of this size approximate an LRU at no cost to a hit. */
const GENERATION_SIZE = 1000;
let recent = new Map<string, Kernel>();
let older = new Map<string, Kernel>();

/** For tests: emit again on every call, to prove that each key says all that its kernel depends on. */
const verifying = process.env.GLASSHOUSE_VERIFY_KERNELS === "1";

let activeHandlers: readonly HostHandler[] = [];
let bridge: Kernel["run"] | undefined;

function instantiate(bytes: Uint8Array<ArrayBuffer>, host: WebAssembly.ImportValue | undefined): Kernel["run"] {
  const env: WebAssembly.ModuleImports = host ? { memory, host } : { memory };
  return new WebAssembly.Instance(new WebAssembly.Module(bytes), { env }).exports.run as Kernel["run"];
}

const callHandler = (handler: number, a: number, b: number, c: number): number | undefined =>
  activeHandlers[handler](a >>> 0, b >>> 0, c >>> 0);

/** A table keeps alive every module that imports it, so each kernel has its own. It can hold only WebAssembly. */
function tableWithHost(): WebAssembly.Table {
  bridge ??= instantiate(encodeModule("host", [callingHost("function")], "function"), callHandler);
  return new WebAssembly.Table({ element: "anyfunc", initial: 1 }, bridge);
}

/** One buffer serves every call on this thread, since a kernel loads all of it before it does anything else. */
let argumentBuffer = { address: 0, words: 0 };

function reserveWords(words: number): number {
  if (words > argumentBuffer.words) {
    const previous = argumentBuffer.address;
    argumentBuffer = { address: allocate(PROCESS, 4 * (2 * words + 1024)), words: 2 * words + 1024 };
    if (previous) free(previous);
  }
  return argumentBuffer.address >>> 2;
}

function writeNumber(value: number | bigint, word: number): void {
  if (typeof value === "number") arena.u32[word] = value;
  else arena.u64[word >>> 1] = value;
}

/** Each argument takes two words, after those of the vectors. Gives what the kernel's key needs to say of them. */
function writeArguments(args: KernelArguments, roots: readonly Vector[]): string {
  const vectors = withDescendants(roots);
  // Reading them by name would make V8 compile this again for each new shape of `args`.
  const values = Object.values(args);
  let [lengths, count] = ["", values.length];
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    if (typeof value !== "object") continue;
    lengths += `/${value.length}`;
    count += value.length;
  }
  const first = reserveWords(vectors.length * VECTOR_WORDS + 2 * count);
  for (let i = 0, word = first + vectors.length * VECTOR_WORDS; i < values.length; i++) {
    const value = values[i];
    if (typeof value === "object") for (let j = 0; j < value.length; j++, word += 2) writeNumber(value[j], word);
    else {
      writeNumber(value, word);
      word += 2;
    }
  }
  return vectors.length ? lengths + describeVectors(vectors, first) : lengths;
}

function emitModule<Args extends KernelArguments, Notes>({ key, args, vectors = [], emit }: KernelCall<Args, Notes>) {
  const module = new ModuleParts();
  let notes: Notes | undefined;
  const entry = defineRoutine(["i32"], ["i32"], (fn, buffer) => {
    const readers = openReaders(vectors, buffer);
    let offset = withDescendants(vectors).length * VECTOR_WORDS * 4 - 8;
    const receive = (value: number | bigint): I32 | I64 => {
      offset += 8;
      return buffer.load(typeof value === "number" ? "i32" : "i64", offset);
    };
    const received = Object.entries(args).map(([name, value]) => [
      name,
      typeof value === "object" ? value.map(receive) : receive(value),
    ]);
    const note = (given: Notes): void => {
      notes = given;
    };
    return [emit(fn, Object.fromEntries(received), readers, note) ?? fn.i32(0)];
  });
  module.indexOf(entry);
  const label = `kernel:${/^[\w.-]*/.exec(key)?.[0]}`;
  const { functions, handlers } = module;
  return { bytes: encodeModule(label, functions, handlers.length > 0 ? "table" : "none"), handlers, notes };
}

function compile<Args extends KernelArguments, Notes>(call: KernelCall<Args, Notes>): Kernel {
  const { bytes, handlers, notes } = emitModule(call);
  const run = instantiate(bytes, handlers.length > 0 ? tableWithHost() : undefined);
  return { run, handlers, notes, bytes: verifying ? bytes : undefined };
}

function findKernel<Args extends KernelArguments, Notes>(call: KernelCall<Args, Notes>): Kernel {
  const key = call.key + writeArguments(call.args, call.vectors ?? []);
  let kernel = recent.get(key);
  if (!kernel) {
    kernel = older.get(key);
    if (!kernel) {
      kernel = chargeTime("compileMs", () => compile(call));
      // Emitting may have run other kernels, which share the buffer.
      writeArguments(call.args, call.vectors ?? []);
    }
    if (recent.size >= GENERATION_SIZE) [older, recent] = [recent, new Map()];
    recent.set(key, kernel);
  } else if (kernel.bytes) {
    invariant(Buffer.compare(kernel.bytes, emitModule(call).bytes) === 0, `Two kernels share the key ${key}`);
    writeArguments(call.args, call.vectors ?? []);
  }
  return kernel;
}

function invoke(kernel: Kernel): number {
  const outer = activeHandlers;
  activeHandlers = kernel.handlers;
  try {
    return kernel.run(argumentBuffer.address) >>> 0;
  } finally {
    activeHandlers = outer;
  }
}

/**
 * Runs a kernel, compiling it first if its key and the forms of its vectors are new to this thread. Gives its result,
 * unsigned. V8 optimizes a kernel between calls and never during one, so give it a block at a time, not a table.
 */
export function runKernel<Args extends KernelArguments>(call: KernelCall<Args>): number {
  return invoke(findKernel(call));
}

/** Also gives what `emit` noted when the kernel was compiled, such as the range that it proved for an output. */
export function runNotedKernel<Args extends KernelArguments, Notes>(
  call: KernelCall<Args, Notes>,
): { result: number; notes: Notes } {
  const kernel = findKernel(call);
  return { result: invoke(kernel), notes: kernel.notes as Notes };
}
