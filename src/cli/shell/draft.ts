import stringWidth from "string-width";

const segmenter = new Intl.Segmenter();

/** What a reader takes for single characters. */
export const graphemesOf = (text: string): string[] =>
  /^[ -~]*$/.test(text) ? text.split("") : Array.from(segmenter.segment(text), ({ segment }) => segment);

/** No grapheme that someone types is longer. */
const LONGEST_GRAPHEME = 32;
const WORD_PART = /[\p{L}\p{N}\p{M}\p{Cs}_]/u;

/** The text being typed, with its cursor. The getters give places in it. */
export class Draft {
  constructor(
    readonly text = "",
    readonly cursor = text.length,
  ) {}

  movedTo(cursor: number): Draft {
    return new Draft(this.text, cursor);
  }

  /** Replaces what lies between the cursor and `place`. */
  replacedTo(place: number, inserted = ""): Draft {
    const [start, end] = [Math.min(place, this.cursor), Math.max(place, this.cursor)];
    return new Draft(this.text.slice(0, start) + inserted + this.text.slice(end), start + inserted.length);
  }

  textTo(place: number): string {
    return this.text.substring(place, this.cursor);
  }

  get left(): number {
    const before = this.textTo(this.cursor - LONGEST_GRAPHEME);
    return this.cursor - (graphemesOf(before).at(-1)?.length ?? 0);
  }

  get right(): number {
    return this.cursor + (graphemesOf(this.textTo(this.cursor + LONGEST_GRAPHEME))[0]?.length ?? 0);
  }

  get wordLeft(): number {
    return this.overWord(-1);
  }

  get wordRight(): number {
    return this.overWord(1);
  }

  get lineStart(): number {
    return this.textTo(0).lastIndexOf("\n") + 1;
  }

  get lineEnd(): number {
    const end = this.text.indexOf("\n", this.cursor);
    return end < 0 ? this.text.length : end;
  }

  /** The same column of the line above or below, if there is such a line. */
  nextLine(step: -1 | 1): number | undefined {
    const inside = step < 0 ? this.lineStart - 1 : this.lineEnd + 1;
    if (inside < 0 || inside > this.text.length) return undefined;
    const { lineStart, lineEnd } = this.movedTo(inside);
    let [place, room] = [lineStart, stringWidth(this.textTo(this.lineStart))];
    for (const grapheme of graphemesOf(this.text.slice(lineStart, lineEnd))) {
      room -= stringWidth(grapheme);
      if (room < 0) break;
      place += grapheme.length;
    }
    return place;
  }

  private overWord(step: -1 | 1): number {
    let place = this.cursor;
    const next = (): string | undefined => this.text[step < 0 ? place - 1 : place];
    for (const isWord of [false, true]) {
      for (let unit = next(); unit !== undefined && WORD_PART.test(unit) === isWord; unit = next()) place += step;
    }
    return place;
  }
}
