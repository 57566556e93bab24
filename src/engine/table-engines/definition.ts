import type { Relation } from "../../analyzer/environment.js";
import type { TableDefinition } from "../../catalog/definitions.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import type * as ast from "../../sql/ast.js";
import type { StatementContext } from "../context.js";
import type { TableSyntax } from "../definitions/table.js";
import type { Placement } from "../remote/placement.js";

/** What `ENGINE = name` stands for. Register one in `index.ts`. */
export type TableEngine = Readonly<{
  name: string;
  summary: string;
  storage: TableDefinition["storage"];
  /** It takes ORDER BY, PRIMARY KEY, PARTITION BY, SAMPLE BY and TTL. */
  hasKeys?: boolean;
  /** Tables of this engine are made by a statement of their own, such as CREATE VIEW. */
  createdBy?: string;
  /** Checks the engine's arguments and puts what it needs of them into the definition. Without it, it takes none. */
  define?(
    table: TableDefinition,
    args: readonly ast.Expression[],
    context: StatementContext,
    syntax: TableSyntax,
  ): TableDefinition | Promise<TableDefinition>;
  /** What SHOW CREATE gives, if not a CREATE TABLE or VIEW. */
  createStatement?(table: TableDefinition): string;
  /** What reading the table gives, if not its parts. Give the same object each time if plans may be kept. */
  open?(table: StoredTable, context: StatementContext): Relation;
  /** For one whose rows are on other servers, where writes to it go. */
  placement?(table: TableDefinition, context: StatementContext): Placement;
}>;
