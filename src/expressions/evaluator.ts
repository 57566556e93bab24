import { closeOwner, openOwner } from "../columns/allocator.js";
import { type Address, NONE } from "../columns/arena.js";
import { Region } from "../columns/region.js";
import { boundedReader } from "../columns/values.js";
import { type Block, changeVector, type Dictionary, makeVector, type Vector } from "../columns/vector.js";
import { asGlasshouseError, present } from "../common/errors.js";
import { chargeExpression, meter } from "../common/meter.js";
import type { LambdaRunner } from "../functions/definition.js";
import { Integer } from "../kernels/integer.js";
import { runNotedKernel } from "../kernels/kernel.js";
import { type ChildSource, childVectors, sourceOf } from "../kernels/lists.js";
import type { I32 } from "../kernels/numbers.js";
import { type SqlValue, storeScalar } from "../kernels/sql-value.js";
import type { VectorReader } from "../kernels/vector-reader.js";
import { selectRows } from "../kernels/vectors.js";
import { isNested } from "../types/data-type.js";
import { layoutOf, type Range } from "../types/layout.js";
import type { Value } from "../types/value.js";
import { DictionaryMemo } from "./dictionary-memo.js";
import type { ColumnId, Expression } from "./expression.js";
import { Fusion } from "./fusion.js";
import { evaluateRows } from "./row-adapter.js";
import { evaluateShortCircuit } from "./short-circuit.js";
import { type CallTerm, type RegionSource, type Term, TermBuilder } from "./term.js";

/** Expressions made ready to be part of someone else's kernel, for one block. */
export type Fused = Readonly<{
  /** Put it in the kernel's key. */
  key: string;
  /** Pass them as the kernel's `vectors`, and `heap` as an argument. */
  vectors: readonly Vector[];
  heap: Address;
  /** One value for each expression. `readers` are those of `vectors`. */
  emit(readers: readonly VectorReader[], heap: I32, row: I32): SqlValue[];
}>;

/** With fewer rows, or more entries to a row, keeping results by dictionary entry costs more than it saves. */
const FEWEST_ROWS_FOR_MEMO = 32;
const MOST_ENTRIES_PER_ROW = 256;
const MOST_OUTPUTS_PER_KERNEL = 24;

/** What compiling a kernel found out about one of its results. */
type OutputNotes = Readonly<{ range: Range | undefined; hasNulls: boolean; children: readonly ChildSource[] }>;

/** One block's evaluation, with the vectors computed for it so far. */
class Pass {
  readonly computed = new Map<Term, Vector>();

  constructor(
    readonly block: Block,
    readonly region: Region,
  ) {}

  /** Whether the term is a function of one dictionary-coded column, and so can be computed for each entry. */
  readonly byDictionary = (term: Term): boolean => {
    if (term.soleColumn < 0 || term.kind === "input" || isNested(term.type)) return false;
    const { rows, columns } = this.block;
    const { dictionary, nulls } = columns[term.soleColumn];
    if (!dictionary || rows < FEWEST_ROWS_FOR_MEMO) return false;
    return dictionary.size <= rows * MOST_ENTRIES_PER_ROW && (term.strict || !nulls);
  };
}

/** Whether a call is worth a kernel of its own when each expression's time is wanted. */
const isWorthTiming = (term: Term): boolean =>
  term.kind === "fusable" &&
  !term.bound.definition.traits?.control &&
  (term.costly || [term, ...term.args].some(({ type }) => type.kind === "String"));

/** The fusion of a list of terms, and the calls that were computed apart from it when it was made. */
type Compiled = Readonly<{ roots: readonly Term[]; decisions: readonly (readonly [Term, boolean])[]; fusion: Fusion }>;

/**
 * Computes expressions over blocks whose columns are `inputs`. As much as can be is fused into one kernel; the rest
 * (plain TypeScript functions, functions of a dictionary's entries) is computed first and read by it.
 */
export class Evaluator {
  private readonly roots: readonly Term[];
  private readonly compiled = new Map<Term | undefined, Compiled[]>();
  private readonly memos = new Map<Term, DictionaryMemo>();
  private readonly scratches: Region[] = [];
  private constants: Region | undefined;
  private depth = 0;

  constructor(
    expressions: readonly Expression[],
    inputs: readonly ColumnId[],
    private readonly memory: RegionSource,
  ) {
    const terms = new TermBuilder(inputs, () => {
      this.constants ??= memory.openRegion();
      return this.constants;
    });
    this.roots = expressions.map((expression) => terms.termOf(expression));
  }

  /** A vector for each expression, valid until the next call and for no longer than the block. */
  evaluate(block: Block): Vector[] {
    return this.vectorsOf(this.roots, this.startPass(block));
  }

  fuse(block: Block): Fused {
    const pass = this.startPass(block);
    const { fusion, vectors } = this.prepare(this.roots, pass);
    return {
      key: fusion.key,
      vectors,
      heap: pass.region.address,
      emit: (readers, heap, row) => fusion.emit(readers, heap, row),
    };
  }

  /** Whether the first expression is NULL wherever its columns are. */
  get isStrict(): boolean {
    return this.roots[0].strict;
  }

  /** The first expression for every entry of its one column's dictionary, if blocks of `rows` make that worthwhile. */
  evaluateEntries(column: Vector, rows: number): Dictionary | undefined {
    const [term] = this.roots;
    if (term.soleColumn < 0 || rows < FEWEST_ROWS_FOR_MEMO) return undefined;
    return this.memoOf(term, column).whole(rows, (entries, count) => this.runOnEntries(term, entries, count));
  }

  /** Work on a dictionary's entries has a region of its own, which is reused from one batch of entries to the next. */
  private startPass(block: Block): Pass {
    this.scratches[this.depth] ??= this.memory.openRegion();
    this.scratches[this.depth].reset();
    return new Pass(block, this.scratches[this.depth]);
  }

  private vectorsOf(terms: readonly Term[], pass: Pass): Vector[] {
    const fusable = terms.filter(
      (term) => term.kind === "fusable" && !meter.unfused && !pass.computed.has(term) && !pass.byDictionary(term),
    );
    for (let first = 0; first < fusable.length; first += MOST_OUTPUTS_PER_KERNEL) {
      this.runFused(fusable.slice(first, first + MOST_OUTPUTS_PER_KERNEL), pass);
    }
    return terms.map((term) => this.leaf(term, pass));
  }

  private leaf(term: Term, pass: Pass): Vector {
    if (term.kind === "input") return pass.block.columns[term.position];
    if (term.kind === "constant") return term.vector();
    let vector = pass.computed.get(term);
    if (!vector) {
      vector = pass.byDictionary(term)
        ? chargeExpression(term.written, term.call.name, 0, () => this.runByDictionary(term, pass))
        : chargeExpression(term.written, term.call.name, pass.block.rows, () => this.runAlone(term, pass));
      pass.computed.set(term, vector);
    }
    return vector;
  }

  private runAlone(term: CallTerm, pass: Pass): Vector {
    if (term.kind === "vector") return this.runVectorCall(term, pass);
    this.runFused([term], pass);
    return present(pass.computed.get(term), "result");
  }

  /** The `own` term is the one that the kernel is for. */
  private prepare(roots: readonly Term[], pass: Pass, own?: Term): { fusion: Fusion; vectors: Vector[] } {
    const isApart = (term: Term): boolean =>
      pass.byDictionary(term) || (meter.unfused && term !== own && isWorthTiming(term));
    const known = this.compiled.get(roots[0]) ?? [];
    const fits = (entry: Compiled): boolean =>
      entry.roots.length === roots.length &&
      entry.roots.every((root, i) => root === roots[i]) &&
      entry.decisions.every(([term, decision]) => isApart(term) === decision);
    let fusion = known.find(fits)?.fusion;
    if (!fusion) {
      const decisions: [Term, boolean][] = [];
      fusion = new Fusion(roots, (term) => decisions[decisions.push([term, isApart(term)]) - 1][1]);
      this.compiled.set(roots[0], [...known, { roots, decisions, fusion }]);
    }
    const vectors = fusion.leaves.map((leaf) => this.leaf(leaf, pass));
    fusion.activate();
    return { fusion, vectors };
  }

  private runFused(terms: readonly Term[], pass: Pass): void {
    const { region, block } = pass;
    const { rows } = block;
    const { fusion, vectors } = this.prepare(terms, pass, terms[0]);
    const data = terms.map(({ type }) => region.allocateRows(rows, layoutOf(type).width));
    const nulls = terms.map(({ type }) => (type.nullable ? region.allocateRows(rows, 1) : NONE));
    const args = { rows, data, nulls, heap: region.address };
    const { notes } = runNotedKernel<typeof args, OutputNotes[]>({
      key: `expression ${fusion.key}`,
      vectors,
      args,
      emit: (fn, given, readers, note) =>
        fn.forEachRow(given.rows, (row) => {
          const outputs = fusion.emit(readers, given.heap, row).map((value, i) => {
            const { type, scalar, isNull, mayBeNull } = value;
            storeScalar(type, given.data[i].add(row.mul(layoutOf(type).width)), scalar);
            const hasNulls = mayBeNull && type.nullable;
            if (hasNulls) given.nulls[i].add(row).store("u8", isNull);
            return {
              range: scalar instanceof Integer ? scalar.range : undefined,
              hasNulls,
              children: value.children.map(sourceOf),
            };
          });
          note(outputs);
        }),
    });
    terms.forEach((term, i) => {
      const { range, hasNulls } = notes[i];
      const children = isNested(term.type) ? childVectors(notes[i].children, vectors) : undefined;
      pass.computed.set(term, makeVector(term.type, data[i], { range, nulls: hasNulls ? nulls[i] : NONE, children }));
    });
  }

  private runVectorCall(term: CallTerm, pass: Pass): Vector {
    const { block, region } = pass;
    const { definition, binding } = term.bound;
    if (definition.traits?.control) {
      const evaluate = (arg: Term, rows: Block): Vector =>
        this.vectorsOf([arg], rows === block ? pass : new Pass(rows, region))[0];
      return evaluateShortCircuit(term, block, evaluate, region);
    }
    const args = this.vectorsOf(term.args, pass);
    const captured = term.lambda ? args.splice(args.length - term.lambda.captures) : [];
    const runLambda: LambdaRunner = (parameters, owners, rows) => {
      const outer = captured.length > 0 ? selectRows(captured, owners(), rows, region).columns : [];
      const columns = [...parameters, ...outer];
      return this.vectorsOf([present(term.lambda, "lambda").body], new Pass({ rows, columns }, region))[0];
    };
    try {
      const result = binding.execute
        ? binding.execute(args, block.rows, region, runLambda)
        : evaluateRows(term, args, block.rows, region);
      return result.type === term.type ? result : changeVector(result, { type: term.type });
    } catch (error) {
      throw asGlasshouseError(error, term.call.span);
    }
  }

  private runByDictionary(term: Term, { block, region }: Pass): Vector {
    const column = block.columns[term.soleColumn];
    const compute = (entries: Vector, rows: number): Vector => this.runOnEntries(term, entries, rows);
    return this.memoOf(term, column).apply(column, block.rows, compute, region);
  }

  private memoOf(term: Term, column: Vector): DictionaryMemo {
    const dictionary = present(column.dictionary, "dictionary");
    let memo = this.memos.get(term);
    if (memo?.source.id !== dictionary.id) {
      memo = new DictionaryMemo(term, dictionary, memo?.discard() ?? this.memory.openRegion());
      this.memos.set(term, memo);
    }
    return memo;
  }

  private runOnEntries(term: Term, entries: Vector, rows: number): Vector {
    this.depth++;
    try {
      return this.vectorsOf([term], this.startPass({ rows, columns: new Array(term.soleColumn + 1).fill(entries) }))[0];
    } finally {
      this.depth--;
    }
  }
}

/** The value of an expression that reads no column. It fails if computing it, or the value itself, takes over `mostBytes`. */
export function evaluateOnce(expression: Expression, mostBytes: number): Value {
  const owner = openOwner(mostBytes);
  try {
    const evaluator = new Evaluator([expression], [], { openRegion: () => Region.open(owner) });
    return boundedReader(evaluator.evaluate({ rows: 1, columns: [] })[0], mostBytes)(0);
  } finally {
    closeOwner(owner);
  }
}
