import type { Session } from "../../engine/session.js";
import { useDatabase } from "../hub.js";
import { setVariable } from "./variables.js";

/** `-c name=value` and `--name=value`, in which a backslash keeps a space. */
function optionsIn(text: string): [string, string][] {
  const found = text.matchAll(/(?:-c\s*|--)([\w.-]+)=((?:\\.|\S)*)/g);
  return Array.from(found, ([, name, value]) => [name.replaceAll("-", "_"), value.replace(/\\(.)/g, "$1")]);
}

/** Takes the database, the variables and the settings that a startup message names. */
export async function applyStartup(parameters: ReadonlyMap<string, string>, session: Session): Promise<void> {
  const { user, database = user, options = "", ...others } = Object.fromEntries(parameters);
  const { search_path: schema, ...variables } = { ...Object.fromEntries(optionsIn(options)), ...others };
  const changes = Object.entries(variables).flatMap(([name, text]) => setVariable(name, text, session));
  if (changes.length > 0) session.startWith(Object.fromEntries(changes.map(([name, text]) => [name, text ?? ""])));
  // Clients that are given no database ask for one of these.
  const isCustomary = database === user || database === "postgres" || database === "";
  await useDatabase(session, database).catch((error) => isCustomary || Promise.reject(error));
  if (schema !== undefined && schema !== "public") await useDatabase(session, schema);
}
