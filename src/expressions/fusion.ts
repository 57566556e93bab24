import { fail, present, type Span } from "../common/errors.js";
import type { EmitScope } from "../functions/definition.js";
import type { KernelBuilder } from "../kernels/builder.js";
import { Integer } from "../kernels/integer.js";
import type { I32 } from "../kernels/numbers.js";
import { Outcome } from "../kernels/outcome.js";
import { SqlValue, selectScalar, zeroScalar } from "../kernels/sql-value.js";
import { typeKey, type VectorReader } from "../kernels/vector-reader.js";
import type { DataType } from "../types/data-type.js";
import { layoutOf } from "../types/layout.js";
import { type Value, valueKey } from "../types/value.js";
import type { CallTerm, Term } from "./term.js";

/** Kernels are shared by queries, so they know a failing call by its number, and this says where each was written. */
let activeSpans: readonly (Span | undefined)[] = [];

/** Some terms as one piece of kernel code, over `leaves` that arrive as vectors. */
export class Fusion {
  readonly leaves: Term[] = [];
  /** Equal for fusions that emit the same code. */
  readonly key: string;
  private readonly names = new Map<Term, string>();
  private readonly calls: CallTerm[] = [];
  private readonly spans: (Span | undefined)[];

  /** `isApart` names the calls that are better computed first, such as once for each entry of a dictionary. */
  constructor(
    private readonly roots: readonly Term[],
    isApart: (term: Term) => boolean,
  ) {
    const lines: string[] = [];
    const visit = (term: Term, guarded: boolean): string => {
      let name = this.names.get(term);
      if (name !== undefined) return name;
      // A leaf is computed for every row, which a call that can fail must not be if a condition guards it.
      if (term.kind !== "fusable" || (isApart(term) && !(guarded && term.canFail))) {
        name = `$${this.leaves.push(term) - 1}`;
      } else {
        const { call, bound } = term;
        const args = term.args.map((arg, i) =>
          visit(arg, guarded || (i > 0 && Boolean(bound.definition.traits?.control))),
        );
        if (term.prepared) visit(term.prepared, guarded);
        const baked = bound.binding.bakedArguments?.map((i) =>
          valueKey((call.args[i] as { value?: Value })?.value ?? null),
        );
        const { semantics, timeZone } = call.conventions;
        const signature = call.args.map(({ type, kind }) => typeKey(type) + (kind === "constant" ? "!" : ""));
        lines.push(`${call.name}(${args})${signature}>${typeKey(call.type)} ${semantics[0]}${timeZone} ${baked ?? ""}`);
        name = `%${this.calls.push(term) - 1}`;
      }
      this.names.set(term, name);
      return name;
    };
    const results = roots.map((root) => `${visit(root, false)}${typeKey(root.type)}`);
    this.key = `${lines.join(";")}=${results}`;
    this.spans = this.calls.map(({ call }) => call.span);
  }

  /** Call it just before the kernel runs. */
  activate(): void {
    activeSpans = this.spans;
  }

  /** The roots' values in one row. `readers` are those of the leaves; `heap` is the Region for new strings. */
  emit(readers: readonly VectorReader[], heap: I32, row: I32): SqlValue[] {
    const emitter = new RowEmitter(heap, this.calls, (term) => readers[this.leaves.indexOf(term)]?.read(row));
    return this.roots.map((root) => emitter.valueOf(root));
  }
}

type Arm = () => Readonly<{ taken: I32; value: () => SqlValue }>;

class RowEmitter {
  private readonly fn: KernelBuilder;
  private readonly memoKeys = new Map<Term, object>();

  constructor(
    private readonly heap: I32,
    private readonly calls: readonly CallTerm[],
    private readonly readLeaf: (term: Term) => SqlValue | undefined,
  ) {
    this.fn = heap.fn;
  }

  valueOf(term: Term): SqlValue {
    const key = this.memoKeys.get(term) ?? {};
    this.memoKeys.set(term, key);
    return this.fn.once(key, () => {
      const leaf = this.readLeaf(term);
      return leaf ? leaf.as(term.type) : this.emitCall(term as CallTerm);
    });
  }

  /** Whether a row that does not need the term should jump over it, rather than compute it and drop it. */
  private wantsBranch(term: Term): boolean {
    return (term.canFail || term.costly) && this.calls.includes(term as CallTerm);
  }

  private emitCall(term: CallTerm): SqlValue {
    const control = term.bound.definition.traits?.control;
    if (control === "and" || control === "or") return this.emitLogic(term, control);
    if (control) return this.emitChoice(term, control);
    const { fn } = this;
    const args = term.args.map((arg) => this.valueOf(arg));
    const anyNull = term.bound.propagatesNulls ? args.reduce((any, arg) => any.or(arg.isNull), fn.i32(0)) : fn.i32(0);
    const site = this.calls.indexOf(term);
    const scope: EmitScope = {
      fn,
      heap: this.heap,
      prepared: term.prepared ? this.valueOf(term.prepared).integer.toI32() : fn.i32(0),
      allocate: (bytes) => fn.allocate(this.heap, bytes),
      failIf: (condition, codeName, message, quoted) =>
        fn.raiseIf(
          anyNull.constant === 0 ? condition : anyNull.select(fn.i32(0), condition),
          (text) =>
            fail(
              codeName,
              message.replace("{}", () => text),
              { span: activeSpans[site] },
            ),
          quoted,
        ),
    };
    const result = present(term.bound.binding.emit, "kernel code").call(term.bound.binding, scope, args);
    const [scalar, isNull] =
      result instanceof SqlValue ? [result.scalar, result.isNull.or(anyNull)] : [result, anyNull];
    const layout = layoutOf(term.type);
    const bounded = scalar instanceof Integer && layout.kind === "integer" ? scalar.assume(layout.range) : scalar;
    return new SqlValue(term.type, bounded, isNull, result instanceof SqlValue ? result.children : undefined);
  }

  private emitLogic(term: CallTerm, operator: "and" | "or"): SqlValue {
    const { fn } = this;
    const decided = fn.variable(fn.i32(0));
    const sawNull = fn.variable(fn.i32(0));
    let mayBeNull = false;
    const take = (arg: Term): void => {
      const value = this.valueOf(arg);
      decided.set(decided.get().or(operator === "and" ? value.isFalse() : value.isTrue()));
      sawNull.set(sawNull.get().or(value.isNull));
      mayBeNull ||= value.mayBeNull;
    };
    for (const [i, arg] of term.args.entries()) {
      if (i > 0 && this.wantsBranch(arg)) fn.when(decided.get().not(), () => take(arg));
      else take(arg);
    }
    const open = decided.get().not();
    const isNull = mayBeNull ? sawNull.get().and(open) : fn.i32(0);
    return new SqlValue(term.type, Integer.ofFlag(operator === "and" ? open : decided.get()), isNull);
  }

  private emitChoice(term: CallTerm, control: "branches" | "coalesce"): SqlValue {
    const { fn } = this;
    const { args, type } = term;
    // The literal NULL has no layout of its own.
    const typed = (arg: Term): SqlValue =>
      arg.type.kind === "Nothing" ? new SqlValue(type, zeroScalar(fn, type), fn.i32(1)) : this.valueOf(arg);
    const arms: Arm[] = [];
    for (let i = 0; i < args.length - 1; i += control === "branches" ? 2 : 1) {
      arms.push(() => {
        if (control === "branches") return { taken: this.valueOf(args[i]).isTrue(), value: () => typed(args[i + 1]) };
        const { scalar, isNull } = typed(args[i]);
        return { taken: isNull.not(), value: () => new SqlValue(type, scalar, fn.i32(0)) };
      });
    }
    const otherwise = (): SqlValue => typed(args[args.length - 1]);
    const chosen = args.slice(1).some((arg) => this.wantsBranch(arg))
      ? this.branch(type, arms, otherwise)
      : this.blend(type, arms, otherwise);
    return new SqlValue(type, chosen.scalar, type.nullable ? chosen.isNull : fn.i32(0));
  }

  private branch(type: DataType, arms: readonly Arm[], otherwise: () => SqlValue): SqlValue {
    const outcome = new Outcome(this.fn, type);
    this.fn.block((done) => {
      for (const arm of arms) {
        const { taken, value } = arm();
        this.fn.when(taken, () => {
          outcome.set(value());
          done.jump();
        });
      }
      outcome.set(otherwise());
    });
    return outcome.get();
  }

  private blend(type: DataType, arms: readonly Arm[], otherwise: () => SqlValue): SqlValue {
    return arms.reduceRight((rest, arm) => {
      const { taken, value } = arm();
      const { scalar, isNull, mayBeNull } = value();
      const eitherNull = mayBeNull || rest.mayBeNull ? taken.select(isNull, rest.isNull) : isNull;
      return new SqlValue(type, selectScalar(taken, scalar, rest.scalar), eitherNull);
    }, otherwise());
  }
}
