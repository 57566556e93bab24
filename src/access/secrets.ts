const HIDDEN = "[HIDDEN]";

const MAY_HOLD_SECRET = /identified|password|:\/\//i;
const URL_PASSWORD = /(:\/\/[^\s:/@']*:)[^\s'/]*@/g;
/** Only a statement about users has these words before a string. The rest is dropped, as its quotes may be wrong. */
const FROM_PASSWORD_ON = /(\b(?:CREATE|ALTER)\b[^;]{0,2000}?\b(?:IDENTIFIED\b|PASSWORD(?=\s*\w?['"$]))).*/is;

/** SQL as logs and lists of queries may show it. It works on the text, so that it covers what did not parse. */
export function withoutSecrets(sql: string): string {
  if (!MAY_HOLD_SECRET.test(sql)) return sql;
  return sql.replace(FROM_PASSWORD_ON, `$1 ${HIDDEN}`).replace(URL_PASSWORD, `$1${HIDDEN}@`);
}
