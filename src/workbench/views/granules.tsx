/** Each part of a scanned table as a strip in sort-key order, coloured by what became of each granule. */
import type { JSX, TargetedSubmitEvent } from "preact";
import { useState } from "preact/hooks";
import { type Description, type ReadDescription, type StepDescription, stepsOf } from "../../explain/description.js";
import { counted, formatCount } from "../../explain/words.js";
import { quoted } from "../bench.js";
import type { Server } from "../server.js";
import { Awaited, useAnswer } from "../use-answer.js";

type GranuleMap = NonNullable<ReadDescription["map"]>;
type Comparison = Readonly<{
  table: string;
  filter?: string;
  alternatives: { granules: number; sql: string; map?: GranuleMap }[];
}>;

const MOST_STRIPS = 60;

/** One path for each verdict. A stroke keeps a lone granule in sight, however many the part has. */
function Strip({ granules }: Readonly<{ granules: string }>): JSX.Element {
  const runs = [...granules.matchAll(/(.)\1*/g)];
  const paths = [...Map.groupBy(runs, ([, verdict]) => verdict)].sort(([a], [b]) => b.localeCompare(a));
  return (
    <svg
      viewBox={`0 0 ${granules.length} 1`}
      preserveAspectRatio="none"
      role="img"
      aria-label={`${granules.replace(/[^0]/g, "").length} of ${granules.length} granules are read`}
    >
      {paths.map(([verdict, all]) => (
        <path
          key={verdict}
          class={`verdict-${verdict}`}
          d={all.map(({ index, 0: run }) => `M${index} 0h${run.length}v1H${index}z`).join("")}
        />
      ))}
    </svg>
  );
}

function Strips({ map }: Readonly<{ map: GranuleMap }>): JSX.Element {
  const longest = Math.max(...map.map(({ granules }) => granules.length));
  return (
    <div class="strips">
      {map.slice(0, MOST_STRIPS).map(({ part, granules }, i) => (
        <div key={i}>
          <code class="muted">{part}</code>
          <span>
            <span style={{ width: `${(100 * granules.length) / longest}%` }}>
              <Strip granules={granules} />
            </span>
          </span>
        </div>
      ))}
      {map.length > MOST_STRIPS && <p class="muted">and {counted(map.length - MOST_STRIPS, "more part")}</p>}
    </div>
  );
}

type ScanProps = Readonly<{ scan: StepDescription; sql: string; server?: Server }>;

function Trial({ scan, sql, server, keys }: Required<ScanProps> & Readonly<{ keys: string }>): JSX.Element {
  const { table = "", filter } = scan.facts;
  const script = `CREATE HYPOTHETICAL ORDER BY (${keys}) ON ${table
    .split(/\.(.*)/s, 2)
    .map(quoted)
    .join(".")}; EXPLAIN WHATIF json = 1 ${sql}`;
  const answer = useAnswer(script, async () => {
    const comparisons = await server.askJson<Comparison[]>(script, { apart: true });
    const same = comparisons.filter((one) => one.table === table);
    return (same.find((one) => one.filter === filter) ?? same[0]).alternatives[0];
  });
  return (
    <Awaited answer={answer}>
      {({ granules, map = [], sql: fix }) => (
        <>
          <p>
            Sorted by <code>({keys})</code>, about <b>{counted(granules, "granule")}</b> would be read, going by a
            sample: <code>{fix}</code>
          </p>
          <Strips
            map={map.map((strip) => ({ part: "hypothetical", granules: strip.granules.replace(/[^0]/g, "1") }))}
          />
        </>
      )}
    </Awaited>
  );
}

function Scan({ scan, sql, server }: ScanProps): JSX.Element {
  const [keys, setKeys] = useState<string>();
  const { granules, sortKey = [], indexes = [], map = [] } = scan.read ?? {};
  const submit = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    setKeys(String(new FormData(event.currentTarget).get("keys")).trim());
  };
  return (
    <section class="card">
      <h2>
        {scan.facts.table}: {formatCount(granules?.selected ?? 0)} of {counted(granules?.total ?? 0, "granule")} to read
      </h2>
      <p>
        {sortKey.length > 0 ? (
          <>
            Sorted by <code>({sortKey.join(", ")})</code>
          </>
        ) : (
          "Not sorted"
        )}
        {scan.facts.filter && (
          <>
            , filtered by <code>{scan.facts.filter}</code>
          </>
        )}
      </p>
      <Strips map={map} />
      <ul class="verdicts">
        <li class="legend">
          <i class="verdict-0" /> read
        </li>
        {indexes.map(({ type, name, granules: { selected, total }, reason }, i) => (
          <li key={i} class="legend">
            <i class={`verdict-${Math.min(i + 1, 9)}`} /> {name ?? type} skipped {formatCount(total - selected)}{" "}
            <span class="muted">({reason})</span>
          </li>
        ))}
      </ul>
      {server && (
        <form class="controls" onSubmit={submit}>
          <label>
            Try a sort key <input name="keys" class="code" placeholder={sortKey.join(", ")} required />
          </label>
          <button type="submit">Try</button>
        </form>
      )}
      {server && keys && <Trial scan={scan} sql={sql} server={server} keys={keys} />}
    </section>
  );
}

/** Without a server there is nothing to try a key on. */
export function Granules({
  description,
  server,
}: Readonly<{ description: Description; server?: Server }>): JSX.Element {
  const scans = stepsOf(description).filter(({ read }) => read?.granules);
  if (scans.length === 0) return <p class="note">The statement read no merge tree.</p>;
  return (
    <div class="sheet">
      {scans.map((scan) => (
        <Scan key={`${description.run?.queryId} ${scan.id}`} scan={scan} sql={description.sql} server={server} />
      ))}
    </div>
  );
}
