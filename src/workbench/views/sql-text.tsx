/** The statement's text, with what is selected marked in it, and each part as hot as the work that it caused. */
import type { JSX } from "preact";
import type { Span } from "../../common/errors.js";
import { type Description, stepsOf, totalWorkMs } from "../../explain/description.js";
import { formatMs, formatShare } from "../../explain/words.js";
import { holds, selection, selectSpan } from "../selection.js";

type Heat = Readonly<{ span: Span; ms: number; cause: string }>;

/** A call that was timed has its own time. The rest of a step's goes to all its expressions, or to its table. */
function heatsOf(description: Description): Heat[] {
  return stepsOf(description).flatMap(({ name, kind, span, expressionSpans, actual }) => {
    const calls = (actual?.expressions ?? []).flatMap((call) =>
      call.span ? { span: call.span, ms: call.ms, cause: call.name } : [],
    );
    const ms = Math.max(0, (actual?.workMs ?? 0) - calls.reduce((sum, call) => sum + call.ms, 0));
    const places = kind === "scan" && span ? [span, ...expressionSpans] : expressionSpans;
    return [...calls, ...places.map((place) => ({ span: place, ms, cause: name }))];
  });
}

type Props = Readonly<{ description: Description; heat?: boolean; nodes?: readonly Span[] }>;

/** A click picks the shortest of `nodes` that is under it. */
export function SqlText({ description, heat, nodes }: Props): JSX.Element {
  const { sql } = description;
  const heats = heatsOf(description);
  const pickable = nodes ?? heats.map(({ span }) => span);
  const marked = selection.value?.spans ?? [];
  const workMs = totalWorkMs(description);
  const spans = [...pickable, ...marked, ...(heat ? heats.map(({ span }) => span) : [])];
  const cuts = [...new Set([0, sql.length, ...spans.flatMap(({ start, end }) => [start, end])])].sort((a, b) => a - b);
  const piece = (start: number, end: number): JSX.Element => {
    const isAround = (span: Span): boolean => holds(span, { start, end });
    const [hottest] = heat ? heats.filter(({ span }) => isAround(span)).sort((a, b) => b.ms - a.ms) : [];
    const [node] = pickable.filter(isAround).sort((a, b) => a.end - a.start - (b.end - b.start));
    return (
      <span
        key={start}
        class={marked.some(isAround) ? "hot marked" : "hot"}
        style={{ "--heat": hottest ? (hottest.ms / workMs).toFixed(2) : 0 }}
        title={hottest && `${hottest.cause}: ${formatMs(hottest.ms)}, ${formatShare(hottest.ms, workMs)} of the work`}
        onPointerDown={() => selectSpan(node)}
      >
        {sql.slice(start, end)}
      </span>
    );
  };
  return <pre class="sql-text">{cuts.slice(1).map((end, i) => piece(cuts[i], end))}</pre>;
}
