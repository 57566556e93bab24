// Runs the examples of the README and the manual, and follows their links. docs/contributing.md has the rules.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { open, serve } from "../dist/index.js";
import { temporaryFolder } from "./support/folders.js";

const root = join(import.meta.dirname, "..");
const manual = readdirSync(join(root, "docs")).filter((name) => name.endsWith(".md"));
const pages = ["README.md", "CHANGELOG.md", ...manual.map((name) => `docs/${name}`)];
const read = (path) => readFileSync(join(root, path), "utf8");

const BLOCK = /^```(?<language>sql|js|sh)\n(?<code>.*?)^```(?:\n\n```text\n(?<output>.*?)^```)?/gms;
/** Commands that build or test the project, or that start or need a server which runs until it is stopped. */
const NOT_RUN = /^(?:\w+=\S+ )*(?:npm|node|curl|psql|glasshouse (?:server|ui|--url))\b.*\n/gm;
/** What a block of JavaScript may use without making it. */
const PRELUDE = `import { open } from "glasshouse-db";
  const [db, other] = [await open(), await open()];
  for (const each of [db, other]) await each.exec("CREATE TABLE events (service TEXT, ms INTEGER)");
  async function* readEvents() { yield { service: "api", ms: 1 }; }\n`;

async function outputOf(program, args) {
  const running = promisify(execFile)(program, args);
  running.child.stdin.end();
  return (await running).stdout;
}

/** Glasshouse servers stand in for those that the page names. remote.test.js and cluster.test.js use the real ones. */
async function withOwnServers(t, sql) {
  const start = async () => {
    const server = await serve({ httpPort: 0, pgPort: false, password: "secret" });
    t.after(() => server.close());
    return server;
  };
  for (const [shard] of sql.matchAll(/SHARD \(.*\)/g))
    sql = sql.replace(shard, `SHARD ('http://default:secret@127.0.0.1:${(await start()).httpPort}')`);
  for (const [engine] of sql.matchAll(/PostgreSQL\(.*\)/g)) {
    const server = await start();
    await server.connect().exec("CREATE TABLE orders (id Int64, status String, total Int64, placed Date)");
    sql = sql.replace(engine, `ClickHouse('127.0.0.1:${server.httpPort}', 'default', 'orders', 'default', 'secret')`);
  }
  return sql;
}

const runners = {
  js: (code) => outputOf(process.execPath, ["--input-type=module", "-e", /^import/.test(code) ? code : PRELUDE + code]),
  sh: (code) =>
    outputOf("sh", [
      "-ec",
      `glasshouse() { "$0" node_modules/glasshouse-db/dist/cli.js "$@"; }\n${code}`,
      process.execPath,
    ]),
  async sql(code, db, t) {
    const sql = (await withOwnServers(t, code))
      .replaceAll("'/backups/", "'backups/")
      .replace(/^(WATCH .*LIMIT) \d+/m, "$1 0");
    if (!sql.startsWith("RESTORE")) return db.text(sql, [], { format: "TSVRaw" });
    const empty = await open();
    t.after(() => empty.close());
    return empty.text(sql);
  },
};

// The SQL in contributing.md is a test file, and npm run guide renews the output in slow-query.md, which has times.
for (const page of pages.filter((name) => name !== "docs/contributing.md")) {
  const blocks = [...read(page).matchAll(BLOCK)]
    .map(({ groups }) => ({ ...groups, code: groups.code.replace(NOT_RUN, "") }))
    .filter(({ code }) => code);
  if (blocks.length === 0) continue;
  test(`the examples of ${page}`, async (t) => {
    t.after(() => process.chdir(root));
    process.chdir(temporaryFolder(t));
    mkdirSync("node_modules");
    symlinkSync(root, "node_modules/glasshouse-db");
    const db = await open();
    t.after(() => db.close());
    for (const setup of ["common", basename(page, ".md")].map((name) => `test/docs/${name}.sql`))
      if (existsSync(join(root, setup))) await db.exec(read(setup));
    for (const { language, code, output } of blocks) {
      const actual = await runners[language](code, db, t).catch((error) => assert.fail(`${code}\n${error.message}`));
      if (output && page !== "docs/slow-query.md") assert.equal(actual, output, `${code}\ngave\n${actual}`);
    }
  });
}

test("links lead to pages and headings that exist", () => {
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  for (const page of pages) {
    const prose = read(page).replace(/```.*?```|`[^`]*`/gs, "");
    for (const [link, path, anchor] of prose.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)) {
      const target = path ? join(dirname(page), path) : page;
      assert.ok(existsSync(join(root, target)), `${page}: ${link}`);
      const headings = anchor ? [...read(target).matchAll(/^#+ (.*)/gm)].map(([, text]) => anchorOf(text)) : [];
      assert.ok(!anchor || headings.includes(anchor), `${page}: ${link}`);
    }
  }
});
