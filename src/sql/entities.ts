import type { EntityKind, QuotaResource } from "./ast.js";

/** How statements name each kind of entity. */
export const ENTITY_WORDS = {
  user: "USER",
  role: "ROLE",
  rowPolicy: "ROW POLICY",
  quota: "QUOTA",
  profile: "SETTINGS PROFILE",
} as const satisfies Record<EntityKind, string>;

export const QUOTA_RESOURCES: readonly QuotaResource[] = [
  "queries",
  "query_selects",
  "query_inserts",
  "errors",
  "result_rows",
  "result_bytes",
  "read_rows",
  "read_bytes",
  "execution_time",
];

/** The lengths of a quota's units. A month and a year are the calendar's averages. */
export const UNIT_SECONDS: Readonly<Record<string, number>> = {
  YEAR: 31_556_952,
  QUARTER: 7_889_238,
  MONTH: 2_629_746,
  WEEK: 604_800,
  DAY: 86_400,
  HOUR: 3600,
  MINUTE: 60,
  SECOND: 1,
};
