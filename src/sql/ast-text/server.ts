import type { EntityKind, Statement } from "../ast.js";
import { ENTITY_WORDS } from "../entities.js";
import { expressionNode } from "./expressions.js";
import { nameNode, node, type TextNode } from "./node.js";

const DEFINITIONS: Readonly<Record<EntityKind, string>> = {
  user: "CreateUserQuery",
  role: "CreateRoleQuery",
  rowPolicy: "CREATE ROW POLICY or ALTER ROW POLICY query",
  quota: "CreateQuotaQuery",
  profile: "CreateSettingsProfileQuery",
};

const plural = (entity: EntityKind): string => `${ENTITY_WORDS[entity].replace(/Y$/, "IE")}S`;

/** Statements about access and about running queries. A password is left out. */
export function serverStatementNode(statement: Statement, sql: string): TextNode | undefined {
  switch (statement.kind) {
    case "createEntity":
    case "alterEntity":
      return node(DEFINITIONS[statement.entity], [
        statement.clauses.password !== undefined && node("AuthenticationData"),
      ]);
    case "dropEntity":
      return node(`DROP ${ENTITY_WORDS[statement.entity]} query`);
    case "revoke":
      return node("GrantQuery");
    case "setDefaultRole":
      return node("SetRoleQuery");
    case "showCreateEntity": {
      const { entity, names } = statement;
      return node(`SHOW CREATE ${names?.length === 1 ? ENTITY_WORDS[entity] : plural(entity)} query`);
    }
    case "showEntities":
      return node(`SHOW ${statement.only ? `${statement.only.toUpperCase()} ` : ""}${plural(statement.entity)} query`);
    case "showQuota":
      return node("SHOW CURRENT QUOTA query");
    case "killQuery": {
      const where = expressionNode(statement.where, sql);
      const label = `KillQueryQuery ${where.label.replace(" ", "_")} ${statement.mode === "sync" ? "SYNC" : "ASYNC"}`;
      return node(label, [where]);
    }
    case "watch": {
      const { database, name } = statement.view;
      return node(`WatchQuery ${database?.text ?? ""} ${name.text}`, [nameNode(database), nameNode(name)]);
    }
    case "externalDdl":
      return node("external ddl query");
    default:
      return undefined;
  }
}
