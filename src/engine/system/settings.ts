import { type SettingName, settingDefinitions } from "../../common/settings.js";
import { types } from "../../types/data-type.js";
import { defineSystemTable } from "./define.js";

const spell = (value: unknown): string => String(typeof value === "boolean" ? Number(value) : (value ?? ""));

export const settingsTable = defineSystemTable(
  "settings",
  { name: types.String, value: types.String, changed: types.UInt8, description: types.String, default: types.String },
  ({ settings }) =>
    Object.entries(settingDefinitions).map(([name, { initial, summary }]) => {
      const value = settings[name as SettingName];
      return {
        name,
        value: spell(value),
        changed: Number(value !== initial),
        description: summary,
        default: spell(initial),
      };
    }),
);
