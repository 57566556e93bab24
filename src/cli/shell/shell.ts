import manifest from "../../../package.json" with { type: "json" };
import type { Semantics } from "../../common/settings.js";
import { counted, formatBytes } from "../../common/units.js";
import type { Params, Stats } from "../../engine/api.js";
import { GREY, painted, printable } from "../../formats/output/display.js";
import type { Backend } from "../backend.js";
import { describeError } from "../errors.js";
import { outputTerminal, runScript } from "../script.js";
import { actionOf, HELP, isCommand } from "./commands.js";
import { complete } from "./completion.js";
import { Editor } from "./editor.js";
import { History } from "./history.js";
import { Keyboard } from "./keyboard.js";
import { Screen } from "./screen.js";
import { coloursOf, isComplete, piecesOf } from "./syntax.js";

/** The shell's own questions give up after this, so that a busy server does not hold up the typing. */
const QUESTION_MS = 2000;

function summaryOf({ elapsedMs, rowsRead, bytesRead, rowsWritten }: Stats): string {
  const read = rowsRead > 0 ? `, read ${counted(rowsRead, "row")} (${formatBytes(bytesRead)})` : "";
  return `${(elapsedMs / 1000).toFixed(3)} s${read}${rowsWritten > 0 ? `, wrote ${counted(rowsWritten, "row")}` : ""}`;
}

class Shell {
  private readonly history = new History();
  private readonly hasColours = outputTerminal()?.hasColours === true;
  /** Answers for completion, which hold until the next statement. */
  private readonly answers = new Map<string, Promise<string[]>>();
  private semantics: Semantics = "standard";
  private database = "default";
  private isExpanded = false;
  private isTimed = true;

  constructor(
    private readonly backend: Backend,
    private readonly keyboard: Keyboard,
    private readonly params: Params,
    private readonly format: string,
  ) {}

  async run(): Promise<void> {
    const editor = new Editor(this.keyboard, new Screen(process.stdout), this.history, {
      isComplete: (text) => isCommand(text) || isComplete(text.replace(/(?<=\\G)[\s;]+$/, ""), this.semantics),
      coloursOf: (text) => (this.hasColours ? coloursOf(text, this.semantics) : undefined),
      complete: (draft) => complete(draft, this.semantics, (sql) => this.ask(sql)),
    });
    process.stdout.write(`Glasshouse ${manifest.version}. End a statement with a semicolon. Type help for more.\n\n`);
    await this.learnSession();
    for (;;) {
      const text = await editor.read(`${this.database === "default" ? "glasshouse" : printable(this.database)}> `);
      if (text === undefined) return;
      if (piecesOf(text, this.semantics).length === 0) continue;
      this.history.add(text);
      try {
        const action = actionOf(text);
        if (action === "leave") return;
        if (action === "help") process.stdout.write(HELP);
        else if (action === "expand") this.isExpanded = this.toggled("Records", this.isExpanded);
        else if (action === "timing") this.isTimed = this.toggled("Times", this.isTimed);
        else await this.execute(action.sql, action.isVertical || this.isExpanded ? "Vertical" : this.format);
      } catch (error) {
        process.stderr.write(await describeError(error));
      }
      process.stdout.write("\n");
    }
  }

  private toggled(what: string, wasOn: boolean): boolean {
    process.stdout.write(`${what} are ${wasOn ? "off" : "on"}.\n`);
    return !wasOn;
  }

  private async execute(sql: string, format: string): Promise<void> {
    const interruption = new AbortController();
    const interrupt = (): void => interruption.abort();
    const afterEach = (stats: Stats): string =>
      this.isTimed ? `${this.hasColours ? painted(summaryOf(stats), GREY) : summaryOf(stats)}\n` : "";
    this.keyboard.onInterrupt = interrupt;
    await runScript(this.backend, { sql, params: this.params, signal: interruption.signal }, { format, afterEach });
    this.keyboard.onInterrupt = undefined;
    this.answers.clear();
    if (piecesOf(sql, this.semantics).some(({ key }) => key === "USE" || key === "SET")) await this.learnSession();
  }

  private async learnSession(): Promise<void> {
    const [row] = await this.rowsOf("SELECT currentDatabase(), getSetting('semantics')");
    if (row) [this.database, this.semantics] = [row[0], row[1] as Semantics];
  }

  private ask(sql: string): Promise<string[]> {
    const answer = this.answers.get(sql) ?? this.rowsOf(sql).then((rows) => rows.map(([first]) => first));
    this.answers.set(sql, answer);
    return answer;
  }

  /** No rows if it fails: the user may lack a privilege, or be typing the name of a table that does not exist. */
  private async rowsOf(sql: string): Promise<string[][]> {
    const chunks: Buffer[] = [];
    const printing = { format: "JSONCompactEachRow", sink: (chunk: Buffer) => void chunks.push(chunk) };
    try {
      await this.backend.run({ sql, signal: AbortSignal.timeout(QUESTION_MS) }, printing);
    } catch {
      return [];
    }
    const lines = Buffer.concat(chunks).toString().split("\n");
    return lines.filter(Boolean).map((line) => JSON.parse(line));
  }
}

/** Reads statements from the terminal until the user leaves. */
export async function runShell(backend: Backend, params: Params, format: string): Promise<void> {
  const keyboard = new Keyboard();
  try {
    await new Shell(backend, keyboard, params, format).run();
  } finally {
    keyboard.close();
  }
}
