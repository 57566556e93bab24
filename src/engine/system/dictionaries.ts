import { withoutSecrets } from "../../access/secrets.js";
import { bytesHeld } from "../../columns/allocator.js";
import { present } from "../../common/errors.js";
import { typeName, types } from "../../types/data-type.js";
import { dictionaryOptionsOf } from "../dictionaries/engine.js";
import { allDictionaries } from "../dictionaries/use.js";
import { defineSystemTable } from "./define.js";

const STRINGS = types.Array(types.String);

export const dictionariesTable = defineSystemTable(
  "dictionaries",
  {
    database: types.String,
    name: types.String,
    status: types.String,
    type: types.String,
    "key.names": STRINGS,
    "key.types": STRINGS,
    "attribute.names": STRINGS,
    "attribute.types": STRINGS,
    bytes_allocated: types.UInt64,
    element_count: types.UInt64,
    source: types.String,
    lifetime_min: types.UInt64,
    lifetime_max: types.UInt64,
    last_successful_update_time: types.DateTime(),
    loading_duration: types.Float64,
    last_exception: types.String,
    comment: types.String,
  },
  (context) =>
    allDictionaries(context)
      .filter(({ definition }) => context.access.canSee([definition.database, definition.name]))
      .map((table) => {
        const { database, name, columns, comment = "" } = table.definition;
        const options = present(dictionaryOptionsOf(table.definition), "dictionary");
        const { version, failure, loading } = context.session.instance.startedDictionaries?.entryOf(table) ?? {};
        const keys = options.keys.map((key) => columns[key]);
        const attributes = columns.filter((column) => !keys.includes(column));
        return {
          database,
          name,
          status: version ? "LOADED" : loading ? "LOADING" : failure ? "FAILED" : "NOT_LOADED",
          type: options.layout.replace(/(?:^|_)(.)/g, (_, letter: string) => letter.toUpperCase()),
          "key.names": keys.map((key) => key.name),
          "key.types": keys.map(({ type }) => typeName(type)),
          "attribute.names": attributes.map((attribute) => attribute.name),
          "attribute.types": attributes.map(({ type }) => typeName(type)),
          bytes_allocated: version ? bytesHeld(version.owner) : 0,
          element_count: version?.rows.rows ?? 0,
          source: withoutSecrets(options.source),
          lifetime_min: options.lifetime.min,
          lifetime_max: options.lifetime.max,
          last_successful_update_time: new Date(Math.floor((version?.loadedAt ?? 0) / 1000) * 1000),
          loading_duration: (version?.loadingMs ?? 0) / 1000,
          last_exception: failure?.message ?? "",
          comment,
        };
      }),
);
