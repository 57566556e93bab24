import { fail } from "../common/errors.js";
import { defaultSettings, type SettingName } from "../common/settings.js";
import type * as ast from "../sql/ast.js";
import { formatValue } from "../types/format-value.js";
import { resolveConstant } from "./expressions.js";
import { placeIn, type Scope } from "./scope.js";

function settingText({ name, value }: ast.Setting, scope: Scope): string {
  if (!value) return String(defaultSettings[name as SettingName] ?? "");
  if (value.kind === "number") return value.text;
  const known = resolveConstant(value, placeIn(scope, "a setting"));
  if (name.startsWith("param_")) return known.value === null ? "\\N" : formatValue(known.value, known.type);
  if (typeof known.value === "object" || known.type.kind === "Decimal") {
    fail("BAD_ARGUMENTS", `Setting ${name} takes a number or a string`, { span: value.span });
  }
  return String(known.value);
}

/** The values of SET or SETTINGS as text, for `withSettings`. */
export function resolveSettings(settings: readonly ast.Setting[], scope: Scope): Record<string, string> {
  return Object.fromEntries(settings.map((setting) => [setting.name, settingText(setting, scope)]));
}
