/** A run as one HTML file. It holds no script, so it is safe to open and to pass on. */
import { type JSX, render } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Description } from "../explain/description.js";
import { counted, formatMs } from "../explain/words.js";
import { describeRun, diagnoseRun, type Finding, type PastRun } from "./past-run.js";
import { download } from "./results/download.js";
import type { Server } from "./server.js";
import { Findings } from "./views/findings.js";
import { Granules } from "./views/granules.js";
import { PipelineGraph } from "./views/pipeline-graph.js";
import { PlanTable } from "./views/plan.js";
import { SqlText } from "./views/sql-text.js";
import { Timeline } from "./views/timeline.js";

type Contents = Readonly<{ description: Description; findings: readonly Finding[]; hasLiterals: boolean }>;

function Report({ description, findings, hasLiterals }: Contents): JSX.Element {
  const { planningMs = 0, executionMs = 0, rowsRead = 0 } = description.run ?? {};
  return (
    <article class="report">
      <div class="sheet">
        <h1>A Glasshouse run</h1>
        <p class="muted">
          It took {formatMs(planningMs + executionMs)} and read {counted(rowsRead, "row")}.
          {!hasLiterals && " Literals are left out."}
        </p>
        <SqlText description={description} heat />
        <PlanTable description={description} />
        <PipelineGraph description={description} />
        <Timeline description={description} />
      </div>
      <Granules description={description} />
      <Findings description={description} findings={findings} />
    </article>
  );
}

async function reportOf(server: Server, queryId: string, hasLiterals: boolean): Promise<string> {
  const settings = { explain_hide_literals: !hasLiterals };
  const [description, findings] = await Promise.all([
    describeRun(server, queryId, settings),
    diagnoseRun(server, queryId, settings),
  ]);
  if (!hasLiterals && !server.takesSettings)
    throw new Error("Leaving literals out takes a setting, which this user may not change");
  const body = document.createElement("body");
  render(<Report description={description} findings={findings} hasLiterals={hasLiterals} />, body);
  const markup = body.outerHTML;
  render(null, body);
  return `<!doctype html><html lang="en"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>A Glasshouse run</title><style>${await (await fetch("play/style.css")).text()}</style>${markup}</html>`;
}

export function SaveReport({ server, run }: Readonly<{ server: Server; run: PastRun }>): JSX.Element {
  const literals = useRef<HTMLInputElement>(null);
  const [problem, setProblem] = useState<string>();
  const save = (): Promise<void> =>
    reportOf(server, run.queryId, literals.current?.checked === true).then(
      (html) => download("run.html", "text/html", [html]),
      (error: Error) => setProblem(error.message),
    );
  return (
    <span class="controls">
      <span role="alert" class="problem">
        {problem}
      </span>
      <label>
        <input type="checkbox" ref={literals} /> with literals
      </label>
      <button type="button" onClick={save}>
        Save report
      </button>
    </span>
  );
}
