import { fail, GlasshouseError } from "../common/errors.js";
import type { Limits } from "./options.js";

/** An overloaded server must still take these. WATCH spends its time waiting, and would hold its turn for ever. */
const SKIPS_THE_QUEUE = /^\s*(KILL\s+QUERY|SHOW\s+PROCESSLIST|WATCH|COMMIT|ROLLBACK)\b[^;]*(;\s*)?$/i;

const FEWEST_TOGETHER = 4;

/** Lets a limited number of requests run at once, in the order in which they came. */
export class Admission {
  running = 0;
  private readonly waiting = new Set<() => void>();

  private readonly starting: (() => void)[] = [];

  constructor(private readonly limits: Limits) {}

  get queued(): number {
    return this.waiting.size;
  }

  async run<T>(sql: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    if (SKIPS_THE_QUEUE.test(sql)) return work();
    if (this.running < this.limits.maxConcurrentQueries) this.running++;
    else await this.turn(signal);
    try {
      await this.together();
      return await work();
    } finally {
      const [next] = this.waiting;
      if (next) next();
      else this.running--;
    }
  }

  /**
   * Requests that arrive together start together, a few in each turn of the event loop. They then pass through each
   * step side by side, while its code is still in the processor's cache.
   */
  private together(): Promise<void> {
    return new Promise((start) => {
      if (this.starting.push(start) === 1) setImmediate(this.startSome);
    });
  }

  private readonly startSome = (): void => {
    const { starting } = this;
    // The clients of one half have their answers to work on while the other half runs.
    for (const start of starting.splice(0, Math.max(FEWEST_TOGETHER, starting.length >> 1))) start();
    if (starting.length > 0) setImmediate(this.startSome);
  };

  private turn(signal: AbortSignal): Promise<void> {
    const { maxConcurrentQueries, maxQueuedQueries, queueTimeout } = this.limits;
    const busy = `The server is running ${maxConcurrentQueries} queries, which is its limit`;
    if (this.queued >= maxQueuedQueries) fail("TOO_MANY_SIMULTANEOUS_QUERIES", `${busy}, and its queue is full`);
    return new Promise((resolve, reject) => {
      const leave = (error?: GlasshouseError): void => {
        clearTimeout(timer);
        signal.removeEventListener("abort", cancel);
        this.waiting.delete(leave);
        if (error) reject(error);
        else resolve();
      };
      const cancel = (): void => leave(new GlasshouseError("QUERY_WAS_CANCELLED", "The query was cancelled"));
      const giveUp = (): void =>
        leave(new GlasshouseError("TOO_MANY_SIMULTANEOUS_QUERIES", `${busy}, and none ended in ${queueTimeout} s`));
      const timer = setTimeout(giveUp, 1000 * queueTimeout);
      signal.addEventListener("abort", cancel);
      this.waiting.add(leave);
      if (signal.aborted) cancel();
    });
  }
}
