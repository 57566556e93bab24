import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { formatBytes } from "../common/units.js";
import { counted, formatCount, formatMs } from "../explain/words.js";
import { type Bench, TABS, type Tab } from "./bench.js";
import { Editor } from "./editor.js";
import { SaveReport } from "./report.js";
import { Chart } from "./results/chart.js";
import { Result } from "./results/result.js";
import { Sidebar } from "./sidebar.js";
import { Tabs } from "./tabs.js";
import { Compare } from "./views/compare.js";
import { Findings } from "./views/findings.js";
import { Granules } from "./views/granules.js";
import { Fragments } from "./views/mapping.js";
import { PipelineGraph } from "./views/pipeline-graph.js";
import { PlanTable } from "./views/plan.js";
import { SqlText } from "./views/sql-text.js";
import { Stages } from "./views/stages.js";
import { Timeline } from "./views/timeline.js";

const STORED_THEME = "glasshouse.theme";

export const Logo = (): JSX.Element => <img class="logo" src="play/icon.svg" alt="" />;

function ThemeSwitch(): JSX.Element {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const [chosen, choose] = useState(localStorage.getItem(STORED_THEME));
  const other = (chosen ?? preferred) === "dark" ? "light" : "dark";
  document.documentElement.style.colorScheme = chosen ?? "";
  const toggle = (): void => {
    localStorage.setItem(STORED_THEME, other);
    choose(other);
  };
  return (
    <button type="button" class="quiet" onClick={toggle}>
      {other === "dark" ? "Dark" : "Light"} theme
    </button>
  );
}

function Status({ bench }: Readonly<{ bench: Bench }>): JSX.Element {
  const [table, progress, isRunning] = [bench.table.value, bench.progress.value, Boolean(bench.running.value)];
  const figures = table?.stats ?? progress;
  const parts = figures && [
    formatMs(figures.elapsedMs),
    `read ${counted(figures.rowsRead, "row")}, ${formatBytes(figures.bytesRead)}`,
    figures.granulesTotal > 0 && `${formatCount(figures.granulesRead)} of ${counted(figures.granulesTotal, "granule")}`,
    figures.rowsWritten > 0 && `wrote ${counted(figures.rowsWritten, "row")}`,
  ];
  return (
    <output class="status">
      {isRunning &&
        (progress?.rowsToRead ? <progress value={progress.rowsRead} max={progress.rowsToRead} /> : <progress />)}
      {parts?.filter(Boolean).join(" · ")}
    </output>
  );
}

function viewOf(tab: Tab, bench: Bench): ComponentChildren {
  if (tab === "Result") return <Result table={bench.table.value} error={bench.error.value} />;
  if (tab === "Chart") return <Chart table={bench.table.value} />;
  if (tab === "Compare") return <Compare bench={bench} />;
  const run = bench.run.value;
  if (!run) return <p class="note">Run a query, or pick one from the history, to see how it ran.</p>;
  const { description } = run;
  switch (tab) {
    case "Profile":
      return (
        <div class="sheet">
          <SqlText description={description} heat />
          <PlanTable description={description} />
        </div>
      );
    case "Pipeline":
      return (
        <div class="sheet">
          <Timeline description={description} />
          <PipelineGraph description={description} />
          <Fragments server={bench.server} description={description} />
        </div>
      );
    case "Granules":
      return <Granules description={description} server={bench.server} />;
    case "Stages":
      return <Stages server={bench.server} description={description} />;
    case "Findings":
      return (
        <Findings description={description} findings={run.findings.value} use={(sql) => bench.editor?.replace(sql)} />
      );
  }
}

function Toolbar({ bench }: Readonly<{ bench: Bench }>): JSX.Element {
  const [running, run] = [bench.running.value, bench.run.value];
  return (
    <div class="toolbar">
      <button type="button" class="primary" onClick={() => (running ? running.abort() : bench.execute())}>
        {running ? "Cancel" : "Run"} <kbd>{running ? "Esc" : "Ctrl+Enter"}</kbd>
      </button>
      <Status bench={bench} />
      {run && <SaveReport server={bench.server} run={run} />}
    </div>
  );
}

export function App({ bench, signOut }: Readonly<{ bench: Bench; signOut(): void }>): JSX.Element {
  const [isOver, setOver] = useState(false);
  const findings = bench.run.value?.findings.value;
  const hover = (event: DragEvent): void => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    setOver(event.type === "dragover");
  };
  const drop = async (event: DragEvent): Promise<void> => {
    hover(event);
    for (const file of [...(event.dataTransfer?.files ?? [])]) await bench.importFile(file);
  };
  const cancel = ({ key }: KeyboardEvent): void => {
    if (key === "Escape") bench.running.value?.abort();
  };
  return (
    <div
      class="app"
      role="application"
      aria-label="Workbench"
      onDragOver={hover}
      onDragLeave={hover}
      onDropCapture={drop}
      onKeyDown={cancel}
    >
      <header>
        <h1>
          <Logo /> Glasshouse
        </h1>
        <ThemeSwitch />
        <button type="button" class="quiet" onClick={signOut}>
          Sign out {bench.server.login.user}
        </button>
      </header>
      <Sidebar bench={bench} />
      <main>
        <Editor bench={bench} />
        <Toolbar bench={bench} />
        <Tabs
          label="Views"
          names={TABS}
          chosen={bench.tab}
          counts={{ Findings: Array.isArray(findings) ? findings.length : 0 }}
        >
          {viewOf(bench.tab.value, bench)}
        </Tabs>
      </main>
      {isOver && <div class="drop-hint">Drop to load the file into a new table</div>}
    </div>
  );
}
