/** Passwords are kept as SCRAM-SHA-256 verifiers (RFC 5802 and 7677), which serve both protocols. */
import { createHash, createHmac, pbkdf2, randomBytes, timingSafeEqual } from "node:crypto";
import { promisify } from "node:util";
import type { Verifier } from "./entities.js";

/** The most that PostgreSQL's drivers accept unless they are told otherwise. */
export const ITERATIONS = 100_000;
export const SALT_BYTES = 16;
const KEY_BYTES = 32;

export const hmac = (key: Buffer, text: string): Buffer => createHmac("sha256", key).update(text).digest();
export const sha256 = (bytes: Uint8Array): Buffer => createHash("sha256").update(bytes).digest();

/** RFC 4013's mapping, which clients apply before they hash. */
const prepared = (password: string): string =>
  password
    .replace(/[\u00a0\u1680\u2000-\u200b\u202f\u205f\u3000]/g, " ")
    .replace(/[\u00ad\u1806\u2060\ufeff]|\u034f|\u200c|\u200d|[\u180b-\u180d]|[\ufe00-\ufe0f]/g, "")
    .normalize("NFKC");

export async function makeVerifier(
  password: string,
  salt = randomBytes(SALT_BYTES).toString("base64"),
  iterations = ITERATIONS,
): Promise<Verifier> {
  const key = await promisify(pbkdf2)(prepared(password), Buffer.from(salt, "base64"), iterations, KEY_BYTES, "sha256");
  const storedKey = sha256(hmac(key, "Client Key")).toString("base64");
  return { salt, iterations, storedKey, serverKey: hmac(key, "Server Key").toString("base64") };
}

export const isStoredKey = (verifier: Verifier, key: Buffer): boolean =>
  timingSafeEqual(Buffer.from(verifier.storedKey, "base64"), key);

export async function isPasswordOf(verifier: Verifier, password: string): Promise<boolean> {
  const { storedKey } = await makeVerifier(password, verifier.salt, verifier.iterations);
  return isStoredKey(verifier, Buffer.from(storedKey, "base64"));
}
