import { analyzeQuery } from "../../analyzer/analyze.js";
import type { ColumnDefinition } from "../../catalog/definitions.js";
import type * as ast from "../../sql/ast.js";
import { selectAllFrom } from "../../sql/build.js";
import { prettyTypeName, typeName } from "../../types/data-type.js";
import type { StatementContext } from "../context.js";
import { lookUpStored } from "../names.js";
import { type Handler, resultOf, textColumns } from "../result.js";

const COLUMNS = textColumns(
  "name",
  "type",
  "default_type",
  "default_expression",
  "comment",
  "codec_expression",
  "ttl_expression",
);

/** The columns of anything that can stand in FROM. */
async function columnsOfItem(
  item: ast.TableItem,
  context: StatementContext,
): Promise<readonly Omit<ColumnDefinition, "id">[]> {
  const stored = item.kind === "table" && lookUpStored(item.table, context);
  if (stored) {
    const { database, name, columns, temporary } = stored.definition;
    return temporary ? columns : context.access.shownColumns([database, name], columns);
  }
  const { root } = await analyzeQuery(selectAllFrom(item), context);
  return root.columns.map(({ name, type }) => ({ name, type }));
}

export const describe: Handler<"describe"> = async ({ subject }, context) => {
  const rows = (await columnsOfItem(subject, context)).map(
    ({ name, type, default: initial, comment = "", codec = "", ttl }) => {
      return [
        name,
        context.settings.semantics === "clickhouse" ? prettyTypeName(type) : typeName(type),
        initial?.mode.toUpperCase() ?? "",
        initial?.sql ?? "",
        comment,
        codec,
        ttl?.sql ?? "",
      ];
    },
  );
  return resultOf(COLUMNS, rows, context);
};
