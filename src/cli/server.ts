import { Command, InvalidArgumentError } from "commander";
import { fail } from "../common/errors.js";
import { passwordFile } from "../server/folders.js";
import { limitDefinitions, type ServerOptions } from "../server/options.js";
import { startServer } from "../server/server.js";
import { readNamedFile } from "./files.js";
import { readNamedValues } from "./options.js";

export function numberOf(text: string): number {
  if (!/^\d+(\.\d+)?$/.test(text)) throw new InvalidArgumentError("It takes a number.");
  return Number(text);
}

async function readOptions(args: readonly string[]): Promise<ServerOptions> {
  const command = new Command("glasshouse server")
    .description("Serves a database over ClickHouse's HTTP protocol and PostgreSQL's.")
    .option("--path <dir>", "the database folder; without it, tables last until the server stops")
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--http-port <port>", "0 picks a free port", numberOf, 8123)
    .option("--pg-port <port>", "0 picks a free port", numberOf, 5433)
    .option("--no-pg-port", "leave PostgreSQL's protocol out")
    .option("--tls-cert <file>", "a certificate chain in PEM; both ports then take TLS only")
    .option("--tls-key <file>", "its private key")
    .option("--files-path <dir>", "the only folder in which clients can name files (default: user_files in --path)")
    .option("--readonly", "refuse writes, and work beside the process that writes");
  for (const [name, { initial, summary }] of Object.entries(limitDefinitions)) {
    command.option(`--${name.replace(/[A-Z]/g, "-$&").toLowerCase()} <number>`, summary, numberOf, initial);
  }
  command
    .addHelpText(
      "after",
      `  --SETTING=VALUE  any setting, which each session starts with

The password of the user default is GLASSHOUSE_PASSWORD. Without it, one is made at the first start.`,
    )
    .allowUnknownOption()
    .allowExcessArguments()
    .parse(args, { from: "user" });
  const { tlsCert, tlsKey, readonly, ...options } = command.opts();
  if (!tlsCert !== !tlsKey) fail("BAD_ARGUMENTS", "Give both --tls-cert and --tls-key");
  const tls = tlsCert && { cert: await readNamedFile(tlsCert), key: await readNamedFile(tlsKey) };
  const { settings } = readNamedValues(command.args);
  return { ...options, tls, settings, readOnly: readonly, password: process.env.GLASSHOUSE_PASSWORD || undefined };
}

/** Settles at SIGTERM or SIGINT. A second signal ends the process at once. */
export const untilSignal = (): Promise<void> =>
  new Promise((resolve) => {
    const stop = (): void => {
      process.off("SIGTERM", stop).off("SIGINT", stop);
      resolve();
    };
    process.on("SIGTERM", stop).on("SIGINT", stop);
  });

export async function run(args: readonly string[]): Promise<boolean> {
  const options = await readOptions(args);
  const { path, host = "", password, tls } = options;
  const stopped = untilSignal();
  const server = await startServer(options);
  const lines = [
    `Listening for HTTP on ${server.url}`,
    server.pgPort && `Listening for PostgreSQL clients on port ${server.pgPort}`,
    server.newPassword && `The password of the user default is ${server.newPassword}`,
    password === undefined && path !== undefined && `The password is kept in ${passwordFile(path)}`,
    !tls &&
      !/^(127\.|::1$|localhost$)/.test(host) &&
      "Without --tls-cert, passwords and data cross the network as they are",
  ];
  process.stdout.write(`${lines.filter(Boolean).join("\n")}\n`);
  await stopped;
  await server.close();
  return true;
}
