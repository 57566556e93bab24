import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Command } from "commander";
import { isWithin } from "../access/file-folder.js";
import { counted } from "../common/units.js";
import type { Connection } from "../engine/api.js";
import { startServer } from "../server/server.js";
import { tableNameOfFile } from "../sql/file-table-name.js";
import { quoteName } from "../sql/printer.js";
import { readNamedValues } from "./options.js";
import { numberOf, untilSignal } from "./server.js";

const OPENERS: Readonly<Record<string, string>> = { darwin: "open", win32: "explorer" };

async function load(db: Connection, file: string): Promise<void> {
  const table = quoteName(tableNameOfFile(file));
  const { rowsWritten } = await db.exec(`CREATE TABLE ${table} AS SELECT * FROM file(?)`, [resolve(file)]);
  process.stdout.write(`Loaded ${counted(rowsWritten, "row")} of ${file} into ${table}\n`);
}

/** Other users can read a command line, so the address and its password go in a private page that redirects. */
async function openInBrowser(url: string, folder: string): Promise<void> {
  const page = join(folder, "open.html");
  await writeFile(page, `<!doctype html><meta http-equiv="refresh" content="0; url=${url}">`, { mode: 0o600 });
  const opener = spawn(OPENERS[process.platform] ?? "xdg-open", [page], { stdio: "ignore", detached: true });
  opener.on("error", () => process.stdout.write("No browser could be started: open that address yourself\n")).unref();
}

/** Serves the workbench on the loopback address, until SIGTERM or SIGINT. */
export async function run(args: readonly string[]): Promise<boolean> {
  const command = new Command("glasshouse ui")
    .description("Opens the workbench on local data. Each file is loaded into a table of its name.")
    .argument("[file...]")
    .option("--path <dir>", "the database folder; without it, tables last until the workbench stops")
    .option("--port <port>", "by default, any free one", numberOf, 0)
    .option("--readonly", "refuse writes, and work beside the process that writes")
    .option("--no-open", "only print the address")
    .addHelpText("after", "  --SETTING=VALUE  any setting")
    .allowUnknownOption()
    .parse(args, { from: "user" });
  const { path, port, readonly, open } = command.opts();
  const isSetting = (arg: string): boolean => arg.startsWith("--");
  const { settings } = readNamedValues(command.args.filter(isSetting));
  const password = randomBytes(18).toString("base64url");
  // The folder for files may not hold the database.
  const filesPath = path !== undefined && isWithin(process.cwd(), resolve(path)) ? undefined : process.cwd();
  const stopped = untilSignal();
  const server = await startServer({
    path,
    httpPort: port,
    pgPort: false,
    password,
    filesPath,
    settings,
    readOnly: readonly,
    maxExecutionTime: 0,
    shutdownTimeout: 0,
  });
  const folder = await mkdtemp(join(tmpdir(), "glasshouse-ui-"));
  try {
    for (const file of command.args.filter((arg) => !isSetting(arg))) await load(server.connect(), file);
    const url = `${server.url}/play#password=${password}`;
    process.stdout.write(`The workbench is at ${url}\nPress Ctrl+C to stop\n`);
    if (open && process.stdout.isTTY) await openInBrowser(url, folder);
    await stopped;
  } finally {
    await server.close();
    await rm(folder, { recursive: true });
  }
  return true;
}
