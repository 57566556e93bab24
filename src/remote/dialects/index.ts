import type { Dialect } from "../dialect.js";
import type { ServerKind } from "../server.js";
import { clickhouse } from "./clickhouse.js";
import { glasshouse } from "./glasshouse.js";
import { mysql } from "./mysql.js";
import { postgres } from "./postgres.js";

export const dialects: Readonly<Record<ServerKind, Dialect>> = {
  PostgreSQL: postgres,
  MySQL: mysql,
  ClickHouse: clickhouse,
  Glasshouse: glasshouse,
};
