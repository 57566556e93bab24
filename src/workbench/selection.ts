/** What is picked in one view is marked in all. Views know each other's things only by spans and step ids. */
import { signal } from "@preact/signals";
import type { Span } from "../common/errors.js";
import { type Description, type StepDescription, stepsOf } from "../explain/description.js";

export type Selection = Readonly<{ spans: readonly Span[]; step?: number }>;

export const selection = signal<Selection | undefined>(undefined);

const lengthOf = ({ start, end }: Span): number => end - start;
export const holds = (outer: Span, inner: Span): boolean => outer.start <= inner.start && inner.end <= outer.end;

const spansOfStep = ({ span, expressionSpans, inputs }: StepDescription): readonly Span[] =>
  span && (expressionSpans.length === 0 || inputs.length === 0) ? [span, ...expressionSpans] : expressionSpans;

export function selectStep(step: StepDescription | undefined): void {
  selection.value = step && { step: step.id, spans: spansOfStep(step) };
}

export function selectSpan(span: Span | undefined): void {
  selection.value = span && { spans: [span] };
}

/** For each picked span, the first of the things with the shortest span around it. */
export function closest<T>(things: readonly T[], spansOf: (thing: T) => readonly Span[]): Set<T> {
  const found = new Set<T>();
  for (const picked of selection.value?.spans ?? []) {
    const lengths = things.map((thing) =>
      Math.min(
        ...spansOf(thing)
          .filter((span) => holds(span, picked))
          .map(lengthOf),
      ),
    );
    const shortest = lengths.reduce((a, b) => Math.min(a, b), Infinity);
    if (shortest < Infinity) found.add(things[lengths.indexOf(shortest)]);
  }
  return found;
}

export function markedSteps(description: Description): Set<number> {
  const { step, spans = [] } = selection.value ?? {};
  if (step !== undefined) return new Set([step]);
  const steps = stepsOf(description).reverse();
  const isInside = (one: StepDescription): boolean =>
    spansOfStep(one).some((own) => spans.some((span) => holds(span, own)));
  const around = closest(steps, spansOfStep);
  return new Set((around.size > 0 ? [...around] : steps.filter(isInside)).map(({ id }) => id));
}
