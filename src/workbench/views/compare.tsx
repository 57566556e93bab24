import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { formatMs } from "../../explain/words.js";
import type { Bench, HistoryEntry } from "../bench.js";
import { describeRun } from "../past-run.js";
import type { Server } from "../server.js";
import { Awaited, useAnswer } from "../use-answer.js";
import { PlanTable } from "./plan.js";

const SIDES = ["Before", "After"];

function Comparison({ server, ids }: Readonly<{ server: Server; ids: readonly string[] }>): JSX.Element {
  const answer = useAnswer(String(ids), async () => ({
    changes: (await server.ask("SELECT * FROM plan_diff(?, ?)", { params: ids })).rows as string[][],
    runs: await Promise.all(ids.map((id) => describeRun(server, id))),
  }));
  return (
    <Awaited answer={answer}>
      {({ changes, runs }) => (
        <>
          {changes.length === 0 ? (
            <p>The two runs did the same.</p>
          ) : (
            <table class="changes">
              <thead>
                <tr>
                  {["What changed", ...SIDES].map((name) => (
                    <th key={name}>{name}</th>
                  ))}
                </tr>
              </thead>
              <tbody>
                {changes.map(([kind, what, before, after], i) => (
                  <tr key={i}>
                    <td>
                      <span class="muted">{kind}</span> {what}
                    </td>
                    <td>{before}</td>
                    <td>{after}</td>
                  </tr>
                ))}
              </tbody>
            </table>
          )}
          {runs.map((description, i) => (
            <section key={i}>
              <h2>{SIDES[i]}</h2>
              <PlanTable description={description} isPassive />
            </section>
          ))}
        </>
      )}
    </Awaited>
  );
}

const labelOf = ({ time, ms, sql }: HistoryEntry): string =>
  `${new Date(time).toLocaleTimeString()} · ${formatMs(ms)} · ${sql.slice(0, 80)}`;

export function Compare({ bench }: Readonly<{ bench: Bench }>): JSX.Element {
  const [chosen, choose] = useState<readonly (string | undefined)[]>([]);
  // A script is logged under one id, which stands for its last statement.
  const runs = bench.history.value.filter((entry, i, all) => all[i - 1]?.queryId !== entry.queryId);
  if (runs.length < 2) return <p class="note">Run two queries, and see here what changed from one to the other.</p>;
  const ids = [chosen[0] ?? runs[1].queryId, chosen[1] ?? runs[0].queryId];
  return (
    <div class="sheet">
      <div class="controls pair">
        {SIDES.map((side, i) => (
          <label key={side}>
            {side}
            <select value={ids[i]} onChange={(event) => choose(ids.with(i, event.currentTarget.value))}>
              {runs.map((entry) => (
                <option key={entry.queryId} value={entry.queryId}>
                  {labelOf(entry)}
                </option>
              ))}
            </select>
          </label>
        ))}
      </div>
      <Comparison server={bench.server} ids={ids} />
    </div>
  );
}
