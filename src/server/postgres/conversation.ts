import { randomBytes } from "node:crypto";
import { asGlasshouseError, fail, GlasshouseError } from "../../common/errors.js";
import type { Frame } from "../../common/frames.js";
import type { Session } from "../../engine/session.js";
import { type Hub, shuttingDown } from "../hub.js";
import { copyInput } from "./copy.js";
import { StateError, writeError } from "./errors.js";
import type { Link } from "./link.js";
import { Fields, LONGEST_MESSAGE, violation } from "./messages.js";
import { cursorOver, Portal } from "./portal.js";
import { Prepared } from "./prepared.js";
import { describeRows } from "./rows.js";
import { inOwnSpelling } from "./spelling.js";
import { applyStartup } from "./startup.js";
import { stateOf } from "./state.js";
import { commandTag } from "./tags.js";
import { reportedVariables, variableValue } from "./variables.js";

const MOST_STATEMENTS = 10_000;
const MOST_PORTALS = 64;
const TEXT_OID = 25;

const DEALLOCATE = /^\s*DEALLOCATE\s+(?:PREPARE\s+)?(?:"([^"]*)"|(\w+))\s*;?\s*$/i;

/** One client's messages, from its login to its leaving. */
export class Conversation {
  /** A process id, which is positive, and a secret. */
  readonly cancelKey = Buffer.from(randomBytes(8).map((byte, i) => (i === 0 ? byte >> 1 : byte)));
  private readonly statements = new Map<string, Prepared>();
  private portals = new Map<string, Portal>();
  private readonly reported = new Map<string, string | undefined>();
  private readonly departure = new AbortController();
  private working: AbortController | undefined;
  /** The text that an error's position would point into. */
  private sql = "";
  /** After an error among extended messages, the rest are passed over until Sync. */
  private skipsToSync = false;
  private isReady = true;
  private readonly closed = withResolver();

  constructor(
    private readonly link: Link,
    private readonly session: Session,
    private readonly hub: Hub,
  ) {}

  async run(startup: ReadonlyMap<string, string>): Promise<void> {
    const { link, hub } = this;
    const { socket } = link;
    socket.once("close", () => {
      this.departure.abort();
      this.cancel();
    });
    socket.setTimeout(1000 * hub.limits.idleTimeout).on("timeout", () => this.timeOut());
    await applyStartup(startup, this.session);
    link.out.begin("K").bytes(this.cancelKey).end();
    await this.ready();
    const limitOf = (): number => Math.max(LONGEST_MESSAGE, hub.limits.maxQuerySize);
    for (;;) {
      if (hub.isStopping && this.isIdle) throw shuttingDown();
      const frame = await link.receive(limitOf);
      if (!frame || frame.type === "X" || !socket.writable) return;
      await this.answer(frame);
    }
  }

  cancel(): void {
    this.working?.abort();
  }

  /** Lets the client finish its statement or its transaction. Settles once it is closed. */
  drain(): Promise<void> {
    if (this.isIdle && this.link.isListening) this.hangUp(shuttingDown());
    return this.closed.promise;
  }

  async close(): Promise<void> {
    await this.closePortals();
    await this.session.close();
    this.closed.resolve();
  }

  private get isIdle(): boolean {
    return this.isReady && !this.session.transaction;
  }

  private hangUp(error: GlasshouseError): void {
    const { out, socket } = this.link;
    writeError(out, error, "FATAL");
    socket.end(out.take(), () => socket.destroy());
  }

  private timeOut(): void {
    const { socket, isListening } = this.link;
    const { idleTimeout } = this.hub.limits;
    if (socket.writableLength > 0) socket.destroy();
    else if (isListening)
      this.hangUp(new GlasshouseError("SOCKET_TIMEOUT", `The connection was idle for ${idleTimeout} s`));
    else socket.setTimeout(1000 * idleTimeout);
  }

  private async answer({ type, body }: Frame): Promise<void> {
    const { link, session } = this;
    // What is left of a COPY that has failed.
    if ("dcf".includes(type) || (this.skipsToSync && type !== "S")) return;
    const handle = this.handlers[type] ?? violation(`Unknown message ${JSON.stringify(type)}`);
    this.isReady = false;
    try {
      if (type === "Q" || type === "P") this.hub.checkQuerySize(body.length - 1);
      await handle(new Fields(body));
    } catch (error) {
      writeError(link.out, asGlasshouseError(error), "ERROR", this.sql);
      stateOf(session).isFailed = session.transaction !== undefined;
      this.skipsToSync = true;
      await this.closePortals();
      if (type !== "Q") await link.flush(this.departure);
    }
    if (type === "S" || type === "Q") await this.ready();
    else if (link.isFull) await link.flush(this.departure);
  }

  private readonly handlers: Readonly<Record<string, (fields: Fields) => Promise<void> | void>> = {
    Q: (fields) => this.query(fields.text()),
    P: (fields) => this.parse(fields),
    B: (fields) => this.bind(fields),
    D: (fields) => this.describe(String(fields.bytes(1)), fields.text()),
    E: (fields) => this.execute(fields.text(), fields.int32()),
    C: (fields) => this.forget(String(fields.bytes(1)), fields.text()),
    H: () => this.link.flush(this.departure),
    S: () => undefined,
  };

  private async ready(): Promise<void> {
    const { link, session, reported } = this;
    const state = stateOf(session);
    if (!session.transaction) {
      state.isFailed = false;
      if (this.portals.size > 0) await this.closePortals();
    }
    if (reported.size === 0 || state.hasSetVariables) {
      for (const name of reportedVariables) {
        const value = variableValue(name, session);
        if (reported.get(name) !== value)
          link.out
            .begin("S")
            .text(name)
            .text(value ?? "")
            .end();
        reported.set(name, value);
      }
    }
    link.out
      .begin("Z")
      .characters(state.isFailed ? "E" : session.transaction ? "T" : "I")
      .end();
    [this.skipsToSync, this.isReady, state.hasSetVariables] = [false, true, false];
    await link.flush(this.departure);
  }

  /** Waits for a turn, and lets a cancel request reach the work. */
  private async perform<T>(sql: string, cancellation: AbortController, work: () => Promise<T>): Promise<T> {
    [this.sql, this.working] = [sql, cancellation];
    if (this.departure.signal.aborted) cancellation.abort();
    try {
      return await this.hub.admission.run(sql, cancellation.signal, work);
    } finally {
      this.working = undefined;
    }
  }

  private async query(text: string): Promise<void> {
    const { link, session } = this;
    const [isDeallocation, quoted, word] = DEALLOCATE.exec(text) ?? [];
    if (isDeallocation)
      return this.deallocate(quoted ?? (word.toUpperCase() === "ALL" ? undefined : word.toLowerCase()));
    const sql = inOwnSpelling(text);
    const cancellation = new AbortController();
    await this.perform(sql, cancellation, async () => {
      let isEmpty = true;
      for await (const started of session.run({
        sql,
        signal: cancellation.signal,
        input: () => copyInput(session, link),
      })) {
        isEmpty = false;
        if (started.result && !stateOf(session).copy) describeRows(link.out, started.result.columns, []);
        const sent = await cursorOver(started, [], link).send(Infinity);
        link.out.begin("C").text(commandTag(started, sent)).end();
      }
      if (isEmpty) link.out.begin("I").end();
    });
  }

  private deallocate(name: string | undefined): void {
    if (name === undefined) this.statements.clear();
    else if (this.statement(name)) this.statements.delete(name);
    this.link.out.begin("C").text("DEALLOCATE").end();
  }

  private parse(fields: Fields): void {
    const { statements } = this;
    const name = fields.text();
    this.sql = inOwnSpelling(fields.text());
    if (name !== "" && statements.has(name)) {
      throw new StateError("42P05", "BAD_ARGUMENTS", `The prepared statement ${name} already exists`);
    }
    if (statements.size > MOST_STATEMENTS)
      fail("TOO_MANY_ROWS", `A connection keeps up to ${MOST_STATEMENTS} prepared statements`);
    statements.delete(name);
    statements.set(
      name,
      new Prepared(
        this.sql,
        fields.list(() => fields.int32()),
        this.session,
      ),
    );
    this.link.out.begin("1").end();
  }

  private async bind(fields: Fields): Promise<void> {
    const { portals, link } = this;
    const name = fields.text();
    const prepared = this.statement(fields.text());
    const binding = {
      valueCodes: fields.list(() => fields.uint16()),
      values: fields.list(() => fields.cell()),
      resultCodes: fields.list(() => fields.uint16()),
    };
    if (name !== "" && portals.has(name))
      throw new StateError("42P03", "BAD_ARGUMENTS", `The portal ${name} already exists`);
    if (portals.size > MOST_PORTALS) fail("TOO_MANY_ROWS", `A connection keeps up to ${MOST_PORTALS} portals`);
    await portals.get(name)?.close();
    portals.set(name, new Portal(prepared, binding, this.session, link));
    link.out.begin("2").end();
  }

  private async describe(what: string, name: string): Promise<void> {
    const { out } = this.link;
    if (what === "P") {
      const portal = this.portal(name);
      const columns = await this.perform(portal.prepared.sql, portal.cancellation, () => portal.columns());
      return describeRows(out, columns, portal.binding.resultCodes);
    }
    const prepared = this.statement(name);
    prepared.promised = await this.perform(prepared.sql, new AbortController(), () => prepared.describe());
    out.begin("t").int16(prepared.slots.length);
    for (const { declared, described } of prepared.slots) out.int32((declared ?? described)?.oid ?? TEXT_OID);
    out.end();
    describeRows(out, prepared.promised, []);
  }

  private execute(name: string, most: number): Promise<void> {
    const portal = this.portal(name);
    return this.perform(portal.prepared.sql, portal.cancellation, () => portal.execute(most > 0 ? most : Infinity));
  }

  private async forget(what: string, name: string): Promise<void> {
    if (what === "P") await this.portals.get(name)?.close();
    (what === "P" ? this.portals : this.statements).delete(name);
    this.link.out.begin("3").end();
  }

  private statement(name: string): Prepared {
    const found = this.statements.get(name);
    if (!found) throw new StateError("26000", "BAD_ARGUMENTS", `There is no prepared statement "${name}"`);
    return found;
  }

  private portal(name: string): Portal {
    const found = this.portals.get(name);
    if (!found) throw new StateError("34000", "BAD_ARGUMENTS", `There is no portal "${name}"`);
    return found;
  }

  private async closePortals(): Promise<void> {
    await Promise.all([...this.portals.values()].map((portal) => portal.close()));
    this.portals = new Map();
  }
}

function withResolver(): Readonly<{ promise: Promise<void>; resolve(): void }> {
  let resolve = (): void => undefined;
  const promise = new Promise<void>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}
