/** How bindings become the states that grouping kernels keep, and how those become results. */
import type { Region } from "../../columns/region.js";
import { changeVector, type Vector } from "../../columns/vector.js";
import { present } from "../../common/errors.js";
import type { KernelBuilder } from "../../kernels/builder.js";
import { type Accumulator, isGrowing, type StateField } from "../../kernels/grouping/accumulator.js";
import type { Results } from "../../kernels/grouping/output.js";
import type { Gate, StateSpec } from "../../kernels/grouping/state-layout.js";
import { Integer } from "../../kernels/integer.js";
import type { I32 } from "../../kernels/numbers.js";
import { computeRows } from "../../kernels/runs.js";
import { type Scalar, SqlValue } from "../../kernels/sql-value.js";
import type { Text } from "../../kernels/text.js";
import { typeKey } from "../../kernels/vector-reader.js";
import { flatten } from "../../kernels/vectors.js";
import { type DataType, types } from "../../types/data-type.js";
import { type IntegerLayout, layoutOf } from "../../types/layout.js";
import type { AggregateBinding, FinishScope, Parts } from "./definition.js";

/** The position of the item with this key, which is added if there is none. */
export class Numbering<Item> {
  readonly items: Item[] = [];
  readonly keys: string[] = [];

  add(key: string, item: Item): number {
    if (!this.keys.includes(key)) {
      this.keys.push(key);
      this.items.push(item);
    }
    return this.keys.indexOf(key);
  }
}

export const stateFields = ({ accumulators }: AggregateBinding): StateField[] =>
  accumulators.flatMap(({ fields }) => fields);

/** The types of the counts and of the fields. */
export const partTypes = (binding: AggregateBinding): DataType[] => [
  types.UInt64,
  ...stateFields(binding).map(({ type }) => type),
];

export const partsOf = ([counts, ...fields]: readonly Vector[], rows: number): Parts => ({ rows, counts, fields });

/** A call's result from the count of its rows and the fields of its accumulators. The binding must have `finish`. */
export function emitResult(
  fn: KernelBuilder,
  binding: AggregateBinding,
  count: Integer,
  fields: readonly Scalar[],
): SqlValue {
  const { type } = binding;
  const scope: FinishScope = { fn, failIf: (...failure) => fn.failIf(...failure) };
  const result = present(binding.finish, "kernel code")(scope, count, fields);
  const isEmpty = type.nullable ? count.eq(0) : fn.i32(0);
  const [scalar, isNull] = result instanceof SqlValue ? [result.scalar, result.isNull.or(isEmpty)] : [result, isEmpty];
  const layout = layoutOf(type);
  return new SqlValue(
    type,
    scalar instanceof Integer && layout.kind === "integer" ? scalar.assume(layout.range) : scalar,
    isNull,
  );
}

function storedField({ type, sums }: StateField, value: Scalar): Scalar {
  if (!(value instanceof Integer)) return value;
  const { range, width, signed } = layoutOf(type) as IntegerLayout;
  if (sums === "wrapping") return value.wrap(8 * width, signed);
  if (sums) value.fn.failIf(value.isWithin(range).not(), "DECIMAL_OVERFLOW", "A partial sum overflows 128 bits");
  return value.assume(range);
}

/** The counts, made NULL where they are 0 or `vector` is NULL, lend their NULLs to `vector`. */
function withEmptyAsNull(vector: Vector, { rows, counts }: Parts, region: Region): Vector {
  const flat = flatten(vector, rows, region);
  const flags = computeRows(
    "empty-or-null",
    types.UInt8,
    { rows, columns: [counts, flat] },
    region,
    (fn, [count, value]) => new SqlValue(types.UInt8, Integer.ofFlag(count.integer.eq(0).or(value.isNull)), fn.i32(0)),
  );
  return changeVector(flat, { nulls: flags.data });
}

export function resultsOfParts(binding: AggregateBinding, parts: Parts, region: Region): Vector {
  const { type, complete, key } = binding;
  if (complete) {
    const vector = complete(parts, region);
    return changeVector(type.nullable ? withEmptyAsNull(vector, parts, region) : vector, { type });
  }
  const block = { rows: parts.rows, columns: [parts.counts, ...parts.fields] };
  return computeRows(`finish ${key}`, type, block, region, (fn, [count, ...fields]) =>
    emitResult(
      fn,
      binding,
      count.integer,
      fields.map(({ scalar }) => scalar),
    ),
  );
}

/** Where a call's values are among the inputs of its feed. Asking for a position makes the feed provide it. */
export type Wiring = Readonly<{
  feed: number;
  argumentTypes: readonly DataType[];
  argument(index: number): number;
  prepared(index: number): number;
  filter?: number;
}>;

type Use = Readonly<{ binding: AggregateBinding; gate: number; used: readonly number[] }>;

/** `complete` turns the columns that the kernel gave into one for each call. */
export type CallResults = Results &
  Readonly<{ complete(columns: readonly Vector[], rows: number, region: Region): Vector[] }>;

/** Gathers calls, which share gates and accumulators where they can. */
export class StateBuilder {
  private readonly gates = new Numbering<Gate>();
  private readonly accumulators = new Numbering<StateSpec["accumulators"][number]>();
  private readonly uses: Use[] = [];

  add(binding: AggregateBinding, { feed, argumentTypes, argument, prepared, filter }: Wiring): void {
    const { prepare, inputCount, isWeighted, keepsNulls = [], conditions = [] } = binding;
    const inputTypes = prepare?.types ?? argumentTypes.slice(0, inputCount);
    const input = prepare ? prepared : argument;
    const mayDrop = (index: number): boolean => argumentTypes[index].nullable && !keepsNulls.includes(index);
    const wanted: Gate = {
      feed,
      present: [...argumentTypes.keys()].filter(mayDrop).map(argument),
      filters: [...conditions.map(argument), ...(filter === undefined ? [] : [filter])],
      weight: isWeighted ? input(inputTypes.length - 1) : undefined,
    };
    const gate = this.gates.add(`${feed}:${wanted.present}:${wanted.filters}:${wanted.weight ?? ""}`, wanted);
    const used = binding.accumulators.map((accumulator) => {
      const reads = accumulator.reads ?? [...inputTypes.keys()];
      const inputs = reads.map(input);
      const key = `${accumulator.key}(${inputs})${reads.map((index) => typeKey(inputTypes[index]))}@${gate}`;
      return this.accumulators.add(key, { accumulator, gate, inputs });
    });
    this.uses.push({ binding, gate, used });
  }

  get states(): StateSpec {
    const { gates, accumulators, uses } = this;
    return {
      key: `${gates.keys.join(";")}/${accumulators.keys.join(";")}`,
      gates: gates.items,
      accumulators: accumulators.items,
      isOrdered: uses.some(({ binding }) => binding.isOrdered),
    };
  }

  /** `change` may give each call another way to its result. */
  results(change = (binding: AggregateBinding): AggregateBinding => binding): CallResults {
    const uses = this.uses.map((use) => ({ ...use, binding: change(use.binding) }));
    const settles = uses.some(({ binding }) => binding.isStored);
    const columnTypes = uses.map(({ binding }) => (binding.finish ? [binding.type] : partTypes(binding)));
    const describe = ({ binding, gate, used }: Use): string =>
      `${binding.finish ? binding.key : stateFields(binding).map(({ sums }) => sums)} ${gate} ${used}`;
    return {
      key: `${settles} ${uses.map(describe).join(";")}`,
      types: columnTypes.flat(),
      emit: (fn, state, heap) => {
        const fields = state.fields.map((own, i) =>
          settles ? settled(this.accumulators.items[i].accumulator, own, heap) : own,
        );
        return uses.flatMap(({ binding, gate, used }) => {
          const [count, values] = [state.counts[gate], used.flatMap((index) => fields[index])];
          if (binding.finish) return emitResult(fn, binding, count, values);
          const stored = stateFields(binding).map(
            (field, i) => new SqlValue(field.type, storedField(field, values[i]), fn.i32(0)),
          );
          return [new SqlValue(types.UInt64, count, fn.i32(0)), ...stored];
        });
      },
      complete(columns, rows, region) {
        const rest = [...columns];
        return uses.map(({ binding }, i) => {
          const own = rest.splice(0, columnTypes[i].length);
          return binding.finish ? own[0] : resultsOfParts(binding, partsOf(own, rows), region);
        });
      },
    };
  }
}

function settled(accumulator: Accumulator, fields: readonly Scalar[], heap: I32): readonly Scalar[] {
  return isGrowing(accumulator) && accumulator.settle ? [accumulator.settle(fields[0] as Text, heap)] : fields;
}
