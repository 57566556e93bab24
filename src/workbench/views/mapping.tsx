/** The fragments of a plan, and the nodes that they run on. */
import type { JSX } from "preact";
import { type Description, stepsOf } from "../../explain/description.js";
import { markedSteps, selectStep } from "../selection.js";
import type { Server } from "../server.js";
import { type Answer, Awaited, useAnswer } from "../use-answer.js";
import { type Row, Rows } from "./rows.js";

type Operator = Readonly<{ operator: string; step?: number; table?: string; inputs: readonly Operator[] }>;
type Fragment = Readonly<{ fragment: number; root?: boolean; executionNodes: readonly string[]; tree: Operator }>;
type Props = Readonly<{ server: Server; description: Description }>;

const DEEPEST_INDENT = 20;

const useFragments = ({ server, description }: Props): Answer<Fragment[]> =>
  useAnswer(description, () => server.askJson(`EXPLAIN MAPPING (FORMAT JSON) FOR ${description.sql}`));

const titleOf = ({ fragment, root }: Fragment): string => `Fragment#${fragment}${root ? " root" : ""}`;

const flattened = (operator: Operator, depth: number): [Operator, number][] => [
  [operator, depth],
  ...operator.inputs.flatMap((input) => flattened(input, depth + 1)),
];

export function Mapping(props: Props): JSX.Element {
  const [steps, marked] = [stepsOf(props.description), markedSteps(props.description)];
  const rowsOf = (fragment: Fragment): Row[] => [
    {
      content: (
        <b>
          {titleOf(fragment)} on {fragment.executionNodes.join(", ")}
        </b>
      ),
      isMarked: false,
      pick: () => selectStep(undefined),
    },
    ...flattened(fragment.tree, 1).map(([{ operator, step = -1, table = "" }, depth]) => ({
      content: `${" ".repeat(Math.min(depth, DEEPEST_INDENT))}${operator} ${table}`,
      isMarked: marked.has(step),
      pick: () => selectStep(steps[step]),
    })),
  ];
  return (
    <Awaited answer={useFragments(props)}>
      {(fragments) => <Rows label="Mapping" rows={fragments.flatMap(rowsOf)} />}
    </Awaited>
  );
}

export function Fragments(props: Props): JSX.Element {
  const cardsOf = (fragments: readonly Fragment[]): JSX.Element[] =>
    [...new Set(fragments.flatMap(({ executionNodes }) => executionNodes))].map((node) => (
      <div key={node} class="card">
        <b>{node}</b>
        {fragments
          .filter(({ executionNodes }) => executionNodes.includes(node))
          .map((fragment) => (
            <p key={fragment.fragment}>
              {titleOf(fragment)}:{" "}
              <span class="muted">
                {[...new Set(flattened(fragment.tree, 0).map(([{ operator }]) => operator))].join(", ")}
              </span>
            </p>
          ))}
      </div>
    ));
  return (
    <section>
      <h2>Fragments on their nodes</h2>
      <Awaited answer={useFragments(props)}>{(fragments) => <div class="nodes">{cardsOf(fragments)}</div>}</Awaited>
    </section>
  );
}
