/** What can be granted, under ClickHouse's names. A group stands for all the privileges below it. */

export const LEVELS = ["GLOBAL", "DATABASE", "TABLE", "COLUMN"] as const;

/** The narrowest thing that a privilege can be granted on. */
export type Level = (typeof LEVELS)[number];

type Tree = { readonly [name: string]: Level | Tree };

const tree = {
  ALL: {
    SHOW: { "SHOW DATABASES": "DATABASE", "SHOW TABLES": "TABLE", "SHOW COLUMNS": "COLUMN" },
    SELECT: "COLUMN",
    INSERT: "COLUMN",
    ALTER: {
      "ALTER TABLE": {
        "ALTER UPDATE": "COLUMN",
        "ALTER DELETE": "TABLE",
        "ALTER COLUMN": {
          "ALTER ADD COLUMN": "TABLE",
          "ALTER DROP COLUMN": "TABLE",
          "ALTER MODIFY COLUMN": "TABLE",
          "ALTER COMMENT COLUMN": "TABLE",
          "ALTER CLEAR COLUMN": "TABLE",
          "ALTER RENAME COLUMN": "TABLE",
        },
        "ALTER INDEX": { "ALTER ORDER BY": "TABLE", "ALTER ADD INDEX": "TABLE", "ALTER DROP INDEX": "TABLE" },
        "ALTER CONSTRAINT": "TABLE",
        "ALTER TTL": "TABLE",
        "ALTER SETTINGS": "TABLE",
      },
      "ALTER VIEW": "TABLE",
    },
    CREATE: {
      "CREATE DATABASE": "DATABASE",
      "CREATE TABLE": "TABLE",
      "CREATE VIEW": "TABLE",
      "CREATE DICTIONARY": "TABLE",
      "CREATE TEMPORARY TABLE": "GLOBAL",
      "CREATE FUNCTION": "GLOBAL",
    },
    DROP: {
      "DROP DATABASE": "DATABASE",
      "DROP TABLE": "TABLE",
      "DROP VIEW": "TABLE",
      "DROP DICTIONARY": "TABLE",
      "DROP FUNCTION": "GLOBAL",
    },
    TRUNCATE: "TABLE",
    OPTIMIZE: "TABLE",
    CHECK: "TABLE",
    BACKUP: "TABLE",
    "SHOW QUERIES": "GLOBAL",
    "KILL QUERY": "GLOBAL",
    "ACCESS MANAGEMENT": {
      "CREATE USER": "GLOBAL",
      "ALTER USER": "GLOBAL",
      "DROP USER": "GLOBAL",
      "CREATE ROLE": "GLOBAL",
      "ALTER ROLE": "GLOBAL",
      "DROP ROLE": "GLOBAL",
      "ROLE ADMIN": "GLOBAL",
      "CREATE ROW POLICY": "TABLE",
      "ALTER ROW POLICY": "TABLE",
      "DROP ROW POLICY": "TABLE",
      "CREATE QUOTA": "GLOBAL",
      "ALTER QUOTA": "GLOBAL",
      "DROP QUOTA": "GLOBAL",
      "CREATE SETTINGS PROFILE": "GLOBAL",
      "ALTER SETTINGS PROFILE": "GLOBAL",
      "DROP SETTINGS PROFILE": "GLOBAL",
      "SHOW ACCESS": {
        "SHOW USERS": "GLOBAL",
        "SHOW ROLES": "GLOBAL",
        "SHOW ROW POLICIES": "GLOBAL",
        "SHOW QUOTAS": "GLOBAL",
        "SHOW SETTINGS PROFILES": "GLOBAL",
      },
    },
    SYSTEM: {
      "SYSTEM MERGES": "TABLE",
      "SYSTEM DROP CACHE": "GLOBAL",
      "SYSTEM RELOAD DICTIONARY": "GLOBAL",
      "SYSTEM FLUSH LOGS": "GLOBAL",
    },
    dictGet: "TABLE",
    SOURCES: { FILE: "GLOBAL", URL: "GLOBAL", REMOTE: "GLOBAL", MYSQL: "GLOBAL", POSTGRES: "GLOBAL", S3: "GLOBAL" },
    CLUSTER: "GLOBAL",
  },
} as const satisfies Tree;

type NamesIn<T> = T extends string ? never : { [Name in keyof T]: Name | NamesIn<T[Name]> }[keyof T];

export type Privilege = NamesIn<typeof tree>;

const ALIASES: Partial<Record<Privilege, readonly string[]>> = {
  ALL: ["ALL PRIVILEGES"],
  "ALTER UPDATE": ["UPDATE"],
  "ALTER DELETE": ["DELETE"],
  "ALTER CONSTRAINT": ["CONSTRAINT"],
  "ALTER INDEX": ["INDEX"],
  "ALTER ORDER BY": ["ALTER MODIFY ORDER BY"],
  "CREATE ROW POLICY": ["CREATE POLICY"],
  "ALTER ROW POLICY": ["ALTER POLICY"],
  "DROP ROW POLICY": ["DROP POLICY"],
  "SHOW ROW POLICIES": ["SHOW POLICIES"],
  "CREATE SETTINGS PROFILE": ["CREATE PROFILE"],
  "ALTER SETTINGS PROFILE": ["ALTER PROFILE"],
  "DROP SETTINGS PROFILE": ["DROP PROFILE"],
  "SHOW SETTINGS PROFILES": ["SHOW PROFILES"],
};

export type PrivilegeDefinition = Readonly<{
  name: Privilege;
  aliases: readonly string[];
  /** Undefined for a group. */
  level: Level | undefined;
  parent: Privilege | undefined;
  members: readonly Privilege[];
  /** Those at or below it that are not groups. */
  leaves: readonly Privilege[];
}>;

function define(name: Privilege, content: Level | Tree, parent?: Privilege): PrivilegeDefinition[] {
  const head = { name, aliases: ALIASES[name] ?? [], parent };
  if (typeof content === "string") return [{ ...head, level: content, members: [], leaves: [name] }];
  const members = Object.keys(content) as Privilege[];
  const below = members.flatMap((member) => define(member, content[member], name));
  const leaves = below.filter(({ level }) => level).map((leaf) => leaf.name);
  return [{ ...head, level: undefined, members, leaves }, ...below];
}

/** Each group comes before its members. */
export const privileges = Object.fromEntries(
  define("ALL", tree.ALL).map((definition) => [definition.name, definition]),
) as Readonly<Record<Privilege, PrivilegeDefinition>>;

export function privilegeNamed(words: string): Privilege | undefined {
  const wanted = words.toUpperCase();
  return Object.values(privileges).find(
    ({ name, aliases }) => name.toUpperCase() === wanted || aliases.includes(wanted),
  )?.name;
}

/** The parts of a privilege that can be granted on a scope of this many names. */
export function leavesAt(privilege: Privilege, depth: number): Privilege[] {
  return privileges[privilege].leaves.filter((leaf) => LEVELS.indexOf(privileges[leaf].level ?? "GLOBAL") >= depth);
}
