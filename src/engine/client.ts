import type { Relation } from "../analyzer/environment.js";
import type * as ast from "../sql/ast.js";
import type { SettingValues } from "./api.js";
import type { StatementContext } from "./context.js";

/** What a server's protocol adds to each of its sessions. */
export type Protocol = Readonly<{
  name: "HTTP" | "PostgreSQL";
  /** Set if its clients quote in one way, whatever `semantics` says. */
  backslashEscapes: boolean | undefined;
  /** These come before those of the user's profiles. */
  settings: SettingValues;
  /** The only place for the files that its clients name. It holds no links. With none they can name no file. */
  filesFolder: string | undefined;
  /** Puts a statement in the protocol's own dialect into ours. The result is checked as any statement is. */
  adapt?(statement: ast.Statement, context: StatementContext): ast.Statement;
  /** Tables of its own, which show a user only what that user may see. */
  table?(name: ast.TableName, context: StatementContext): Relation | undefined;
}>;

/** Who is at the other end of a server's session. */
export type Client = Readonly<{ protocol: Protocol; userId: string; address: string; quotaKey?: string }>;
