import type { JSX } from "preact";
import type { Description } from "../../explain/description.js";
import type { Finding } from "../past-run.js";
import { selection } from "../selection.js";
import { type Answer, Awaited } from "../use-answer.js";

type Props = Readonly<{ description: Description; findings: Answer<readonly Finding[]>; use?(sql: string): void }>;

function Card({ finding, sql, use }: Readonly<{ finding: Finding; sql: string; use: Props["use"] }>): JSX.Element {
  const { kind, message, sqlText, fix, span, step } = finding;
  const pick = (): void => {
    selection.value = { spans: span ? [span] : [], step };
  };
  // A fix that only changes a table is followed by the query, so that running it shows the gain.
  const script = fix && (/^(SELECT|WITH|FROM|INSERT|\()/im.test(fix) ? fix : `${fix};\n${sql}`);
  return (
    <section class="card finding" onPointerDown={pick} onFocusIn={pick}>
      <h2>
        <span class="kind">{kind.replaceAll("_", " ")}</span> <code>{sqlText}</code>
      </h2>
      <p>{message}</p>
      {fix && <pre>{fix}</pre>}
      {script && use && (
        <button type="button" onClick={() => use(script)}>
          Put the fix in the editor
        </button>
      )}
    </section>
  );
}

export function Findings({ description, findings, use }: Props): JSX.Element {
  return (
    <Awaited answer={findings}>
      {(all) =>
        all.length === 0 ? (
          <p class="note">Nothing is wrong with this run.</p>
        ) : (
          <div class="sheet">
            {all.map((finding, i) => (
              <Card key={i} finding={finding} sql={description.sql} use={use} />
            ))}
          </div>
        )
      }
    </Awaited>
  );
}
