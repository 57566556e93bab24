/** Runs a scan's filters on a sample of its table's rows. That sees skew, patterns and columns that go together. */
import { closeOwner, openOwner } from "../../columns/allocator.js";
import { Region } from "../../columns/region.js";
import { vectorOf } from "../../columns/values.js";
import { canFail, isBlocking, isDeterministic } from "../../expressions/binding.js";
import { type Column, type Expression, someNode } from "../../expressions/expression.js";
import { RowFilter } from "../../expressions/filter.js";
import type { Value } from "../../types/value.js";
import { columnsRead } from "../conditions.js";
import type { ScanStep } from "../plan.js";
import type { Profile } from "./profile.js";
import { filtered } from "./selectivity.js";

/** With fewer rows passing, a sample says only that the share is small. */
const FEWEST_CONVINCING_ROWS = 4;

type Sample = Readonly<{ column: Column; values: readonly Value[] }>;

function countPassing(filters: readonly Expression[], samples: readonly Sample[]): number {
  const owner = openOwner();
  try {
    const memory = { openRegion: () => Region.open(owner) };
    const region = memory.openRegion();
    const vectors = samples.map(({ column, values }) => vectorOf(column.type, values, region));
    const ids = samples.map(({ column }) => column.id);
    const input = { rows: samples[0].values.length, load: (position: number) => vectors[position] };
    return new RowFilter(filters, ids, memory).select(input, true).rows;
  } finally {
    closeOwner(owner);
  }
}

const isHarmless = (filter: Expression): boolean =>
  !canFail(filter) &&
  isDeterministic(filter) &&
  !isBlocking(filter) &&
  !someNode(filter, ({ kind }) => kind === "parameter");

/** By what factor the sample corrects the share that the statistics of single columns give for `filters`. */
export function sampleCorrection({ table, columns }: ScanStep, filters: readonly Expression[], whole: Profile): number {
  const statistics = table.statistics();
  const read = new Set(filters.flatMap(columnsRead));
  const samples = columns.flatMap((column): Sample[] => {
    const values = read.has(column.id) ? statistics.column(column.name)?.sample?.() : undefined;
    return values ? [{ column, values }] : [];
  });
  const isSampled = (id: number): boolean => samples.some(({ column }) => column.id === id);
  const tried = filters.filter((filter) => isHarmless(filter) && columnsRead(filter).every(isSampled));
  if (samples.length === 0 || tried.length === 0) return 1;
  const [passed, size] = [countPassing(tried, samples), samples[0].values.length];
  const { share: guessed } = filtered(whole, tried);
  if (guessed === 0) return 1;
  if (passed >= FEWEST_CONVINCING_ROWS) return passed / size / guessed;
  return Math.min(Math.max(guessed, passed / (4 * size)), (passed + 1) / size) / guessed;
}
