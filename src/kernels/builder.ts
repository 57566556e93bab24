import { REGION_CURSOR, REGION_LIMIT, Region } from "../columns/region.js";
import { textAt } from "../columns/values.js";
import type { ErrorCodeName } from "../common/error-codes.js";
import { fail } from "../common/errors.js";
import { Code, type FunctionCode, HOST_FUNCTION } from "./emitter.js";
import { Locals } from "./locals.js";
import { type Element, type Elements, F64, I32, I64, type Operand } from "./numbers.js";
import { NO_RESULT, type ValueType } from "./opcodes.js";
import { type Shape, Simd } from "./simd.js";

/** TypeScript that a kernel calls, with unsigned arguments. It is cached with the kernel, so it holds no query state. */
export type HostHandler = (a: number, b: number, c: number) => number | undefined;

type Operands = { i32: I32; i64: I64; f64: F64 };
type OperandList<Types extends readonly (keyof Operands)[]> = { -readonly [I in keyof Types]: Operands[Types[I]] };
type TypeList = readonly (keyof Operands)[];

/** Code that kernels call rather than repeat. A module holds one copy of each routine that it uses. */
export type Routine<In extends TypeList = TypeList, Out extends TypeList = TypeList> = Readonly<{
  parameters: In;
  results: Out;
  emit(fn: KernelBuilder, ...args: OperandList<In>): OperandList<Out>;
}>;

export function defineRoutine<const In extends TypeList, const Out extends TypeList>(
  parameters: In,
  results: Out,
  emit: Routine<In, Out>["emit"],
): Routine<In, Out> {
  return { parameters, results, emit };
}

/** What the functions of one module share. */
export class ModuleParts {
  readonly functions: FunctionCode[] = [];
  readonly handlers: HostHandler[] = [];
  private readonly indexes = new Map<object, number>();
  /** The routines that were asked for again. Of one that is still being emitted, that shows that it is recursive. */
  private readonly calledAgain = new Set<object>();

  indexOf<In extends TypeList, Out extends TypeList>(routine: Routine<In, Out>): number {
    let index = this.indexes.get(routine);
    if (index === undefined) {
      const fn = new KernelBuilder(this, routine.parameters);
      index = this.functions.push({ ...routine, locals: [], body: fn.body });
      this.indexes.set(routine, index);
      const args = routine.parameters.map((type, local) => fn.operand(type, local));
      fn.return(...(routine.emit(fn, ...(args as OperandList<In>)) as Operand[]));
      fn.locals.share(this.calledAgain.has(routine));
      this.functions[index - 1] = { ...routine, locals: fn.locals.types, body: fn.body };
    } else this.calledAgain.add(routine);
    return index;
  }
}

/** A place to jump to: the end of a block, or the start of a loop. */
export type Label = Readonly<{ jump(): void; jumpIf(condition: I32): void }>;

/** The one thing in a kernel that changes. `get` gives what it holds at that moment. */
export type Variable<T> = Readonly<{ get(): T; set(value: T): void }>;

const ONE_FLOAT = new Float64Array(1);
const ELEMENT_TYPES = { i64: "i64", f32: "f64", f64: "f64" } as const;
const UNROLLED_BYTES = 600;
const QUOTED_BYTES = 100;

const allocateFromRegion: HostHandler = (region, bytes) => Region.at(region).allocate(bytes);

/**
 * Builds one WebAssembly function from code that reads like the loop it makes. A plain `if` decides while the query
 * is compiled; `when` decides for each row. Code is emitted in the order of the calls.
 */
export class KernelBuilder {
  readonly body = new Code();
  readonly locals: Locals;
  private loops = 0;
  /** For each open block, what `once` has computed in it. */
  private readonly scopes: Map<unknown, unknown>[] = [new Map()];

  constructor(
    private readonly module: ModuleParts,
    parameters: readonly ValueType[],
  ) {
    this.locals = new Locals(this.body, parameters.length);
  }

  i32(value: number): I32 {
    return new I32(this, -1, value | 0);
  }
  i64(value: number | bigint): I64 {
    return new I64(this, -1, BigInt.asIntN(64, BigInt(value)));
  }
  f64(value: number): F64 {
    return new F64(this, -1, value);
  }

  /** Every lane is `value`. Make it before the loop that uses it. */
  splat(shape: Shape, value: I32 | I64 | F64): Simd {
    const instructions = shape === "f32x4" ? ["f32.demote", "splat.f32x4"] : `splat.${shape}`;
    return new Simd(this, this.compute(instructions, "v128", [value]), shape);
  }

  simdBytes(bytes: readonly number[]): Simd {
    return new Simd(this, this.compute("const.v128", "v128", [], bytes), "i8x16");
  }

  variable<T extends Operand>(initial: T): Variable<T> {
    const held = initial.inLocal(this.compute([], initial.valueType, [initial]));
    return {
      get: () => held.inLocal(this.compute([], held.valueType, [held])),
      set: (value) => {
        this.push(value);
        this.locals.use("local.set", held.local);
      },
    };
  }

  /** Emits `make` unless a value for `key` is in scope already. Only for values that do not depend on a variable. */
  once<T>(key: unknown, make: () => T): T {
    for (const scope of this.scopes) if (scope.has(key)) return scope.get(key) as T;
    const value = make();
    this.scopes[this.scopes.length - 1].set(key, value);
    return value;
  }

  when(condition: I32, then: () => unknown, otherwise?: () => unknown): void {
    if (condition.constant !== undefined) {
      (condition.constant ? then : otherwise)?.();
      return;
    }
    this.push(condition);
    this.nest("control.if", () => {
      then();
      if (!otherwise) return;
      this.body.instruction("control.else");
      this.scopes[this.scopes.length - 1].clear();
      otherwise();
    });
  }

  /** A real branch with a value: only the side that is taken runs. */
  choose<T extends Operand>(condition: I32, then: () => T, otherwise: () => T): T {
    if (condition.constant !== undefined) return condition.constant ? then() : otherwise();
    // A variable belongs to the whole function, so the one made in the first branch serves the second too.
    const result: Variable<T>[] = [];
    this.when(
      condition,
      () => result.push(this.variable(then())),
      () => result[0].set(otherwise()),
    );
    return result[0].get();
  }

  block(body: (exit: Label) => void): void {
    this.nest("control.block", body);
  }

  /** Repeats `body` until it jumps to `exit`. */
  loop(body: (exit: Label, again: Label) => void): void {
    this.block((exit) =>
      this.nest("control.loop", (again) => {
        body(exit, again);
        again.jump();
      }),
    );
  }

  /** `condition` is emitted twice, so that each turn ends in one conditional jump. */
  while(condition: () => I32, body: (exit: Label) => void): void {
    this.block((exit) => {
      exit.jumpIf(condition().not());
      this.nest("control.loop", (again) => {
        const [start, loopsBefore] = [this.body.bytes.length, this.loops];
        body(exit);
        const goesOn = condition();
        if (this.loops === loopsBefore) this.unroll(start, () => exit.jumpIf(goesOn.not()));
        again.jumpIf(goesOn);
      });
    });
  }

  /** Counts from `start` up to before `end`, unsigned, so it can walk addresses too. */
  forRange(
    start: I32 | number,
    end: I32 | number,
    body: (index: I32, exit: Label) => void,
    step: I32 | number = 1,
  ): void {
    const next = this.variable(typeof start === "number" ? this.i32(start) : start);
    this.while(
      () => next.get().ltU(end),
      (exit) => {
        const index = next.get();
        body(index, exit);
        next.set(index.add(step));
      },
    );
  }

  forEachRow(rows: I32, body: (row: I32, exit: Label) => void): void {
    this.forRange(0, rows, body);
  }

  return(...values: Operand[]): void {
    for (const value of values) this.push(value);
    this.body.instruction("control.return");
  }

  call<In extends TypeList, Out extends TypeList>(
    routine: Routine<In, Out>,
    ...args: OperandList<In>
  ): OperandList<Out> {
    return this.callFunction(this.module.indexOf(routine), args as Operand[], routine.results) as OperandList<Out>;
  }

  /** Calls TypeScript with up to three values, at about 20 ns. What it throws ends the kernel. */
  callHost(handler: HostHandler, ...args: I32[]): I32 {
    const { handlers } = this.module;
    const index = handlers.includes(handler) ? handlers.indexOf(handler) : handlers.push(handler) - 1;
    const padded = [0, 1, 2].map((i) => args[i] ?? this.i32(0));
    return this.callFunction(HOST_FUNCTION, [this.i32(index), ...padded], ["i32"])[0] as I32;
  }

  /** Ends the kernel with an error where `condition` holds. `{}` in the message stands for the bytes of `quoted`. */
  failIf(condition: I32, codeName: ErrorCodeName, message: string, quoted?: { address: I32; length: I32 }): void {
    this.raiseIf(
      condition,
      (text) =>
        fail(
          codeName,
          message.replace("{}", () => text),
        ),
      quoted,
    );
  }

  raiseIf(condition: I32, raise: (quoted: string) => never, quoted?: { address: I32; length: I32 }): void {
    const handler: HostHandler = (address, length) => raise(textAt(address, Math.min(length, QUOTED_BYTES)));
    this.when(condition, () => {
      this.callHost(handler, ...(quoted ? [quoted.address, quoted.length] : []));
      // The handler never returns. Saying so keeps the hot path's values in registers.
      this.body.instruction("control.unreachable");
    });
  }

  /** Unaligned bytes from the Region at that address. The latest allocation may be overrun by SLACK. */
  allocate(region: I32, bytes: I32): I32 {
    const cursor = region.load("i32", REGION_CURSOR);
    return this.choose(
      bytes.leU(region.load("i32", REGION_LIMIT).sub(cursor)),
      () => {
        region.store("i32", cursor.add(bytes), REGION_CURSOR);
        return cursor;
      },
      () => this.callHost(allocateFromRegion, region, bytes),
    );
  }

  /** These two call into the runtime, which costs some 30 ns: they are for long runs. The areas may overlap. */
  copyMemory(to: I32, from: I32, bytes: I32): void {
    this.compute("memory.copy", undefined, [to, from, bytes], [0, 0]);
  }
  fillMemory(to: I32, byte: I32, bytes: I32): void {
    this.compute("memory.fill", undefined, [to, byte, bytes], [0]);
  }

  // What follows is for the operand classes.

  operand(type: keyof Operands, local: number): Operand {
    return new { i32: I32, i64: I64, f64: F64 }[type](this, local);
  }

  /** Emits instructions over `inputs`, and gives the new local that holds their result. */
  compute(
    instructions: string | readonly string[],
    result: ValueType | undefined,
    inputs: readonly Operand[],
    immediates?: readonly number[],
  ): number {
    for (const input of inputs) this.push(input);
    if (typeof instructions === "string") this.body.instruction(instructions);
    else for (const instruction of instructions) this.body.instruction(instruction);
    if (immediates) this.body.raw(immediates);
    return result ? this.pop(result) : -1;
  }

  access(
    instructions: string | readonly string[],
    result: ValueType | undefined,
    inputs: readonly Operand[],
    offset: number,
    alignment = 0,
  ): number {
    this.compute(instructions, undefined, inputs);
    this.body.unsigned(alignment).unsigned(offset);
    if (instructions === "load.f32") this.body.instruction("f64.promote");
    return result ? this.pop(result) : -1;
  }

  load<E extends Element>(address: I32, element: E, offset: number): Elements[E] {
    const type = ELEMENT_TYPES[element as "i64"] ?? "i32";
    return this.operand(type, this.access(`load.${element}`, type, [address], offset)) as Elements[E];
  }

  loadSimd(address: I32, shape: Shape, offset: number): Simd {
    return new Simd(this, this.access("load.v128", "v128", [address], offset), shape);
  }

  store(address: I32, element: Element, value: Operand | number | bigint, offset: number): void {
    const type: keyof Operands = ELEMENT_TYPES[element as "i64"] ?? "i32";
    const stored = typeof value === "object" ? value : this[type as "i32"](value as number);
    this.access(
      element === "f32" ? ["f32.demote", "store.f32"] : `store.${element}`,
      undefined,
      [address, stored],
      offset,
    );
  }

  private callFunction(index: number, args: readonly Operand[], results: TypeList): Operand[] {
    this.compute("control.call", undefined, args);
    this.body.unsigned(index);
    return results
      .toReversed()
      .map((type) => this.operand(type, this.pop(type)))
      .reverse();
  }

  /**
   * Repeats a short loop body, which starts at that byte. V8 checks the stack on each turn of a loop, and that is a
   * large part of a turn that does little.
   */
  private unroll(start: number, leaveIfDone: () => void): void {
    const end = this.body.bytes.length;
    for (let copies = Math.min(3, Math.floor(UNROLLED_BYTES / (end - start)) - 1); copies > 0; copies--) {
      leaveIfDone();
      this.locals.repeat(start, end);
    }
  }

  private nest(instruction: string, body: (label: Label) => void): void {
    this.body.instruction(instruction).unsigned(NO_RESULT);
    const depth = this.scopes.push(new Map());
    const jump = (name: string): void => void this.body.instruction(name).unsigned(this.scopes.length - depth);
    const label: Label = {
      jump: () => jump("control.br"),
      jumpIf: (condition) => {
        this.push(condition);
        jump("control.br_if");
      },
    };
    if (instruction === "control.loop") {
      this.loops++;
      this.locals.inLoop(() => body(label));
    } else body(label);
    this.scopes.pop();
    this.body.instruction("control.end");
  }

  private push({ local, constant, valueType }: Operand): void {
    if (constant === undefined) {
      this.locals.use("local.get", local);
    } else if (valueType === "f64") {
      ONE_FLOAT[0] = Number(constant);
      this.body.instruction("const.f64").raw(new Uint8Array(ONE_FLOAT.buffer));
    } else {
      this.body.instruction(`const.${valueType}`).signed(BigInt(constant));
    }
  }

  private pop(type: ValueType): number {
    const local = this.locals.add(type);
    this.locals.use("local.set", local);
    return local;
  }
}
