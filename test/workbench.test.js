import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, before, describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import { launchChromium, openPage } from "./support/browser.js";
import { temporaryFolder } from "./support/folders.js";
import { needing, PASSWORD, startServer, until } from "./support/server.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const SLOW = `SELECT shop, count() AS orders, max(upper(note)) FROM sales WHERE shop = 4242 AND note != 'top secret' GROUP BY shop`;

describe("the workbench", needing("chromium"), () => {
  const faults = [];
  let server, browser, page;

  before(async () => {
    server = await startServer({ pgPort: false, settings: { max_threads: 2 } });
    await server.db.exec(`
      CREATE TABLE sales ORDER BY id SETTINGS index_granularity = 1024 AS
      SELECT number AS id, 4200 + number % 50 AS shop, toString(number % 7) AS note FROM numbers(102400);
      CREATE TABLE "${MARKUP}" ("${MARKUP}" String)`);
    browser = await launchChromium();
    page = await openPage(browser, faults);
  });
  afterEach(() => assert.deepEqual(faults.splice(0), []));
  after(() => Promise.all([browser.close(), server.close()]));

  const view = () => page.locator("main [role=tabpanel]");
  const show = (name) => page.getByRole("tab", { name }).click();
  const editor = () => page.getByRole("textbox", { name: "SQL" });

  async function type(sql) {
    await editor().focus();
    await page.keyboard.press("Control+a");
    await page.keyboard.press("Delete");
    await page.keyboard.insertText(sql);
  }

  async function run(sql) {
    if (sql) await type(sql);
    const called = page.waitForResponse(/call$/);
    await page.keyboard.press("Control+Enter");
    await called;
    await page.getByRole("button", { name: /^Run/ }).waitFor();
  }

  async function downloaded(button) {
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("button", { name: button }).click(),
    ]);
    return readFileSync(await download.path(), "utf8");
  }

  test("signs in, and lists names as text", async () => {
    const response = await page.goto(server.url);
    assert.match(response.headers()["content-security-policy"], /^default-src 'none'; script-src 'self';/);
    await page.getByLabel("Password").fill("wrong");
    await page.keyboard.press("Enter");
    await page.getByText(/Authentication failed/).waitFor();
    await page.getByLabel("Password").fill(PASSWORD);
    await page.keyboard.press("Enter");
    await page.locator("summary", { hasText: MARKUP }).click();
    await page.locator(".column", { hasText: MARKUP }).waitFor();
  });

  test("completes names, and underlines errors in place", async () => {
    await type("SELECT 1 FROM sales WHERE ");
    await page.keyboard.type("sho");
    assert.match(await page.locator(".cm-tooltip li[aria-selected]").innerText(), /^shop/);
    await type("SELECT 1 FROM sales WHERE ORDER BY");
    await page.locator(".cm-lintRange-error, .cm-lintPoint-error").first().waitFor({ state: "attached" });
    await run("SELECT id, shpo FROM sales");
    assert.match(await page.getByRole("alert").innerText(), /UNKNOWN_IDENTIFIER[\s\S]*did you mean `shop`/);
    assert.equal(await page.locator(".cm-lintRange-error").innerText(), "shpo");
  });

  test("holds 100,000 rows with few in the document, and scrolls by keyboard", async () => {
    await run("SELECT number, bitNot(number) AS big FROM numbers(100000)");
    await page.getByRole("region", { name: "Rows" }).press("End");
    await page.getByRole("cell", { name: "18446744073709451616" }).waitFor();
    assert((await view().locator("tr").count()) < 100);
  });

  test("keeps values text on the page and in a spreadsheet, and draws a chart", async () => {
    await run(`SELECT * FROM (VALUES ('=1+1', -5), ('${MARKUP}', 7), ('a "b"', 2)) AS t("@name", n)`);
    await page.getByRole("cell", { name: MARKUP }).waitFor();
    assert.equal(
      await downloaded("Download CSV"),
      `\ufeff"'@name","n"\r\n"'=1+1",-5\r\n"${MARKUP}",7\r\n"a ""b""",2\r\n`,
    );
    await show("Chart");
    assert.deepEqual(await view().locator("rect title").allTextContents(), ["=1+1: -5", `${MARKUP}: 7`, 'a "b": 2']);
  });

  test("shows progress, and cancels", async () => {
    await type("SELECT max(number % 1009) FROM numbers_mt(1e13)");
    await page.keyboard.press("Control+Enter");
    await page.locator("progress[value]").waitFor();
    await page.keyboard.press("Escape");
    await page.getByText("The query was cancelled").waitFor();
    await until(
      async () =>
        (await server.db.query("SELECT * FROM system.processes WHERE query LIKE 'SELECT max%'")).rows.length === 0,
    );
    await page.getByRole("button", { name: /^Run/ }).waitFor();
  });

  test("marks in every stage what is picked in one", async () => {
    await run(SLOW);
    await show("Stages");
    await page.getByRole("listbox", { name: "Mapping" }).waitFor();
    await page.getByRole("listbox", { name: "AST" }).getByText("Function upper").click();
    const marked = async (name) =>
      page.getByRole("listbox", { name }).locator("[aria-selected=true]").first().innerText();
    assert.equal((await view().locator(".marked").allInnerTexts()).join(""), "upper(note)");
    assert.match(await marked("Query tree"), /function_name: upper/);
    assert.match(await marked("Plan"), /^Aggregating/);
    assert.match(await marked("Pipeline"), /Aggregat/);
    assert.match(await marked("Mapping"), /Aggregate/);
    await page.getByRole("listbox", { name: "Plan" }).press("End");
    assert.match((await view().locator(".marked").allInnerTexts()).join(""), /^sales.*shop = 4242/);
  });

  test("maps granules, and shows what another sort key would do", async () => {
    await show("Granules");
    await page.getByRole("img", { name: "100 of 100 granules are read" }).waitFor();
    await page.getByLabel("Try a sort key").fill("shop");
    await page.keyboard.press("Enter");
    await page.getByRole("img", { name: /^[23] of 100 granules are read/ }).waitFor();
  });

  test("saves a report with no script, and no literals unless asked", async () => {
    const report = await downloaded("Save report");
    assert.match(report, /upper[\s\S]*ReadFromMergeTree[\s\S]*key not used/);
    assert.doesNotMatch(
      report.replace(/<[^>]*>/g, (tag) => /title="[^"]*"/.exec(tag)?.[0] ?? ""),
      /top secret|4242/,
    );
    assert.doesNotMatch(report, /<script|<link|src=|url\(/);
    await page.getByLabel("with literals").check();
    assert.match(await downloaded("Save report"), /top secret/);
  });

  test("puts a fix in the editor, and compares the runs", async () => {
    await show("Findings");
    await page.getByRole("button", { name: "Put the fix in the editor" }).first().click();
    assert.match(await editor().innerText(), /^ALTER TABLE default.sales MODIFY ORDER BY \(shop, id\);\nSELECT shop/);
    await run();
    await page.getByText("Nothing is wrong with this run.").waitFor();
    await show("Compare");
    await page.getByRole("row", { name: /granules read 100 [23]$/ }).waitFor();
  });

  test("imports a dropped file", async () => {
    const dataTransfer = await page.evaluateHandle(() => {
      const transfer = new DataTransfer();
      transfer.items.add(new File(["city;people\nOslo;709037\n"], "My towns.csv"));
      return transfer;
    });
    await show("Result");
    await page.dispatchEvent("main", "drop", { dataTransfer });
    await page.getByRole("cell", { name: "709037" }).waitFor();
    assert.deepEqual((await server.db.query("SELECT * FROM My_towns")).rows, [{ city: "Oslo", people: 709037 }]);
  });

  test("draws a plan of 200 steps within the window", async () => {
    const branches = Array.from(
      { length: 70 },
      (_, i) => `SELECT max(id + ${i}) + 1 FROM sales WHERE shop = ${4200 + i}`,
    );
    await run(branches.join(" UNION ALL "));
    await show("Profile");
    assert((await view().getByRole("option").count()) >= 200);
    await show("Pipeline");
    assert((await view().locator(".box").count()) >= 200);
    assert.deepEqual(await page.evaluate(() => [document.body.scrollWidth, document.body.scrollHeight]), [1366, 768]);
  });

  test("`glasshouse ui` loads files and signs the browser in", async (context) => {
    const folder = temporaryFolder(context);
    writeFileSync(join(folder, "pets.csv"), "name,age\nRex,3\n");
    const child = spawn(process.execPath, [join(import.meta.dirname, "../dist/cli.js"), "ui", "pets.csv"], {
      cwd: folder,
    });
    context.after(() => child.kill());
    let output = "";
    child.stdout.on("data", (chunk) => (output += chunk));
    await until(() => output.includes("Ctrl+C") || child.exitCode !== null);
    await page.goto(/http:\S+/.exec(output)[0]);
    await page.locator("summary", { hasText: "pets" }).waitFor();
    assert.doesNotMatch(page.url(), /password/);
    child.kill("SIGINT");
    assert.deepEqual(await once(child, "exit"), [0, null]);
  });

  test("PostgreSQL's JSON loads in the pev2 viewer", async (context) => {
    const sql = "SELECT note, count() FROM sales JOIN My_towns ON id < people AND note = city GROUP BY note ORDER BY 2";
    const plan = await server.db.text(`EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ${sql}`, [], { format: "TSVRaw" });
    const viewer = join(temporaryFolder(context), "viewer.html");
    writeFileSync(viewer, '<div id="viewer" style="height: 700px"></div>');
    await page.goto(pathToFileURL(viewer).href);
    for (const file of ["vue/dist/vue.global.prod.js", "pev2/dist/pev2.umd.js"]) {
      await page.addScriptTag({ path: join(import.meta.dirname, "../node_modules", file) });
    }
    await page.evaluate((planSource) => {
      Vue.createApp(pev2.Plan, { planSource, planQuery: "" }).mount("#viewer");
    }, plan);
    await page.locator(".plan-node", { hasText: "Hash Inner Join" }).first().waitFor({ state: "attached" });
    assert.equal(await page.locator(".plan-node").count(), plan.match(/"Node Type"/g).length);
  });
});
