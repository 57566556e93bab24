import { asGlasshouseError, fail } from "../../common/errors.js";
import type { Request } from "../../engine/context.js";
import type { Session, Started } from "../../engine/session.js";
import type { NamedType } from "../../types/data-type.js";
import { copyInput, copyOutput } from "./copy.js";
import { RowCursor } from "./cursor.js";
import { StateError } from "./errors.js";
import type { Link } from "./link.js";
import { boundParameter } from "./parameters.js";
import { givesRows, type Prepared } from "./prepared.js";
import { cellRows, type FormatCodes, isBinaryAt } from "./rows.js";
import { commandTag } from "./tags.js";
import { pgTypeOf } from "./types.js";

export type Binding = Readonly<{
  values: readonly (Buffer | null)[];
  valueCodes: FormatCodes;
  resultCodes: FormatCodes;
}>;

export function cursorOver(started: Started, codes: FormatCodes, link: Link): RowCursor {
  const { result, context } = started;
  const encoding =
    copyOutput(started, link) ??
    cellRows(link.out, "D", result?.columns ?? [], codes, context.settings.session_timezone);
  return new RowCursor(started, encoding, link);
}

/** A prepared statement with its values, whose rows may be fetched a few at a time. */
export class Portal {
  readonly cancellation = new AbortController();
  private statements: AsyncGenerator<Started, void> | undefined;
  private started: Started | undefined;
  private cursor: RowCursor | undefined;
  private isDone = false;

  constructor(
    readonly prepared: Prepared,
    readonly binding: Binding,
    private readonly session: Session,
    private readonly link: Link,
  ) {
    const [given, wanted] = [binding.values.length, prepared.slots.length];
    if (given === wanted) return;
    throw new StateError("08P01", "BAD_QUERY_PARAMETER", `The statement takes ${wanted} parameters, but got ${given}`);
  }

  /** A query starts here. What gives no rows waits for Execute. */
  async columns(): Promise<readonly NamedType[] | undefined> {
    const { statement } = this.prepared;
    if (!statement || !givesRows(statement)) return undefined;
    const isSafeToStart = statement.kind !== "explain" && statement.kind !== "killQuery";
    return isSafeToStart || this.started ? (await this.start())?.result?.columns : this.prepared.describe();
  }

  /** Sends up to `most` rows, and then the message that says whether there may be more. */
  async execute(most: number): Promise<void> {
    const { link } = this;
    const started = await this.start();
    if (!started) return link.out.begin("I").end();
    this.cursor ??= cursorOver(started, this.binding.resultCodes, link);
    const limit = this.prepared.statement?.kind === "copy" ? Infinity : most;
    const sent = this.isDone ? 0 : await this.cursor.send(limit);
    if (sent === limit) return link.out.begin("s").end();
    await this.close();
    link.out.begin("C").text(commandTag(started, sent)).end();
  }

  async close(): Promise<void> {
    this.isDone = true;
    await this.statements?.return();
  }

  private async start(): Promise<Started | undefined> {
    if (this.statements) return this.started;
    const { prepared } = this;
    try {
      await this.run();
    } catch (error) {
      // A parameter may have been taken for a string, where describing the statement finds that it is not one.
      const mayBeMistyped = asGlasshouseError(error).codeName === "ILLEGAL_TYPE_OF_ARGUMENT";
      if (!mayBeMistyped || prepared.isDescribed || prepared.slots.length === 0) throw error;
      await prepared.describe();
      await this.run();
    }
    this.checkPromise(this.started?.result?.columns);
    return this.started;
  }

  private async run(): Promise<void> {
    const { prepared, binding, session, link } = this;
    const values = prepared.slots.map((slot, i) =>
      boundParameter(slot, binding.values[i], isBinaryAt(binding.valueCodes, i)),
    );
    const request: Request = {
      sql: prepared.sql,
      params: prepared.paramsOf(values),
      signal: this.cancellation.signal,
      input: () => copyInput(session, link),
    };
    this.statements = session.run(request);
    this.started = (await this.statements.next()).value ?? undefined;
  }

  /** The client reads the rows by what Describe told it. Text can be read as a type near its own, and binary cannot. */
  private checkPromise(columns: readonly NamedType[] | undefined): void {
    const { promised } = this.prepared;
    const { resultCodes } = this.binding;
    if (resultCodes.length > 1 && resultCodes.length !== columns?.length) {
      fail("UNKNOWN_PACKET_FROM_CLIENT", `Bind gave ${resultCodes.length} formats for ${columns?.length ?? 0} columns`);
    }
    const isKept = ({ name, type }: NamedType, i: number): boolean => {
      const [told, real] = [promised?.[i].type ?? type, type].map(pgTypeOf);
      const isNear = !isBinaryAt(resultCodes, i) && told.category === real.category;
      return name === promised?.[i].name && (told === real || isNear || type.kind === "Nothing");
    };
    if (!promised || !columns || (promised.length === columns.length && columns.every(isKept))) return;
    throw new StateError("0A000", "TYPE_MISMATCH", "cached plan must not change result type");
  }
}
