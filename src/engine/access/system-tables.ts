import type { Scope } from "../../access/grants.js";

/**
 * The system tables that need no grant: each holds nothing of anyone's, or shows a user only what that user may see.
 * Any other needs SELECT, as an ordinary table does.
 */
const OPEN = new Set([
  "columns",
  "current_roles",
  "data_skipping_indices",
  "databases",
  "detached_parts",
  "dictionaries",
  "enabled_roles",
  "functions",
  "grants",
  "indexes",
  "merges",
  "numbers",
  "numbers_mt",
  "one",
  "parts",
  "parts_columns",
  "privileges",
  "processes",
  "processors_profile_log",
  "query_log",
  "quota_limits",
  "quota_usage",
  "quotas",
  "quotas_usage",
  "role_grants",
  "roles",
  "row_policies",
  "settings",
  "settings_profile_elements",
  "settings_profiles",
  "table_engines",
  "tables",
  "users",
]);

export function isOpenToAll([database, table]: Scope): boolean {
  if (database === "information_schema") return true;
  return database === "system" && (table === undefined || OPEN.has(table));
}
