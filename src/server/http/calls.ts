/** The server's side of `open("http://...")` and `glasshouse --url`. `client/wire.ts` describes the frames. */
import { type Call, decodeValue, encodeValue, jsonFrame, LONGEST_FRAME, SESSION_SECONDS } from "../../client/wire.js";
import { asGlasshouseError, fail } from "../../common/errors.js";
import { FrameReader, frameOf } from "../../common/frames.js";
import type { InsertRow, Params, Stats } from "../../engine/api.js";
import { checkSyntax, describeColumns, execute, insertInto, rowBatches } from "../../engine/calls.js";
import type { Request } from "../../engine/context.js";
import { formatResult } from "../../engine/output.js";
import { Session } from "../../engine/session.js";
import { useDatabase } from "../hub.js";
import { Body } from "./body.js";
import type { Exchange } from "./exchange.js";

const WIDEST_TERMINAL = 2000;

/** The shape of a frame is the client's claim, so whatever goes wrong in decoding it is an error in the data. */
function parsed<T>(body: Buffer, decode: (json: T) => T): T {
  try {
    return decode(JSON.parse(body.toString()));
  } catch (cause) {
    return fail("INCORRECT_DATA", "A frame of the call is malformed", { cause });
  }
}

async function* dataFrames(frames: FrameReader): AsyncGenerator<Buffer, void> {
  for (let frame = await frames.frame(() => LONGEST_FRAME); frame; frame = await frames.frame(() => LONGEST_FRAME)) {
    yield frame.body;
  }
}

async function* insertedRows(frames: FrameReader): AsyncGenerator<InsertRow, void> {
  for await (const body of dataFrames(frames)) {
    yield* parsed<unknown[]>(body, (rows) => rows.map(decodeValue)) as InsertRow[];
  }
}

function checkCall({ sql, session, forkOf, format, options, opening }: Call): void {
  if (typeof sql !== "string") fail("BAD_ARGUMENTS", "The SQL must be a string");
  const optionalTexts = [forkOf, format, options?.queryId, opening?.database];
  const isWhole = options && opening && typeof session === "string";
  if (!isWhole || optionalTexts.some((text) => text !== undefined && typeof text !== "string")) {
    fail("INCORRECT_DATA", "A field of the call is missing, or has the wrong type");
  }
}

function openSession({ hub, client, sessions }: Exchange, { opening, forkOf }: Call): Session {
  const session = new Session(hub.instance, client);
  const model = forkOf === undefined ? undefined : sessions.find(client.userId, forkOf);
  if (model) session.continueFrom(model);
  else if (opening.settings) session.startWith(opening.settings);
  return session;
}

async function perform(call: Call, session: Session, frames: FrameReader, { reply, signal }: Exchange): Promise<void> {
  const { method, sql, options, opening } = call;
  const terminal = call.terminal && {
    ...call.terminal,
    width: Math.min(Number(call.terminal.width) || 0, WIDEST_TERMINAL),
  };
  const send = (type: string, value: unknown): Promise<void> | undefined =>
    reply.write(jsonFrame(type, value), { signal });
  const sendProgress = (progress: Stats): void => {
    if (reply.isBackedUp) return;
    reply.add(jsonFrame("P", progress));
    reply.flush();
  };
  const request: Request = {
    sql,
    params: call.params as Params | undefined,
    signal,
    settings: options.settings,
    queryId: options.queryId,
    int64: options.int64,
    decimals: options.decimals,
    timestamps: options.timestamps,
    rowMode: "array",
    readOnly: opening.readOnly,
    onProgress: call.wantsProgress ? sendProgress : undefined,
    input: call.hasInput ? () => dataFrames(frames) : undefined,
  };
  if (method === "prepare") return checkSyntax(sql, session);
  if (method === "insert") return send("S", await insertInto(session, request, insertedRows(frames)));
  if (method === "exec") return send("S", await execute(session, request));
  for await (const started of session.run(request)) {
    const { context, result } = started;
    const write = (frame: Buffer): Promise<void> | undefined => {
      const pending = reply.write(frame, context);
      if (result?.isLive) reply.flush();
      return pending;
    };
    if (method === "text")
      await formatResult(started, call.format ?? "TSV", (chunk) => write(frameOf("B", chunk)), terminal);
    else {
      await send("T", describeColumns(result?.columns ?? [], options));
      for await (const rows of rowBatches<unknown[]>(started))
        await write(
          jsonFrame(
            "R",
            rows.map((row) => row.map(encodeValue)),
          ),
        );
    }
    await send("S", context.stats);
  }
}

export async function answerCall(exchange: Exchange): Promise<void> {
  const { hub, sessions, client, request, reply, signal } = exchange;
  const frames = new FrameReader(new Body(request).rest());
  const first = await frames.frame(() => LONGEST_FRAME);
  const body = first?.body ?? fail("INCORRECT_DATA", "The request holds no call");
  const call = parsed<Call>(body, (sent) => ({ ...sent, params: decodeValue(sent.params) }));
  reply.headers["Content-Type"] = "application/octet-stream";
  let hasState = Boolean(call.hasState);
  try {
    checkCall(call);
    hub.checkQuerySize(Buffer.byteLength(call.sql));
    const { session: id, method, opening } = call;
    const secondsToKeep = (session: Session): number => (method !== "close" && session.hasState ? SESSION_SECONDS : 0);
    const wanted = { userId: client.userId, id, mustExist: call.hasState, isShared: true, secondsToKeep };
    const { session, release } = sessions.lease(wanted, () => openSession(exchange, call));
    try {
      if (opening.database && !session.hasState) await useDatabase(session, opening.database);
      if (method !== "close") await hub.admission.run(call.sql, signal, () => perform(call, session, frames, exchange));
    } finally {
      hasState = session.hasState;
      release();
    }
  } catch (thrown) {
    const { codeName, message, span, hint } = asGlasshouseError(thrown);
    reply.add(jsonFrame("E", { codeName, message, span, hint }));
  }
  reply.add(jsonFrame("Z", hasState));
  await reply.end(exchange);
}
