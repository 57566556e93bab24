/** The way of a statement, from its text to the nodes that run it. */
import type { ComponentChildren, JSX } from "preact";
import type { Span } from "../../common/errors.js";
import { type Description, processorsOf, stepsOf } from "../../explain/description.js";
import { closest, markedSteps, selectSpan, selectStep } from "../selection.js";
import type { Server } from "../server.js";
import { type Answer, Awaited, useAnswer } from "../use-answer.js";
import { Mapping } from "./mapping.js";
import { nestedSteps, StepLabel } from "./plan.js";
import { Rows } from "./rows.js";
import { SqlText } from "./sql-text.js";

type Line = Readonly<{ text: string; spans: readonly Span[] }>;
type Props = Readonly<{ server: Server; description: Description }>;

function useLines({ server, description }: Props, form: string): Answer<Line[]> {
  return useAnswer(description, async () => {
    const { rows } = await server.ask(`EXPLAIN ${form} spans = 1 ${description.sql}`, { readOnly: true });
    return (rows as [string, number | null, number][]).map(([text, start, end]) => ({
      text:
        form === "AST"
          ? text.replace(/ \(children \d+\)$/, "")
          : text.replace(/^ +/, (indent) => indent.slice(indent.length / 2)),
      spans: start === null ? [] : [{ start, end }],
    }));
  });
}

function Lines({ label, answer }: Readonly<{ label: string; answer: Answer<Line[]> }>): JSX.Element {
  const rowsOf = (lines: readonly Line[]): JSX.Element => {
    const marked = closest(lines, ({ spans }) => spans);
    return (
      <Rows
        label={label}
        rows={lines.map((line) => ({
          content: line.text,
          isMarked: marked.has(line),
          pick: () => selectSpan(line.spans[0]),
        }))}
      />
    );
  };
  return <Awaited answer={answer}>{rowsOf}</Awaited>;
}

const Pane = ({ title, children }: Readonly<{ title: string; children: ComponentChildren }>): JSX.Element => (
  <section aria-label={title}>
    <h2>{title}</h2>
    {children}
  </section>
);

export function Stages(props: Props): JSX.Element {
  const { description } = props;
  const [syntax, tree] = [useLines(props, "AST"), useLines(props, "QUERY TREE")];
  const marked = markedSteps(description);
  const planRows = nestedSteps(description).map(({ step, depth }) => ({
    content: <StepLabel step={step} depth={depth / 2} />,
    isMarked: marked.has(step.id),
    pick: () => selectStep(step),
  }));
  const processorRows = stepsOf(description).flatMap((step) =>
    processorsOf(description, step)
      .reverse()
      .map(({ name, lanes }) => ({
        content: `${name} × ${lanes}`,
        isMarked: marked.has(step.id),
        pick: () => selectStep(step),
      })),
  );
  return (
    <div class="stages">
      <Pane title="SQL">
        <SqlText description={description} nodes={Array.isArray(syntax) ? syntax.flatMap(({ spans }) => spans) : []} />
      </Pane>
      <Pane title="AST">
        <Lines label="AST" answer={syntax} />
      </Pane>
      <Pane title="Query tree">
        <Lines label="Query tree" answer={tree} />
      </Pane>
      <Pane title="Plan">
        <Rows label="Plan" rows={planRows} />
      </Pane>
      <Pane title="Pipeline">
        <Rows label="Pipeline" rows={processorRows} />
      </Pane>
      <Pane title="Mapping">
        <Mapping {...props} />
      </Pane>
    </div>
  );
}
