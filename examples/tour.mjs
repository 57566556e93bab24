// Writes a sample CSV file, loads it into a sorted table on disk, queries it and shows how the query ran.
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { open } from "glasshouse-db";

const ROWS = 1_000_000;
const SERVICES = ["api", "billing", "search", "web", "worker"];

function* sampleLines() {
  yield "ts,service,path,status,latency_ms\n";
  for (let first = 0; first < ROWS; first += 10_000) {
    const lines = Array.from({ length: 10_000 }, (_, offset) => {
      const i = first + offset;
      const noise = Math.imul(i, 0x9e3779b1) >>> 8;
      const time = new Date(Date.UTC(2026, 0, 1) + i * 2000).toISOString().slice(0, 19).replace("T", " ");
      const page = (noise >>> 4) % 12;
      return `${time},${SERVICES[i % 5]},/v1/items/${page},${noise % 97 ? 200 : 500},${5 + (noise % (40 + 25 * page))}\n`;
    });
    yield lines.join("");
  }
}

const QUERY = `SELECT path, count() AS requests, round(avg(latency_ms), 1) AS mean_ms, max(latency_ms) AS worst_ms
FROM requests
WHERE service = 'api' AND ts >= '2026-01-10 00:00:00'
GROUP BY path
ORDER BY mean_ms DESC
LIMIT 5`;

const folder = await mkdtemp(join(tmpdir(), "glasshouse-tour-"));
const db = await open(join(folder, "data"));
try {
  const file = join(folder, "requests.csv");
  await writeFile(file, sampleLines());
  await db.query("CREATE TABLE requests ORDER BY (service, ts) AS SELECT * FROM file(?)", [file]);
  console.log(`Loaded ${ROWS.toLocaleString("en")} rows of CSV into a table sorted by (service, ts).\n\n${QUERY}\n`);
  console.log(await db.text(QUERY, [], { format: "PrettyCompact" }));

  const { stats } = await db.query(QUERY);
  console.log(
    `It took ${stats.elapsedMs.toFixed(1)} ms and read ${stats.granulesRead} of ${stats.granulesTotal} granules.`,
  );
  for (const form of ["PLAN indexes = 1", "PIPELINE"]) {
    console.log(`\nEXPLAIN ${form}\n${await db.text(`EXPLAIN ${form} ${QUERY}`, [], { format: "TSVRaw" })}`);
  }
} finally {
  await db.close();
  await rm(folder, { recursive: true });
}
