/** Digests, message authentication and AES. All but MD5 and SHA-256, which are kernels, come from `node:crypto`. */
import type { CipherGCM, DecipherGCM } from "node:crypto";
import { fail } from "../../../common/errors.js";
import { encodeText } from "../../../common/utf8.js";
import { md5, sha256 } from "../../../kernels/hashes/checksums.js";
import type { ByteHash } from "../../../kernels/hashes/words.js";
import { nullable, types } from "../../../types/data-type.js";
import type { CallSite, ScalarBinding, ScalarFunction } from "../../definition.js";
import { constantText, isStandard } from "../arguments.js";
import { type Parameter, scalar } from "../define.js";
import { LOWER_HEX } from "./encodings.js";
import { keptCopy, textOfWords } from "./raw.js";

/** Loading it takes some milliseconds, which a query that needs none should not pay. */
const library = () => process.getBuiltinModule("node:crypto");

const summaryOf = (name: string): string =>
  `The ${name} digest: in hexadecimal digits, or as bytes under \`clickhouse\`.`;

function bindKernel(site: CallSite, hash: ByteHash, size: number): ScalarBinding {
  return {
    type: isStandard(site) ? types.String : types.FixedString(size),
    costly: true,
    emit: (scope, [{ text }]) => {
      const bytes = textOfWords(hash(text));
      return isStandard(site) ? LOWER_HEX.encode(scope, bytes) : keptCopy(scope, bytes);
    },
  };
}

/** Each with its size, and how its digest of "abc" starts. */
const DIGESTS = [
  ["SHA1", 20, "a9993e36"],
  ["SHA224", 28, "23097d22"],
  ["SHA256", 32, "ba7816bf"],
  ["SHA384", 48, "cb00753f"],
  ["SHA512", 64, "ddaf35a1"],
  ["SHA512_256", 32, "53048e26"],
  ["RIPEMD160", 20, "8eb208f7"],
] as const;

const digest = ([name, bytes, start]: (typeof DIGESTS)[number]): ScalarFunction =>
  scalar(name, summaryOf(name), ["left(@('abc'), 8)", start], {
    takes: ["string"],
    bind: (site) => {
      if (name === "SHA256") return bindKernel(site, sha256, bytes);
      const [{ hash }, algorithm] = [library(), name.replace("_", "-")];
      if (!isStandard(site)) {
        return {
          type: types.FixedString(bytes),
          onBytes: true,
          evaluate: (text: Buffer) => hash(algorithm, text, "buffer"),
        };
      }
      return {
        type: types.String,
        evaluate: (text: string) => hash(algorithm, text.isWellFormed() ? text : encodeText(text)),
      };
    },
  });

function authenticate(algorithm: Buffer, message: Buffer, key: Buffer): Buffer {
  try {
    return library().createHmac(algorithm.toString(), key).update(message).digest();
  } catch (cause) {
    return fail("BAD_ARGUMENTS", `Unknown digest '${algorithm}'`, { hint: "use one such as sha256", cause });
  }
}

const TAG_BYTES = 16;

/** MySQL takes a longer key, and folds it. */
function foldedKey(key: Buffer, size: number): Buffer {
  const folded = Buffer.alloc(size);
  for (const [i, byte] of key.entries()) folded[i % size] ^= byte;
  return key.length > size ? folded : key;
}

function bindCipher(site: CallSite, direction: "encrypt" | "decrypt"): ScalarBinding {
  const [likeMysql, orNull] = [site.name.endsWith("mysql"), site.name.startsWith("try")];
  const mode = constantText(site, 0) ?? "";
  const [, bits, chaining] = /^aes-(128|192|256)-(ecb|cbc|ofb|gcm|ctr|cfb(?:1|8|128)?)$/.exec(mode) ?? [];
  const isGcm = chaining === "gcm";
  if (!bits || (isGcm && likeMysql))
    fail("BAD_ARGUMENTS", `Unknown mode '${mode}'`, { hint: "use one such as aes-256-gcm" });
  const [algorithm, keyBytes, vectorBytes] = [
    mode.replace("cfb128", "cfb"),
    Number(bits) / 8,
    chaining === "ecb" ? 0 : 16,
  ];
  const run = (text: Buffer, key: Buffer, vector: Buffer, associated?: Buffer): Buffer => {
    const cipher = library()[direction === "encrypt" ? "createCipheriv" : "createDecipheriv"](algorithm, key, vector);
    if (associated) (cipher as CipherGCM).setAAD(associated);
    const hasTag = isGcm && direction === "decrypt";
    if (hasTag) (cipher as DecipherGCM).setAuthTag(text.subarray(-TAG_BYTES));
    const parts = [cipher.update(hasTag ? text.subarray(0, -TAG_BYTES) : text), cipher.final()];
    return Buffer.concat(isGcm && !hasTag ? [...parts, (cipher as CipherGCM).getAuthTag()] : parts);
  };
  const evaluate = (_: Buffer, text: Buffer, givenKey: Buffer, given?: Buffer, associated?: Buffer): Buffer | null => {
    const key = likeMysql ? foldedKey(givenKey, keyBytes) : givenKey;
    if (key.length !== keyBytes) fail("BAD_ARGUMENTS", `The key of ${mode} has ${keyBytes} bytes, not ${key.length}`);
    const vector = given?.length
      ? given.subarray(0, likeMysql ? vectorBytes : undefined)
      : Buffer.alloc(isGcm ? 0 : vectorBytes);
    if (isGcm ? vector.length === 0 : vector.length !== vectorBytes || associated) {
      fail(
        "BAD_ARGUMENTS",
        `${mode} needs an initial vector of ${isGcm ? "some" : vectorBytes} bytes, and only gcm takes more`,
      );
    }
    if (direction === "decrypt" && text.length === 0) return text;
    try {
      return run(text, key, vector, associated);
    } catch (cause) {
      return orNull
        ? null
        : fail("OPENSSL_ERROR", "Cannot decrypt: the key is wrong or the data is damaged", { cause });
    }
  };
  return { type: orNull ? nullable(types.String) : types.String, canFail: true, onBytes: true, evaluate };
}

const CIPHER: Parameter[] = ["string", "string", "string", "string?", "string?"];
/** The example of FIPS 197. */
const [KEY, PLAIN, SECRET] = [
  "000102030405060708090A0B0C0D0E0F",
  "00112233445566778899AABBCCDDEEFF",
  "69C4E0D86A7B0430D8CDB78070B4C55A",
];

const encrypting = (name: string, summary: string): ScalarFunction =>
  scalar(name, summary, [`left(hex(@('aes-128-ecb', unhex('${PLAIN}'), unhex('${KEY}'))), 32)`, SECRET], {
    takes: CIPHER,
    bind: (site) => bindCipher(site, "encrypt"),
  });

const decrypting = (name: string, summary: string): ScalarFunction =>
  scalar(name, summary, [`'aes-128-cbc', encrypt('aes-128-cbc', 'a', unhex('${KEY}')), unhex('${KEY}')`, "a"], {
    takes: CIPHER,
    bind: (site) => bindCipher(site, "decrypt"),
  });

export const cryptographyFunctions = (): ScalarFunction[] => [
  scalar("MD5", summaryOf("MD5"), ["'abc'", "900150983cd24fb0d6963f7d28e17f72"], {
    takes: ["string"],
    bind: (site) => bindKernel(site, md5, 16),
  }),
  ...DIGESTS.map(digest),
  scalar(
    "HMAC",
    "The bytes that authenticate a message by a named digest and a key.",
    ["left(hex(@('md5', 'what do ya want for nothing?', 'Jefe')), 8)", "750C783E"],
    {
      takes: ["string", "string", "string"],
      gives: types.String,
      onBytes: true,
      evaluate: authenticate,
    },
  ),
  encrypting(
    "encrypt",
    "Encrypts by AES, given a mode, the text, a key, and perhaps an initial vector and associated data.",
  ),
  encrypting("aes_encrypt_mysql", "As `encrypt`, but takes longer keys and vectors as MySQL does."),
  decrypting("decrypt", "The opposite of `encrypt`."),
  decrypting("tryDecrypt", "As `decrypt`, but gives NULL where that fails."),
  decrypting("aes_decrypt_mysql", "The opposite of `aes_encrypt_mysql`."),
];
