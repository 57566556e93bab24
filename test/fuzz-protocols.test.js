// Sends mutants of real conversations to a server in this process. Each must end, and leave the server as it was.
import "./support/guarded.js";
import assert from "node:assert/strict";
import { connect } from "node:net";
import { after, before, test } from "node:test";
import { gzipSync } from "node:zlib";
import { Faults, LIMITS, mutants, mutate, SEED } from "./support/mutations.js";
import { Random } from "./support/random-sql.js";
import { basic, startServer, until } from "./support/server.js";

const HOST = "127.0.0.1";
let server;
before(async () => {
  server = await startServer({ settings: LIMITS });
  await server.db.exec(
    "CREATE TABLE t (a Int32, s String); CREATE USER guest IDENTIFIED WITH no_password; GRANT SELECT, INSERT ON t TO guest",
  );
});
after(() => server.close());

/** Gives all that the server said. Unless the server is to end it, the client says at once that no more will come. */
async function converse(port, bytes, isEndedByServer) {
  const [socket, chunks] = [connect(port, HOST), []];
  socket.on("data", (chunk) => chunks.push(chunk)).on("error", () => socket.destroy());
  socket.write(bytes);
  const patience = setTimeout(() => socket.end(), isEndedByServer ? 60_000 : 30);
  await new Promise((resolve) => socket.on("close", resolve));
  clearTimeout(patience);
  return Buffer.concat(chunks).toString("latin1");
}

/** `build` gives a conversation, and passes each of its pieces through the function that it is given. */
async function fuzz(port, build, success) {
  const [random, faults] = [new Random(SEED), new Faults()];
  let pieces = 0;
  const intact = build((piece) => {
    pieces++;
    return piece;
  });
  assert.match(await converse(port, intact, true), success);
  const attempt = (i) => {
    let untilMutant = random.between(0, pieces);
    const built = build((piece) => (untilMutant-- === 0 ? mutate(random, Buffer.from(piece)) : piece));
    const bytes = untilMutant < 0 ? built : mutate(random, built);
    return faults.try(`mutant ${i}`, async () => {
      const fault = /.{0,200}LOGICAL_ERROR.{0,200}/s.exec(await converse(port, bytes));
      if (fault) throw new Error(`${JSON.stringify(fault[0])}\n${JSON.stringify(bytes.toString("latin1"))}`);
    });
  };
  for (let i = 0; i < mutants(24); i += 4) await Promise.all([i, i + 1, i + 2, i + 3].map(attempt));
  faults.assertNone();
  await until(async () => (await server.db.query("SELECT * FROM system.processes")).rows.length <= 1);
  assert.match(await converse(port, intact, true), success);
}

const join = (...pieces) => Buffer.concat(pieces.map((piece) => Buffer.from(piece)));
const int = (bytes, value) =>
  Buffer.from(
    BigInt.asUintN(8 * bytes, BigInt(value))
      .toString(16)
      .padStart(2 * bytes, "0"),
    "hex",
  );
const sized = (piece) => join(int(4, piece.length), piece);

const frameMaker =
  (vary) =>
  (type, ...fields) => {
    const body = vary(join(...fields));
    return join(type, int(4, body.length + 4), body);
  };

function postgres(messages) {
  return (vary) => {
    const frame = frameMaker(vary);
    const startup = frame("", int(4, 196_608), "user\0guest\0options\0-c max_threads=1\0TimeZone\0UTC\0\0");
    return join(startup, ...messages(frame, vary), frame("X"));
  };
}

/** By the number of their type: int4, float8, numeric, date, timestamptz, uuid, int4[] and text. */
const BINARY_VALUES = [
  [23, int(4, 7)],
  [701, int(8, 0x3ff8000000000000n)],
  [1700, join(...[2, 0, 0, 2, 12, 3400].map((word) => int(2, word)))],
  [1082, int(4, 9000)],
  [1184, int(8, 1e14)],
  [2950, int(16, 5)],
  [1007, join(...[1, 0, 23, 2, 1, 4, 8, 4, 9].map((word) => int(4, word)))],
  [25, Buffer.from("found")],
];
const TEXT_VALUES = [
  [1007, "{1,NULL}"],
  [1184, "2024-01-02 03:04:05+01"],
  [17, "\\x00ff"],
  [16, "t"],
  [0, "found"],
];

const extended = (values, format) => (frame, vary) => [
  frame(
    "P",
    `s\0SELECT ${values.map((_, i) => `$${i + 1}`)}\0`,
    int(2, values.length),
    ...values.map(([type]) => int(4, type)),
  ),
  frame("D", "Ss\0"),
  frame(
    "B",
    "p\0s\0",
    int(2, 1),
    int(2, format),
    int(2, values.length),
    ...values.map(([, value]) => sized(vary(value))),
    int(2, 1),
    int(2, format),
  ),
  frame("D", "Pp\0"),
  frame("E", "p\0", int(4, 1)),
  frame("C", "Ss\0"),
  frame("S"),
];

const BINARY_ROWS = join("PGCOPY\n", [0xff], "\r\n\0", int(8, 0), int(2, 2), sized(int(4, 1)), sized("x"), int(2, -1));
const copy = (options, rows) => (frame) => [frame("Q", `COPY t FROM STDIN ${options}\0`), frame("d", rows), frame("c")];

for (const [name, messages, success] of [
  [
    "simple queries",
    (frame) => [frame("Q", "BEGIN; SET extra_float_digits = 3; SELECT 'fo' || 'und'; END\0")],
    /found/,
  ],
  ["binary parameters", extended(BINARY_VALUES, 1), /found/],
  ["text parameters", extended(TEXT_VALUES, 0), /found/],
  ["COPY of text", copy("", "1\tx\n2\t\\N\n\\.\n"), /COPY 2/],
  ["binary COPY", copy("(FORMAT binary)", BINARY_ROWS), /COPY 1/],
]) {
  test(`PostgreSQL: ${name}`, () => fuzz(server.pgPort, postgres(messages), success));
}

test("PostgreSQL: a login with a password", () => {
  const login = (vary) => {
    const frame = frameMaker(vary);
    const first = join("SCRAM-SHA-256\0", sized(vary("n,,n=,r=nonce")));
    return join(
      frame("", int(4, 196_608), "user\0default\0\0"),
      frame("p", first),
      frame("p", "c=biws,r=nonce,p=AA=="),
    );
  };
  return fuzz(server.pgPort, login, /r=nonce.*SCRAM message is malformed/s);
});

function http(target, headers, body, encode = (bytes) => bytes) {
  return (vary) => {
    const content = Buffer.from(vary(encode(vary(body))));
    const fields = [`Host: ${HOST}`, "Connection: close", `Content-Length: ${content.length}`];
    const varied = Object.entries({ Authorization: basic("guest", ""), ...headers }).map(([name, value]) =>
      join(`${name}: `, vary(value), "\r\n"),
    );
    return join("POST ", vary(target), ` HTTP/1.1\r\n${fields.join("\r\n")}\r\n`, ...varied, "\r\n", content);
  };
}

const FORM = '--b\r\nContent-Disposition: form-data; name="param_x"\r\n\r\n5\r\n--b--\r\n';
const PARAMS = [
  "array",
  [
    ["bigint", "1"],
    ["map", [["k", 1]]],
    ["object", ["a"], [["date", "5"]]],
    ["bytes", "AA=="],
  ],
];
const OPTIONS = { int64: "string", queryId: "", settings: { max_threads: 1 } };

/** As the library sends it. */
const call =
  (fields, ...rows) =>
  (vary) => {
    const frame = (type, value) => frameMaker(vary)(type, JSON.stringify(value));
    const first = frame("C", { ...fields, options: OPTIONS, session: "s", hasState: false, opening: { settings: {} } });
    return http("/call", {}, join(first, ...rows.map((batch) => frame("D", batch))))((piece) => piece);
  };

const httpPort = () => Number(new URL(server.url).port);

for (const [name, build] of Object.entries({
  "a query": http(
    "/?param_x=%5B1%5D&max_threads=1&session_id=s&default_format=JSON&enable_http_compression=1",
    { "Accept-Encoding": "gzip;q=0.5, br" },
    "SELECT {x:Array(Int8)}",
  ),
  "a compressed insert": http(
    "/?query=INSERT+INTO+t+FORMAT+CSV",
    { "Content-Encoding": "gzip" },
    '1,"x"\n2,y\n',
    gzipSync,
  ),
  "rows after a statement": http("/", {}, 'INSERT INTO t FORMAT JSONEachRow {"a": 1, "s": "x"}'),
  "a form": http("/?query=SELECT+{x:Int8}", { "Content-Type": "multipart/form-data; boundary=b" }, FORM),
  "the library's query": call({ method: "query", sql: "SELECT ?, ?, ?, ?", params: PARAMS }),
  "the library's insert": call({ method: "insert", sql: "t" }, [
    ["object", ["a", "s"], [1, "x"]],
    ["array", [2, "y"]],
  ]),
})) {
  test(`HTTP: ${name}`, () => fuzz(httpPort(), build, /^HTTP\/1.1 200/));
}

test("HTTP: a call whose values lack their parts is an error in the data", async () => {
  for (const build of [
    call({ method: "insert", sql: "t" }, [["object", ["a"]]]),
    call({ method: "insert", sql: "t" }, 5),
    call({ method: "query", sql: "SELECT ?", params: ["array", [["map", [1]]]] }),
    call({ method: "text", sql: "SELECT 1", format: 5 }),
  ]) {
    const request = build((piece) => piece);
    assert.match(await converse(httpPort(), request, true), /INCORRECT_DATA/);
  }
});
