import type { Scope } from "../../access/grants.js";

/**
 * The system tables that need no grant: each holds nothing of anyone's, or shows a user only what that user may see.
 * Any other needs SELECT, as an ordinary table does.
 */
const OPEN = new Set([
  "current_roles",
  "enabled_roles",
  "functions",
  "grants",
  "numbers",
  "numbers_mt",
  "one",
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
  "users",
]);

export function isOpenToAll([database, table]: Scope): boolean {
  return database === "system" && (table === undefined || OPEN.has(table));
}
