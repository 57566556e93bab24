/** The first number from `first` up to `end` of which `holds` is false. It is true of all before that, and no others. */
export function firstFailing(first: number, end: number, holds: (position: number) => boolean): number {
  let [low, high] = [first, end];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (holds(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}
