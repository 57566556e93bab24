/** PostgreSQL's own run-time variables, which its drivers set and ask for. */
import { fail } from "../../common/errors.js";
import type { Session } from "../../engine/session.js";
import { stateOf } from "./state.js";

export const SERVER_VERSION = "15.0";

type Variable = Readonly<{
  initial?: string;
  /** The values that it can be given, which all mean the same here. Without it, it cannot be changed. */
  accepts?: RegExp;
  /** The setting of ours that it is another name for. */
  setting?: Readonly<{ name: string; from(text: string): string; of(session: Session): string }>;
  /** The client is told its value, at the start and when it changes. */
  isReported?: boolean;
}>;

const UNIT_SECONDS: Readonly<Record<string, number>> = { "": 0.001, ms: 0.001, s: 1, min: 60, h: 3600, d: 86_400 };

function secondsOf(text: string): string {
  const [, count, unit] =
    /^(\d+)\s*(|ms|s|min|h|d)$/.exec(text) ?? fail("BAD_ARGUMENTS", `'${text}' is not a time, such as '5s'`);
  return (Number(count) * UNIT_SECONDS[unit]).toFixed(3);
}

const variables: Readonly<Record<string, Variable>> = {
  application_name: { initial: "", accepts: /^.{0,256}$/s, isReported: true },
  bytea_output: { initial: "hex", accepts: /^hex$/i },
  client_encoding: { initial: "UTF8", accepts: /^'?(utf-?8|unicode|sql_ascii)'?$/i, isReported: true },
  client_min_messages: { initial: "notice", accepts: /^\w{1,10}$/ },
  DateStyle: { initial: "ISO, MDY", accepts: /^iso\b.{0,10}$/i, isReported: true },
  extra_float_digits: { initial: "1", accepts: /^[1-3]$/ },
  in_hot_standby: { initial: "off", isReported: true },
  integer_datetimes: { initial: "on", isReported: true },
  IntervalStyle: { initial: "postgres", accepts: /^\w{1,20}$/, isReported: true },
  server_encoding: { initial: "UTF8", isReported: true },
  server_version: { initial: `${SERVER_VERSION} (Glasshouse)`, isReported: true },
  server_version_num: { initial: "150000" },
  standard_conforming_strings: { initial: "on", accepts: /^(on|true)$/i, isReported: true },
  statement_timeout: {
    setting: {
      name: "max_execution_time",
      from: secondsOf,
      of: ({ settings }) => `${1000 * settings.max_execution_time}ms`,
    },
  },
  TimeZone: {
    setting: { name: "session_timezone", from: String, of: ({ settings }) => settings.session_timezone },
    isReported: true,
  },
  transaction_isolation: { initial: "repeatable read" },
  default_transaction_isolation: { initial: "repeatable read" },
  default_transaction_read_only: { initial: "off", accepts: /^(off|false)$/i, isReported: true },
  transaction_read_only: { initial: "off" },
};

const names = new Map(Object.keys(variables).map((name) => [name.toLowerCase(), name]));

export const reportedVariables = Object.keys(variables).filter((name) => variables[name].isReported);

export const isVariable = (name: string): boolean => names.has(name.toLowerCase());

/** Undefined if PostgreSQL has no such variable, or none that means anything here. */
export function variableValue(given: string, session: Session): string | undefined {
  if (given.toLowerCase() === "search_path") return session.database;
  const name = names.get(given.toLowerCase());
  if (name === undefined) return undefined;
  const { setting, initial } = variables[name];
  return setting?.of(session) ?? stateOf(session).variables.get(name) ?? initial;
}

/** With no `text` it goes back to its first value. Gives the change to our settings that this amounts to, if any. */
export function setVariable(given: string, text: string | undefined, session: Session): [string, string | undefined][] {
  const name = names.get(given.toLowerCase());
  if (name === undefined) return [[given, text]];
  const { setting, accepts, initial } = variables[name];
  if (setting) return [[setting.name, text && setting.from(text)]];
  if (text !== undefined && !accepts?.test(text))
    fail("NOT_IMPLEMENTED", `${name} is always ${initial} here, not ${text}`);
  const isKept =
    text !== undefined && name !== "client_encoding" && name !== "DateStyle" && initial !== "on" && initial !== "off";
  if (isKept) stateOf(session).variables.set(name, text);
  else stateOf(session).variables.delete(name);
  return [];
}
