import type { Completion } from "./completion.js";
import { Draft } from "./draft.js";
import type { History } from "./history.js";
import type { Keyboard, Stroke } from "./keyboard.js";
import type { Menu, Screen, View } from "./screen.js";

/** What the editor asks about the text. */
export type Language = Readonly<{
  isComplete(text: string): boolean;
  coloursOf(text: string): Uint8Array | undefined;
  complete(draft: Draft): Promise<Completion>;
}>;

type Place = "left" | "right" | "wordLeft" | "wordRight" | "lineStart" | "lineEnd";

const MOVES: Readonly<Record<string, Place | undefined>> = {
  left: "left",
  "ctrl-b": "left",
  right: "right",
  "ctrl-f": "right",
  "ctrl-left": "wordLeft",
  "alt-left": "wordLeft",
  "alt-b": "wordLeft",
  "ctrl-right": "wordRight",
  "alt-right": "wordRight",
  "alt-f": "wordRight",
  home: "lineStart",
  "ctrl-a": "lineStart",
  end: "lineEnd",
  "ctrl-e": "lineEnd",
};
const DELETIONS: Readonly<Record<string, Place | undefined>> = {
  backspace: "left",
  delete: "right",
  "ctrl-d": "right",
};
const CUTS: Readonly<Record<string, Place | undefined>> = {
  "ctrl-w": "wordLeft",
  "alt-backspace": "wordLeft",
  "alt-d": "wordRight",
  "ctrl-u": "lineStart",
  "ctrl-k": "lineEnd",
};

function commonStart([first, ...rest]: readonly string[]): string {
  let start = "";
  for (const character of first) {
    if (!rest.every((choice) => choice.startsWith(start + character))) break;
    start += character;
  }
  return start;
}

/** Edits a text of several lines as one. */
export class Editor {
  private draft = new Draft();
  private undoable: Draft[] = [];
  private cut = "";
  /** The entry of the history that is shown, and the changes made to entries since the prompt appeared. */
  private position = 0;
  private readonly edited = new Map<number, string>();
  private menu: (Menu & Readonly<{ start: number }>) | undefined;
  private search: Readonly<{ text: string; hasFailed: boolean }> | undefined;

  constructor(
    private readonly keyboard: Keyboard,
    private readonly screen: Screen,
    private readonly history: History,
    private readonly language: Language,
  ) {}

  /** Gives "" after Ctrl+C, and undefined when the user leaves. */
  async read(prompt: string): Promise<string | undefined> {
    [this.draft, this.undoable, this.position] = [new Draft(), [], this.history.entries.length];
    this.edited.clear();
    const view = (): View => ({ prompt, draft: this.draft, colours: this.language.coloursOf(this.draft.text) });
    for (;;) {
      const note = this.search && `${this.search.hasFailed ? "not found" : "search"}: ${this.search.text}`;
      if (this.keyboard.isIdle) this.screen.draw({ ...view(), menu: this.menu, note });
      const stroke = await this.keyboard.next();
      if (!stroke) return undefined;
      if (stroke.name === "resize" || this.searchWith(stroke) || this.chooseWith(stroke)) continue;
      const { name } = stroke;
      const { text } = this.draft;
      const isLeaving = name === "ctrl-d" && text === "";
      if (isLeaving || name === "ctrl-c" || (isEnter(stroke) && this.language.isComplete(text))) {
        this.screen.finish(view(), name === "ctrl-c" ? "^C" : "");
        return isLeaving ? undefined : name === "ctrl-c" ? "" : text;
      }
      if (name === "ctrl-z" && process.platform !== "win32") {
        this.screen.finish(view());
        this.keyboard.suspend();
      } else if (name === "tab") await this.complete();
      else this.edit(stroke);
    }
  }

  private edit(stroke: Stroke): void {
    const { name, text } = stroke;
    const { draft } = this;
    const [move, deletion, cut] = [MOVES[name], DELETIONS[name], CUTS[name]];
    if (text) this.replaceTo(draft.cursor, text, name === "text" && text !== " " && this.undoable.length > 0);
    else if (move) this.draft = draft.movedTo(draft[move]);
    else if (deletion) this.replaceTo(draft[deletion], "");
    else if (cut) {
      const place = name === "ctrl-k" && draft.lineEnd === draft.cursor ? draft.right : draft[cut];
      this.cut = draft.textTo(place) || this.cut;
      this.replaceTo(place, "");
    } else if (isEnter(stroke) || name === "alt-return") this.replaceTo(draft.cursor, "\n");
    else if (name === "up" || name === "down") this.moveVertically(name === "up" ? -1 : 1);
    else if (name === "ctrl-p" || name === "pageup") this.recall(this.position - 1);
    else if (name === "ctrl-n" || name === "pagedown") this.recall(this.position + 1);
    else if (name === "ctrl-y") this.replaceTo(draft.cursor, this.cut);
    else if (name === "ctrl-_") this.draft = this.undoable.pop() ?? draft;
    else if (name === "ctrl-r") this.search = { text: "", hasFailed: false };
    else if (name === "ctrl-l") this.screen.clear();
  }

  private replaceTo(place: number, text: string, continuesLastChange = false): void {
    if (!continuesLastChange) this.undoable.push(this.draft);
    this.draft = this.draft.replacedTo(place, text);
  }

  private moveVertically(step: -1 | 1): void {
    const place = this.draft.nextLine(step);
    if (place === undefined) this.recall(this.position + step);
    else this.draft = this.draft.movedTo(place);
  }

  private recall(position: number): void {
    this.edited.set(this.position, this.draft.text);
    const text = this.edited.get(position) ?? this.history.entries[position];
    if (text !== undefined) [this.draft, this.undoable, this.position] = [new Draft(text), [], position];
  }

  /** Tells whether a search of the history took the key. Any other key ends the search, and then does its usual job. */
  private searchWith({ name, text: typed }: Stroke): boolean {
    if (!this.search) return false;
    if (!typed && name !== "backspace" && name !== "ctrl-r") {
      this.search = undefined;
      return false;
    }
    const text = name === "backspace" ? [...this.search.text].slice(0, -1).join("") : this.search.text + typed;
    const found = this.history.search(text, name === "backspace" ? Infinity : this.position - Number(!typed));
    if (found >= 0) this.recall(found);
    this.search = { text, hasFailed: found < 0 };
    return true;
  }

  /** Tells whether the menu of completions took the key. */
  private chooseWith(stroke: Stroke): boolean {
    const { menu } = this;
    this.menu = undefined;
    if (!menu) return false;
    if (stroke.name !== "tab" && stroke.name !== "shift-tab") return isEnter(stroke) && menu.chosen >= 0;
    const { length } = menu.choices;
    const chosen = stroke.name === "tab" ? (menu.chosen + 1) % length : (menu.chosen > 0 ? menu.chosen : length) - 1;
    this.menu = { ...menu, chosen };
    this.replaceTo(menu.start, menu.choices[chosen], menu.chosen >= 0);
    return true;
  }

  private async complete(): Promise<void> {
    const { draft } = this;
    if (draft.textTo(draft.lineStart).trim() === "") return this.replaceTo(draft.cursor, "\t");
    const { start, choices } = await this.language.complete(draft);
    if (choices.length === 0) return;
    const common = commonStart(choices);
    if (common.length >= draft.cursor - start) this.replaceTo(start, common);
    if (choices.length > 1) this.menu = { start, choices, chosen: -1 };
  }
}

const isEnter = ({ name }: Stroke): boolean => name === "return" || name === "enter";
