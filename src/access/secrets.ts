import type { ParseOptions } from "../sql/lexer.js";
import { maskSql } from "../sql/mask.js";

export const HIDDEN = "[HIDDEN]";

const MAY_HOLD_SECRET = /identified|password|postgresql|mysql|remote|clickhouse|shard|s3|:\/\//i;
const URL_PASSWORD = /(:\/\/[^\s:/@']*:)[^\s'/]*@/g;
/** A signed address has its secret in its query. */
const URL_QUERY = /(\burl\s*\(\s*'[^'?]*\?)[^']*/gi;
/** Only a statement about users has these words before a string. The rest is dropped, as its quotes may be wrong. */
const FROM_PASSWORD_ON =
  /(\b(?:CREATE|ALTER)\b[^;]{0,2000}?\b(?:IDENTIFIED\b|PASSWORD(?=\s*\w?['"$])(?! '\[HIDDEN\]'))).*/is;
/** A dictionary's source may follow any number of columns, and its password need not be a string. */
const FROM_SOURCE_PASSWORD_ON = /(\bSOURCE\s*\(.{0,4000}?\bPASSWORD\b)(?! '?\[HIDDEN\]).*/is;

/** An address that is wrongly spelled may have its password anywhere. */
const FROM_SHARDS_ON = /(\b(?:CREATE|REPLACE)\s+CLUSTER\b[^;]{0,2000}?\bSHARD\b).*/is;

const GAP = String.raw`(?:\s|/\*[^*]{0,200}\*/|--[^\n]{0,200}\n)*`;
/** A call that names another server, up to the end of its second argument if that is plain to see. */
const SERVER_CALL = String.raw`(\b(?:postgresql|mysql|remote|remoteSecure|clickhouse)["\x60]?${GAP}\((?:\s*(?:'[^'\\]*'|[\w.]+)\s*,){0,2})`;
/** The login follows. Unless it is a list of plain strings and names, where it ends is uncertain, and all the rest goes. */
const SERVER_LOGIN = new RegExp(String.raw`${SERVER_CALL}(?:(?:'[^'\\]*'|[\w\s.,])*(\))|.*)`, "gis");

/** All after the address goes, since a key and its secret may follow it. */
const S3_LOGIN = new RegExp(
  String.raw`(\bs3["\x60]?${GAP}\((?:\s*'[^'\\]*'\s*,|(?!\s*'[^'\\]*'\s*\))))(?:(?:'[^'\\]*'|[\w\s.,])*(\))|.*)`,
  "gis",
);

const KEYED_FUNCTION = /\b(?:(?:aes_|try)?(?:en|de)crypt(?:_mysql)?|hmac)\\?["`]?\s*(?:\(|\/\*|--|#)/i;

/** Whether the text calls a function that takes a cryptographic key. */
export const usesKey = (sql: string): boolean => KEYED_FUNCTION.test(sql);

/** SQL as logs and lists of queries may show it. A key may reach its call from any literal, so beside one they all go. */
export function withoutSecrets(sql: string, options?: ParseOptions): string {
  return withoutPasswords(usesKey(sql) ? maskSql(sql, options).text : sql);
}

/** It works on the text, so that it covers what did not parse. */
export function withoutPasswords(sql: string): string {
  if (!MAY_HOLD_SECRET.test(sql)) return sql;
  return sql
    .replace(SERVER_LOGIN, `$1 ${HIDDEN}$2`)
    .replace(S3_LOGIN, `$1 ${HIDDEN}$2`)
    .replace(FROM_PASSWORD_ON, `$1 ${HIDDEN}`)
    .replace(FROM_SOURCE_PASSWORD_ON, `$1 ${HIDDEN}`)
    .replace(FROM_SHARDS_ON, `$1 ${HIDDEN}`)
    .replace(URL_QUERY, `$1${HIDDEN}`)
    .replace(URL_PASSWORD, `$1${HIDDEN}@`);
}
