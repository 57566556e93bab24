import { settingChanges } from "../../analyzer/analyze.js";
import { type SettingName, withSettings } from "../../common/settings.js";
import { findDatabase } from "../names.js";
import type { Handler } from "../result.js";

const PARAMETER_PREFIX = "param_";

/** `= DEFAULT` goes back to the value that the session started with. */
export const set: Handler<"set"> = ({ settings }, context) => {
  const { session } = context;
  let changed = session.settings;
  for (const setting of settings) {
    const name = setting.name as SettingName;
    if (name.startsWith(PARAMETER_PREFIX)) {
      session.parameters.set(name.slice(PARAMETER_PREFIX.length), settingChanges([setting], context)[name]);
      continue;
    }
    changed =
      !setting.value && Object.hasOwn(changed, name)
        ? { ...changed, [name]: session.initialSettings[name] }
        : withSettings(changed, settingChanges([setting], context));
  }
  session.changeSettings(changed);
};

export const use: Handler<"use"> = ({ database }, context) => {
  context.session.database = findDatabase(database, context);
};
