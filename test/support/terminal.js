import { execFile } from "node:child_process";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { temporaryFolder } from "./folders.js";

const PATIENCE_MS = 30_000;

/** Runs a command in a terminal of a tmux server of its own. The screen stays after the command has ended. */
export async function openTerminal(t, command, { columns = 80, rows = 24, env = {} } = {}) {
  const close = () => tmux("kill-server");
  t.after(close);
  const socket = join(temporaryFolder(t), "tmux");
  const options = { env: { ...process.env, NO_COLOR: "", LC_ALL: "C.UTF-8", ...env } };
  const tmux = async (...args) =>
    (await promisify(execFile)("tmux", ["-S", socket, "-f", "/dev/null", "-u", ...args], options)).stdout;
  const script = 'trap : INT; "$@"; echo "exit status $?"; cat';
  await tmux("new-session", "-d", "-x", columns, "-y", rows, "sh", "-c", script, "sh", ...command);
  const screen = async (...flags) => (await tmux("capture-pane", "-p", ...flags)).trimEnd();
  return {
    tmux,
    screen,
    press: (...keys) => tmux("send-keys", ...keys),
    type: (text) => tmux("send-keys", "-H", ...Array.from(Buffer.from(text), (byte) => byte.toString(16))),
    paste: (text) => tmux("set-buffer", text.replace(/;$/, "\\;")).then(() => tmux("paste-buffer", "-p")),
    cursor: async () => (await tmux("display-message", "-p", "#{cursor_x} #{cursor_y}")).split(" ").map(Number),
    /** Waits until the screen matches, and gives it. */
    async shows(pattern, ...flags) {
      for (const end = Date.now() + PATIENCE_MS; ; await setTimeout(30)) {
        const text = await screen(...flags);
        if (pattern.test(text)) return text;
        if (Date.now() > end) throw new Error(`The screen does not match ${pattern}:\n${text}`);
      }
    },
  };
}
