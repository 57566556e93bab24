/** Hashes and encodings at every length up to a few blocks, against other implementations. */
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { after, before, test } from "node:test";
import { crc32 } from "node:zlib";
import { open } from "../dist/index.js";

const texts = Array.from({ length: 300 }, (_, n) =>
  "The quick brown fox jumps over the lazy dog. ".repeat(7).slice(0, n),
);
const binaries = texts.map((text) => Buffer.from(text).map((byte, i) => byte * (i + 1)));
let db;

before(async () => {
  db = await open();
  await db.exec("CREATE TABLE t (id INTEGER, s VARCHAR, digits VARCHAR)");
  await db.insert(
    "t",
    texts.map((s, id) => ({ id, s, digits: binaries[id].toString("hex") })),
  );
});

after(() => db.close());

const valuesOf = async (expression) =>
  (await db.query(`SELECT ${expression} AS value FROM t ORDER BY id`)).rows.map(({ value }) => value);

test("hashes agree with their reference implementations", async () => {
  // The XOR over all the texts, by the packages xxhash-wasm, murmurhash3js-revisited, farmhashjs and siphash.
  const expected = {
    xxHash32: 2241813435n,
    xxHash64: 15065137468672532583n,
    murmurHash3_32: 3973459632n,
    murmurHash3_64: 7673371343979876228n,
    farmFingerprint64: 13763995069734392947n,
    sipHash64: 14637081887798701861n,
  };
  for (const [name, combined] of Object.entries(expected)) {
    const hashes = await valuesOf(`${name}(s)`);
    assert.equal(
      hashes.map(BigInt).reduce((a, b) => a ^ b),
      combined,
      name,
    );
  }
});

test("digests, checksums and encodings agree with Node's", async () => {
  const cases = {
    md5: (bytes) => createHash("md5").update(bytes).digest("hex"),
    sha256: (bytes) => createHash("sha256").update(bytes).digest("hex"),
    CRC32: crc32,
    hex: (bytes) => bytes.toString("hex").toUpperCase(),
    bin: (bytes) => Array.from(bytes, (byte) => byte.toString(2).padStart(8, "0")).join(""),
    base64Encode: (bytes) => bytes.toString("base64"),
    base64URLEncode: (bytes) => bytes.toString("base64url"),
  };
  for (const [name, compute] of Object.entries(cases)) {
    assert.deepEqual(
      await valuesOf(`${name}(unhex(digits))`),
      binaries.map((bytes) => compute(bytes)),
      name,
    );
  }
});

test("each decoder undoes its encoder", async () => {
  const pairs = [
    ["bin", "unbin"],
    ["encodeURLComponent", "decodeURLComponent"],
    ["encodeURLFormComponent", "decodeURLFormComponent"],
    ...["base32", "base58", "base64", "base64URL"].map((name) => [`${name}Encode`, `${name}Decode`]),
  ];
  for (const [encode, decode] of pairs) {
    const same = await valuesOf(`${decode}(${encode}(unhex(digits))) = unhex(digits)`);
    assert.ok(same.every(Boolean), encode);
  }
});
