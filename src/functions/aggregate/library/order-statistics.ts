/** The values of one group by their rank, and the rules that turn a level into a value. */
import { moveNaNsLast, selectRank } from "../../../kernels/sort/select.js";
import type { Group } from "../collecting.js";

/** Values in ascending order, from rank 0 to `size - 1`. */
export type Ranked<T> = Readonly<{ size: number; at(rank: number): T }>;

/** Up to this many are sorted here, for less than a kernel's call costs. */
const MOST_SORTED = 24;

/** Sorts the values that are not NaN to the front, and gives how many they are. */
function sortFew(values: Float64Array): number {
  let count = 0;
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    if (Number.isNaN(value)) continue;
    values[i] = Number.NaN;
    let hole = count++;
    for (; hole > 0 && values[hole - 1] > value; hole--) values[hole] = values[hole - 1];
    values[hole] = value;
  }
  return count;
}

/** Orders `values`, which are in the arena, only as far as the ranks asked for need. NaN is the largest, or is left out. */
export function rankedNumbers(values: Float64Array, keepsNaN: boolean): Ranked<number> {
  if (values.length <= MOST_SORTED) {
    const numbers = sortFew(values);
    return { size: keepsNaN ? values.length : numbers, at: (rank) => values[rank] };
  }
  const count = moveNaNsLast(values.byteOffset, values.length);
  const settled = [-1, count];
  return {
    size: keepsNaN ? values.length : count,
    at(rank) {
      if (rank >= count) return Number.NaN;
      const above = settled.findIndex((known) => known >= rank);
      if (settled[above] > rank) {
        const [start, end] = [settled[above - 1] + 1, settled[above]];
        selectRank(values.byteOffset + 8 * start, end - start, rank - start);
        settled.splice(above, 0, rank);
      }
      return values[rank];
    },
  };
}

/** How many of a sorted group's records come before those that are NaN. */
export function beforeNaN(group: Group): number {
  let size = group.size;
  while (size > 0 && Number.isNaN(group.value(0, size - 1))) size--;
  return size;
}

/** For sorted records of a value and its weight. `read` gives the value of a record. */
export function rankedByWeight<T>(group: Group, read: (index: number) => T): Ranked<T> {
  const through = group.numbers(1).slice(0, beforeNaN(group));
  for (let i = 1; i < through.length; i++) through[i] += through[i - 1];
  return { size: through.at(-1) ?? 0, at: (rank) => read(through.findIndex((total) => total > rank)) };
}

/** From a level and the number of values, to a rank. Where it has a fraction, the result lies between two values. */
export const rankRules = {
  exact: (level, size) => Math.floor(level * size),
  low: (level, size) => (level === 0.5 ? Math.ceil(size / 2) - 1 : Math.floor(level * size)),
  /** The first value that is at or above that share. A negative level counts from the largest value down. */
  discrete: (level, size) => (level < 0 ? size - Math.ceil(-level * size) : Math.ceil(level * size) - 1),
  inclusive: (level, size) => level * (size - 1),
  exclusive: (level, size) => level * (size + 1) - 1,
} satisfies Record<string, (level: number, size: number) => number>;

export const clampRank = (rank: number, size: number): number => Math.max(0, Math.min(rank, size - 1));

export function interpolate({ size, at }: Ranked<number>, position: number): number {
  const rank = clampRank(position, size);
  const [below, share] = [at(Math.floor(rank)), rank % 1];
  if (share === 0) return below;
  const above = at(Math.ceil(rank));
  return below === above ? below : below * (1 - share) + above * share;
}

/** Sorted values that each stand in the middle of their weight. With `isDigest`, one of weight 1 stands for all of its. */
export function betweenCentres(means: Float64Array, weights: Float64Array, level: number, isDigest: boolean): number {
  const wanted = level * weights.reduce((sum, weight) => sum + weight, 0);
  const margin = (i: number): number => (isDigest && weights[i] === 1 ? 0.5 : 0);
  for (let i = 0, before = 0, previous = 0; i < means.length; before += weights[i++]) {
    const centre = before + weights[i] / 2;
    if (centre >= wanted) {
      const [left, right] = [previous + margin(i - 1), centre - margin(i)];
      if (i > 0 && wanted <= left) return means[i - 1];
      if (i === 0 || wanted >= right) return means[i];
      return means[i - 1] + ((means[i] - means[i - 1]) * (wanted - left)) / (right - left);
    }
    previous = centre;
  }
  return means[means.length - 1];
}

const DIGEST_ERROR = 0.0025;

/** Dunning's t-digest: joins sorted neighbours into centroids, which are smaller the nearer they are to an end. */
export function digest(means: Float64Array, weights: Float64Array): [means: number[], weights: number[]] {
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  const [centres, sizes]: number[][] = [[], []];
  for (let i = 0, through = 0; i < means.length; through += weights[i++]) {
    const last = sizes.length - 1;
    const joint = sizes[last] + weights[i];
    const share = (through + weights[i] - joint / 2) / total;
    if (
      last >= 0 &&
      joint <= 4 * total * DIGEST_ERROR * share * (1 - share) &&
      Number.isFinite(means[i] - centres[last])
    ) {
      centres[last] += (weights[i] * (means[i] - centres[last])) / joint;
      sizes[last] = joint;
    } else if (!Number.isNaN(means[i])) {
      centres.push(means[i]);
      sizes.push(weights[i]);
    }
  }
  return [centres, sizes];
}
