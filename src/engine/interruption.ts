import { GlasshouseError } from "../common/errors.js";
import { LazyTimer } from "../common/lazy-timer.js";

/** Why a statement has to stop, once it has: its caller's signal, its time limit, KILL QUERY or a quota. */
export class Interruption {
  private reason: GlasshouseError | undefined;
  private controller: AbortController | undefined;
  private timer: LazyTimer | undefined;
  private limitSeconds = 0;
  private hasEnded = false;

  constructor(
    private readonly callerSignal: AbortSignal | undefined,
    private readonly startedAt: number,
    private readonly onTimeout: (error: GlasshouseError) => void,
  ) {}

  get error(): GlasshouseError | undefined {
    if (!this.reason && this.callerSignal?.aborted) this.followCaller();
    return this.reason;
  }

  /** Made on first use, as most statements wait for nothing but their own lanes. */
  get signal(): AbortSignal {
    if (!this.controller) {
      const { error } = this;
      this.controller = new AbortController();
      if (error) this.controller.abort(error);
      else if (this.hasEnded) this.end();
      else this.callerSignal?.addEventListener("abort", this.followCaller);
    }
    return this.controller.signal;
  }

  private readonly followCaller = (): void =>
    this.raise(
      new GlasshouseError("QUERY_WAS_CANCELLED", "The query was cancelled", { cause: this.callerSignal?.reason }),
    );

  raise(error: GlasshouseError): void {
    this.reason ??= error;
    this.controller?.abort(this.reason);
  }

  /** Counted from the statement's start. 0 is no limit. */
  limitTime(seconds: number): void {
    if (seconds === this.limitSeconds) return;
    this.limitSeconds = seconds;
    this.timer?.cancel();
    if (seconds === 0) return;
    const expire = (): void =>
      this.onTimeout(
        new GlasshouseError("TIMEOUT_EXCEEDED", `The statement ran for more than max_execution_time, ${seconds} s`),
      );
    this.timer = new LazyTimer(this.startedAt + 1000 * seconds, expire);
  }

  /** The statement has ended, so whatever still waits on the signal gives up. */
  end(): void {
    this.limitTime(0);
    this.hasEnded = true;
    if (!this.controller) return;
    this.callerSignal?.removeEventListener("abort", this.followCaller);
    if (!this.reason) this.controller.abort(new GlasshouseError("QUERY_WAS_CANCELLED", "The query was cancelled"));
  }
}

/** Gives up on a source that has stalled once `signal` fires. */
export async function* untilAborted<T>(source: AsyncIterable<T>, signal: AbortSignal): AsyncGenerator<T, void> {
  const items = source[Symbol.asyncIterator]();
  let interrupt: (reason: unknown) => void = () => undefined;
  signal.addEventListener("abort", () => interrupt(signal.reason), { once: true });
  for (;;) {
    signal.throwIfAborted();
    const { done, value } = await new Promise<IteratorResult<T>>((resolve, reject) => {
      interrupt = reject;
      items.next().then(resolve, reject);
    });
    if (done) return;
    yield value;
  }
}
