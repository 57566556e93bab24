import type { ErrorCodeName } from "../../common/error-codes.js";
import { GlasshouseError } from "../../common/errors.js";
import type { Outbox } from "./messages.js";

/** An error whose SQLSTATE says more than its code does. */
export class StateError extends GlasshouseError {
  constructor(
    readonly sqlState: string,
    codeName: ErrorCodeName,
    message: string,
  ) {
    super(codeName, message);
  }
}

/** The first that matches a code's name and the message counts. */
const SQL_STATES: readonly (readonly [string, RegExp])[] = [
  ["08P01", /^UNKNOWN_PACKET_FROM_CLIENT /],
  ["0A000", /^(NOT_IMPLEMENTED|UNSUPPORTED_\w+) /],
  ["21000", /^INCORRECT_RESULT_OF_SCALAR_SUBQUERY /],
  ["22003", /^(DECIMAL_OVERFLOW|VALUE_IS_OUT_OF_RANGE\w+) /],
  ["22007", /^CANNOT_PARSE_DATE/],
  ["22012", /^ILLEGAL_DIVISION /],
  ["2201B", /^CANNOT_COMPILE_REGEXP /],
  ["22P02", /^(CANNOT_PARSE_\w+|BAD_QUERY_PARAMETER|CANNOT_CONVERT_TYPE|UNKNOWN_ELEMENT_OF_ENUM) /],
  ["22P04", /^(INCORRECT_DATA|INCORRECT_NUMBER_OF_COLUMNS|CANNOT_READ_ALL_DATA) /],
  ["23502", /^CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN /],
  ["23505", /^(VIOLATED_CONSTRAINT .*\b(unique|primary key|duplicate)|DUPLICATE_KEY)/i],
  ["23514", /^VIOLATED_CONSTRAINT /],
  ["25000", /^INVALID_TRANSACTION /],
  ["25006", /^READONLY /],
  ["28P01", /^(AUTHENTICATION_FAILED|REQUIRED_PASSWORD) /],
  ["3D000", /^UNKNOWN_DATABASE /],
  ["40001", /^SERIALIZATION_ERROR /],
  ["42501", /^(\w*ACCESS_DENIED|SETTING_CONSTRAINT_VIOLATION|ACCESS_STORAGE_READONLY|SET_NON_GRANTED_ROLE) /],
  ["42601", /^(SYNTAX_ERROR|NUMBER_OF_COLUMNS_DOESNT_MATCH|INCORRECT_QUERY) /],
  ["42701", /^DUPLICATE_COLUMN /],
  ["42702", /^AMBIGUOUS_/],
  ["42703", /^(UNKNOWN_IDENTIFIER|THERE_IS_NO_COLUMN|NO_SUCH_COLUMN_IN_TABLE|NOT_FOUND_COLUMN_IN_BLOCK) /],
  ["42803", /^(NOT_AN_AGGREGATE|ILLEGAL_AGGREGATION) /],
  ["42804", /^(TYPE_MISMATCH|NO_COMMON_TYPE|ILLEGAL_TYPE_OF_COLUMN_FOR_FILTER) /],
  ["42883", /^(UNKNOWN_\w*FUNCTION|ILLEGAL_TYPE_OF_ARGUMENT|NUMBER_OF_ARGUMENTS_DOESNT_MATCH|TOO_\w+_ARGUMENTS\w+) /],
  ["42P01", /^UNKNOWN_TABLE /],
  ["42P02", /^UNKNOWN_QUERY_PARAMETER /],
  ["42P04", /^DATABASE_ALREADY_EXISTS /],
  ["42P07", /^TABLE_ALREADY_EXISTS /],
  ["58P02", /^FILE_ALREADY_EXISTS /],
  ["42710", /^\w+_ALREADY_EXISTS /],
  ["42704", /^(UNKNOWN_|THERE_IS_NO_)/],
  ["53100", /^NOT_ENOUGH_SPACE /],
  ["53200", /^MEMORY_LIMIT_EXCEEDED /],
  ["53300", /^LIMIT_EXCEEDED /],
  ["53400", /^(QUOTA_\w+|TOO_MANY_SIMULTANEOUS_QUERIES) /],
  ["54001", /^TOO_(DEEP|BIG)_/],
  ["54000", /^(QUERY_IS_TOO_LARGE|TOO_\w+) /],
  ["57014", /^(QUERY_WAS_CANCELLED|TIMEOUT_EXCEEDED) /],
  ["57P01", /^ABORTED /],
  ["57P05", /^SOCKET_TIMEOUT /],
  ["58P01", /^FILE_DOESNT_EXIST /],
  ["58030", /^CANNOT_(OPEN|READ|WRITE|FSYNC)/],
  ["P0001", /^FUNCTION_THROW_IF/],
  ["XX000", /^LOGICAL_ERROR /],
  ["XX001", /^(CORRUPTED_DATA|CHECKSUM_DOESNT_MATCH) /],
];

function sqlStateOf(error: GlasshouseError): string {
  if (error instanceof StateError) return error.sqlState;
  const text = `${error.codeName} ${error.message}`;
  return SQL_STATES.find(([, pattern]) => pattern.test(text))?.[0] ?? "22023";
}

/** `sql` is the text that the error's span points into. The routine's name carries ClickHouse's name for the error. */
export function writeError(out: Outbox, error: GlasshouseError, severity: "ERROR" | "FATAL", sql = ""): void {
  const { message, hint, span, codeName } = error;
  const position =
    span && span.start <= sql.length && sql !== "" ? String([...sql.slice(0, span.start)].length + 1) : undefined;
  const fields = { S: severity, V: severity, C: sqlStateOf(error), M: message, H: hint, P: position, R: codeName };
  out.abandon();
  out.begin("E");
  for (const [letter, value] of Object.entries(fields)) if (value !== undefined) out.characters(letter).text(value);
  out.byte(0).end();
}
