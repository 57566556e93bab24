import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";

/** An engine that runs in `engine-process.js`. If that dies or hangs, the next request starts another. */
export class Engine {
  #child;

  constructor(options) {
    this.name = options.name;
    this.options = options;
  }

  async ask(request, argument, timeoutSeconds = 0) {
    if (!this.#child?.connected) {
      this.#child = fork(join(import.meta.dirname, "engine-process.js"), {
        serialization: "advanced",
        execArgv: [],
      });
      await this.ask("open", this.options);
    }
    const child = this.#child;
    const answered = new AbortController();
    const died = async () => {
      await once(child, "exit", { signal: answered.signal });
      return [{ error: child.killed ? `no answer in ${timeoutSeconds} s` : "the process died" }];
    };
    const timer = timeoutSeconds > 0 ? setTimeout(() => child.kill("SIGKILL"), timeoutSeconds * 1000) : undefined;
    child.send({ request, argument });
    const [{ result, error }] = await Promise.race([once(child, "message", { signal: answered.signal }), died()]);
    answered.abort();
    clearTimeout(timer);
    if (error !== undefined) throw new Error(`${this.name}: ${error}`);
    return result;
  }

  /** Ends the process, and gives the most bytes that it held. */
  async close() {
    if (!this.#child?.connected) return undefined;
    const peakBytes = await this.ask("close");
    const exited = once(this.#child, "exit");
    this.#child.disconnect();
    await exited;
    return peakBytes;
  }
}
