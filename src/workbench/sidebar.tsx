import { useSignal } from "@preact/signals";
import type { JSX, TargetedEvent } from "preact";
import { useRef, useState } from "preact/hooks";
import { formatMs } from "../explain/words.js";
import { type Bench, quoted, type SchemaTable } from "./bench.js";
import { Tabs } from "./tabs.js";

type Props = Readonly<{ bench: Bench }>;

const MOST_TABLES_SHOWN = 300;

export const nameOfTable = ({ database, name }: SchemaTable): string =>
  database === "default" || database === "" ? quoted(name) : `${quoted(database)}.${quoted(name)}`;

function TableEntry({ bench, table }: Props & Readonly<{ table: SchemaTable }>): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{nameOfTable(table)}</summary>
      <button
        type="button"
        class="entry action"
        onClick={() => bench.editor?.replace(`SELECT * FROM ${nameOfTable(table)} LIMIT 1000`)}
      >
        Select from it
      </button>
      {isOpen &&
        table.columns.map(([name, type]) => (
          <button
            key={name}
            type="button"
            class="entry column"
            title={type}
            onClick={() => bench.editor?.insert(quoted(name))}
          >
            <span>{name}</span> <span class="muted">{type.replace(/^Nullable\((.*)\)$/, "$1?")}</span>
          </button>
        ))}
    </details>
  );
}

function Schema({ bench }: Props): JSX.Element {
  const [wanted, setWanted] = useState("");
  const picker = useRef<HTMLInputElement>(null);
  const tables = bench.schema.value.filter((table) => nameOfTable(table).toLowerCase().includes(wanted.toLowerCase()));
  const load = async ({ currentTarget: input }: TargetedEvent<HTMLInputElement>): Promise<void> => {
    for (const file of [...(input.files ?? [])]) await bench.importFile(file);
    input.value = "";
  };
  return (
    <div class="schema">
      <input
        type="search"
        aria-label="Find a table"
        placeholder="Find a table"
        onInput={(event) => setWanted(event.currentTarget.value)}
      />
      {tables.slice(0, MOST_TABLES_SHOWN).map((table) => (
        <TableEntry key={nameOfTable(table)} bench={bench} table={table} />
      ))}
      {tables.length > MOST_TABLES_SHOWN && <p class="muted">and {tables.length - MOST_TABLES_SHOWN} more</p>}
      <button type="button" onClick={() => picker.current?.click()}>
        Import a file…
      </button>
      <input ref={picker} type="file" multiple hidden onChange={load} />
    </div>
  );
}

function History({ bench }: Props): JSX.Element {
  const entries = bench.history.value;
  if (entries.length === 0) return <p class="note">The statements that you run appear here.</p>;
  return (
    <div>
      {entries.map((entry, i) => (
        <button key={i} type="button" class="entry past" onClick={() => bench.recall(entry)}>
          <code>{entry.sql.slice(0, 300)}</code>
          <span class={entry.hasFailed ? "problem" : "muted"}>
            {new Date(entry.time).toLocaleTimeString()} · {entry.hasFailed ? "failed" : formatMs(entry.ms)}
          </span>
        </button>
      ))}
    </div>
  );
}

export function Sidebar({ bench }: Props): JSX.Element {
  const chosen = useSignal<"Tables" | "History">("Tables");
  return (
    <nav>
      <Tabs label="Sidebar" names={["Tables", "History"]} chosen={chosen}>
        {chosen.value === "Tables" ? <Schema bench={bench} /> : <History bench={bench} />}
      </Tabs>
    </nav>
  );
}
