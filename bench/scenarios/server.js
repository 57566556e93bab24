import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { Agent, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { clickhouseServer, startClickHouse } from "../../test/support/clickhouse.js";
import { figure, printLine } from "../report.js";

const PASSWORD = "benchmark";
const ROWS = 10_000_000;
const [RATE_CLIENTS, RATE_ROUNDS, ROUND_MS] = [8, 3, 1000];
/** A server runs for long, and ours is compiled while it runs. So each first has this many turns that do not count. */
const WARMING_ROUNDS = 5;
const [MIXED_CLIENTS, MIXED_MS, MIXED_SAMPLES] = [200, 60_000, 6];
const LOOKUP_MS = 10_000;

async function startGlasshouse(settings) {
  const path = mkdtempSync(join(tmpdir(), "glasshouse-server-"));
  const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
  const args = [
    join(import.meta.dirname, "../../dist/cli.js"),
    "server",
    "--path",
    path,
    "--http-port",
    "0",
    "--no-pg-port",
  ];
  const env = { ...process.env, GLASSHOUSE_PASSWORD: PASSWORD };
  const child = spawn(process.execPath, [...args, ...flags], { env, stdio: ["ignore", "pipe", "inherit"] });
  const [banner] = await once(child.stdout, "data");
  const stop = async () => {
    child.kill("SIGTERM");
    await once(child, "exit");
    rmSync(path, { recursive: true });
  };
  return { url: /http:\S+/.exec(banner)[0], stop };
}

function clientOf({ url }) {
  const { hostname, port } = new URL(url);
  const options = {
    hostname,
    port,
    method: "POST",
    auth: `default:${PASSWORD}`,
    agent: new Agent({ keepAlive: true }),
  };
  return (sql) =>
    new Promise((resolve, reject) => {
      const sent = request(options, (response) => {
        let text = "";
        response.on("error", reject).on("data", (chunk) => {
          text += chunk;
        });
        response.on("end", () => (response.statusCode === 200 ? resolve(text) : reject(new Error(text))));
      });
      sent.on("error", reject).end(sql);
    });
}

async function load(ask, rows) {
  const columns = "id UInt64, user UInt32, amount UInt32, note String";
  const values = "number, toUInt32(number * 7919 % 100003), toUInt32(number % 1000), toString(number * 31)";
  await ask(`CREATE TABLE events (${columns}) ENGINE = MergeTree ORDER BY id`);
  await ask(`INSERT INTO events SELECT ${values} FROM numbers(${rows})`);
  await ask(`CREATE TABLE small (${columns}) ENGINE = MergeTree ORDER BY id`);
  await ask(`INSERT INTO small SELECT ${values} FROM numbers(1000)`);
}

const below = (limit) => Math.floor(Math.random() * limit);

/** Each has new constants every time, as an application's queries do. */
const smallQueries = (rows) => ({
  constant: () => `SELECT ${below(1e6)}`,
  "key lookup": () => `SELECT user, amount, note FROM events WHERE id = ${below(rows)}`,
  "key range": (from = below(rows)) =>
    `SELECT count(), sum(amount) FROM events WHERE id BETWEEN ${from} AND ${from + 1000}`,
  "small grouping": () =>
    `SELECT amount % 10 AS k, count() AS n FROM small WHERE user > ${below(50_000)} GROUP BY k ORDER BY n DESC, k LIMIT 3`,
});

/** Runs `work` over and over in each client until the time is up, and gives how often it ran. */
async function repeat(clients, ms, work) {
  const end = performance.now() + ms;
  let count = 0;
  const loop = async (_, client) => {
    for (; performance.now() < end; count++) await work(client);
  };
  await Promise.all(Array.from({ length: clients }, loop));
  return count;
}

async function rates(ours, rows) {
  const peer = clickhouseServer && (await startClickHouse({ password: PASSWORD }));
  try {
    const asks = peer ? [ours, clientOf(peer)] : [ours];
    if (peer) await load(asks[1], rows).then(() => asks[1]("OPTIMIZE TABLE events FINAL"));
    console.log(
      `\nSmall queries a second over HTTP: ${RATE_CLIENTS} clients, best of ${RATE_ROUNDS} turns after ${WARMING_ROUNDS}`,
    );
    printLine(
      "",
      ["Glasshouse", "ClickHouse", "ratio", "first turn"],
      peer ? "" : "clickhouse-server is not installed",
    );
    for (const [name, next] of Object.entries(smallQueries(rows))) {
      const sql = next();
      const answers = await Promise.all(asks.map((ask) => ask(sql)));
      if (new Set(answers).size > 1) throw new Error(`The answers to ${sql} differ: ${answers.join(" and ")}`);
      const turns = asks.map(() => []);
      for (let round = 0; round < WARMING_ROUNDS + RATE_ROUNDS; round++) {
        for (const [i, ask] of asks.entries()) {
          turns[i].push((1000 * (await repeat(RATE_CLIENTS, ROUND_MS, () => ask(next())))) / ROUND_MS);
        }
      }
      const best = turns.map((each) => Math.max(...each.slice(WARMING_ROUNDS)));
      const ratio = ([own, other]) => figure(other && own / other, "×");
      printLine(name, [figure(best[0]), figure(best[1]), ratio(best), ratio(turns.map(([first]) => first))]);
    }
  } finally {
    await peer?.stop();
  }
}

async function lookups(ask, rows) {
  const lookup = smallQueries(rows)["key lookup"];
  const scan = "SELECT note, count() FROM events GROUP BY note ORDER BY 2 DESC, 1 LIMIT 1";
  console.log("\nKey lookups, one at a time");
  printLine("", ["median", "p99", "worst", "lookups"]);
  for (const [name, scanners] of [
    ["alone", 0],
    ["beside a long scan", 1],
  ]) {
    const times = [];
    const timed = async () => {
      const start = performance.now();
      await ask(lookup());
      times.push(performance.now() - start);
      await setTimeout(1);
    };
    await Promise.all([repeat(scanners, LOOKUP_MS, () => ask(scan)), repeat(1, LOOKUP_MS, timed)]);
    times.sort((a, b) => a - b);
    const at = (share) => figure(times[Math.floor(share * (times.length - 1))], " ms");
    printLine(name, [at(0.5), at(0.99), at(1), String(times.length)]);
  }
}

async function mixed(ask, rows, { url }) {
  await ask(
    "CREATE TABLE clicks (client UInt32, serial UInt32, note String) ENGINE = MergeTree ORDER BY (client, serial)",
  );
  const reads = Object.values(smallQueries(rows));
  const written = Array(MIXED_CLIENTS).fill(0);
  const errors = [];
  const step = async (client) => {
    const choice = below(8);
    if (choice < 2) {
      await ask(
        `INSERT INTO clicks VALUES (${client}, ${written[client]}, 'a'), (${client}, ${written[client] + 1}, 'b')`,
      );
      written[client] += 2;
    } else if (choice === 2) {
      const seen = Number(await ask(`SELECT count() FROM clicks WHERE client = ${client}`));
      if (seen !== written[client]) throw new Error(`Client ${client} wrote ${written[client]} rows and sees ${seen}`);
    } else await ask(reads[below(reads.length)]());
  };
  console.log(`\n${MIXED_CLIENTS} clients that mix reads and inserts`);
  printLine("", ["requests/s", "resident"]);
  for (let sample = 1; sample <= MIXED_SAMPLES; sample++) {
    const ms = MIXED_MS / MIXED_SAMPLES;
    const count = await repeat(MIXED_CLIENTS, ms, (client) => step(client).catch((error) => errors.push(error)));
    const [, resident] = /^process_resident_memory_bytes (\d+)/m.exec(await (await fetch(`${url}/metrics`)).text());
    printLine(`up to ${(sample * ms) / 1000} s`, [figure((1000 * count) / ms), figure(resident / 2 ** 20, " MiB")]);
  }
  const [acknowledged, stored] = [
    written.reduce((sum, count) => sum + count),
    Number(await ask("SELECT count() FROM clicks")),
  ];
  console.log(`${errors.length} errors; ${acknowledged} rows acknowledged and ${stored} stored`);
  if (errors.length > 0 || stored !== acknowledged) throw errors[0] ?? new Error("Rows were lost");
}

export async function run({ scale, only, set }) {
  const rows = Math.round(ROWS * scale);
  const server = await startGlasshouse(set);
  try {
    const ask = clientOf(server);
    await load(ask, rows);
    for (const part of [rates, lookups, mixed]) if (only?.test(part.name) ?? true) await part(ask, rows, server);
  } finally {
    await server.stop();
  }
}
