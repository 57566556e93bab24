import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { serve } from "../../dist/index.js";

export const PASSWORD = "s3cret: é/@";

export const basic = (user = "default", password = PASSWORD) =>
  `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}`;

/** A server in this process, on free loopback ports, with a local connection as `db`. */
export async function startServer(options = {}) {
  const server = await serve({ httpPort: 0, pgPort: 0, password: PASSWORD, ...options });
  return {
    ...server,
    db: server.connect(),
    urlOf: (user = "default", password = PASSWORD) =>
      server.url.replace("//", `//${user}:${encodeURIComponent(password)}@`),
    /** Sends SQL by POST, and gives the status, the headers and the text of the answer. */
    async post(body, parameters = {}, init = {}) {
      const headers = { authorization: basic(), ...init.headers };
      const url = `${server.url}/?${new URLSearchParams(parameters)}`;
      const response = await fetch(url, { method: "POST", body, ...init, headers });
      return { status: response.status, headers: response.headers, text: await response.text() };
    },
  };
}

/** Waits for something that is bound to happen. */
export async function until(isSo) {
  while (!(await isSo())) await setTimeout(5);
}

/** The options of a test that needs a program, which CI must have. */
export function needing(program) {
  const isMissing = spawnSync(program, ["--version"]).error !== undefined && !process.env.CI;
  return { skip: isMissing && `${program} is not installed` };
}

export async function runProgram(program, args, { input = "", env } = {}) {
  const child = spawn(program, args, { env: { ...process.env, ...env } });
  child.stdin.on("error", () => undefined).end(input);
  const [out, err, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { out, err, status };
}
