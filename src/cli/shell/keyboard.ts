import { emitKeypressEvents, type Key } from "node:readline";

/** `name` is such as "left", "ctrl-a" or "alt-b". It is "text" for what is typed, and "paste". */
export type Stroke = Readonly<{ name: string; text: string }>;

/** Between these, the terminal marks pasted text, so that its tabs and line breaks are not taken for keys. */
const [MARK_PASTES, STOP_MARKING] = ["\x1b[?2004h", "\x1b[?2004l"];

/** The terminal's keys, in order. Those typed while a statement runs wait for the next prompt. */
export class Keyboard {
  /** While it is set, Ctrl+C calls it and drops what was typed ahead. */
  onInterrupt: (() => void) | undefined;
  private readonly strokes: Stroke[] = [];
  private pasted: string | undefined;
  private wake: (() => void) | undefined;
  private hasEnded = false;

  private readonly take = (text: string | undefined, { name, ctrl, meta, sequence = "" }: Key): void => {
    if (name === "paste-start") this.pasted = "";
    else if (this.pasted !== undefined && name !== "paste-end") this.pasted += sequence;
    else if (this.pasted !== undefined) {
      this.push("paste", this.pasted.replace(/\r\n?/g, "\n"));
      this.pasted = undefined;
    } else if (ctrl && name === "c" && this.onInterrupt) {
      this.strokes.length = 0;
      this.onInterrupt();
    } else if (text && !meta && !/\p{Cc}/u.test(text)) this.push("text", text);
    else if (sequence === "\x1f") this.push("ctrl-_");
    else this.push(sequence === "\x1b[Z" ? "shift-tab" : `${ctrl ? "ctrl-" : ""}${meta ? "alt-" : ""}${name}`);
  };

  private readonly redraw = (): void => this.push("resize");

  private readonly end = (): void => {
    this.hasEnded = true;
    this.onInterrupt?.();
    this.wake?.();
  };

  constructor() {
    emitKeypressEvents(process.stdin);
    process.stdin.on("keypress", this.take).on("end", this.end).on("error", this.end);
    process.stdout.on("resize", this.redraw);
    this.capture(true);
  }

  get isIdle(): boolean {
    return this.strokes.length === 0;
  }

  /** Undefined once the terminal has gone. */
  async next(): Promise<Stroke | undefined> {
    while (this.isIdle && !this.hasEnded) {
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
    return this.strokes.shift();
  }

  /** Stops the process, as Ctrl+Z does, and returns when it is continued. */
  suspend(): void {
    this.capture(false);
    process.kill(process.pid, "SIGTSTP");
    this.capture(true);
  }

  close(): void {
    process.stdout.off("resize", this.redraw);
    process.stdin.off("keypress", this.take).pause();
    if (!this.hasEnded) this.capture(false);
  }

  private capture(isOn: boolean): void {
    process.stdin.setRawMode(isOn);
    process.stdout.write(isOn ? MARK_PASTES : STOP_MARKING);
  }

  private push(name: string, text = ""): void {
    this.strokes.push({ name, text });
    this.wake?.();
  }
}
