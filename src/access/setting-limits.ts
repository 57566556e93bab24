import { fail } from "../common/errors.js";
import { defaultSettings, type SettingName, type Settings, withSettings } from "../common/settings.js";
import type { Directory, ProfileElement } from "./entities.js";

type Constraint = Readonly<{ min?: number; max?: number; constant?: boolean }>;

export const settingValue = (name: string, text: string): Settings[SettingName] =>
  withSettings(defaultSettings, { [name]: text })[name as SettingName];

/** A limit of 0 is no limit, and so is above every other. */
const magnitude = (name: string, value: unknown): number =>
  value === 0 && name.startsWith("max_") ? Infinity : Number(value);

/** The settings that a user starts with, and how far they may be changed. */
export class SettingLimits {
  private readonly values: Record<string, string> = {};
  private readonly constraints = new Map<SettingName, Constraint>();

  /** Later elements override earlier ones. */
  constructor(elements: readonly ProfileElement[], directory: Directory) {
    this.add(elements, directory, new Set());
  }

  private add(elements: readonly ProfileElement[], directory: Directory, inherited: Set<string>): void {
    for (const element of elements) {
      if ("profile" in element) {
        if (inherited.has(element.profile)) continue;
        const { settings = [] } = directory.find("profile", element.profile) ?? {};
        this.add(settings, directory, inherited.add(element.profile));
        continue;
      }
      const name = element.setting as SettingName;
      if (element.value !== undefined) this.values[name] = element.value;
      const earlier = this.constraints.get(name);
      const bound = (text: string | undefined): number | undefined =>
        text === undefined ? undefined : Number(settingValue(name, text));
      this.constraints.set(name, {
        min: bound(element.min) ?? earlier?.min,
        max: bound(element.max) ?? earlier?.max,
        constant: element.constant ?? earlier?.constant,
      });
    }
  }

  /** `base` with the profiles' values, and then with any that is out of bounds moved to the nearest bound. */
  initial(base: Settings): Settings {
    if (this.constraints.size === 0) return base;
    const settings = withSettings(base, this.values);
    const bounded = [...this.constraints].flatMap(([name, { min, max }]) => {
      const value = magnitude(name, settings[name]);
      return max !== undefined && value > max ? [[name, max]] : min !== undefined && value < min ? [[name, min]] : [];
    });
    return withSettings(settings, Object.fromEntries(bounded));
  }

  checkChange(before: Settings, after: Settings): void {
    for (const [name, { min, max, constant }] of this.constraints) {
      if (before[name] === after[name]) continue;
      const refuse = (why: string): never => fail("SETTING_CONSTRAINT_VIOLATION", `Setting ${name} ${why}`);
      const value = magnitude(name, after[name]);
      if (constant) refuse("cannot be changed");
      if (min !== undefined && value < min) refuse(`cannot be less than ${min}`);
      if (max !== undefined && value > max) refuse(`cannot be ${value === Infinity ? "0 or " : ""}more than ${max}`);
    }
  }
}

export function checkReadOnlyChange(before: Settings, after: Settings): void {
  // Going from 2 to 1 only gives up more.
  const frozen = before.readonly === 1 ? (Object.keys(before) as SettingName[]) : (["readonly"] as const);
  const isHarmless = (name: SettingName): boolean =>
    name === "profile_expressions" || (name === "readonly" && after[name] === 1);
  const changed = frozen.find((name) => before[name] !== after[name] && !isHarmless(name));
  if (changed) fail("READONLY", `Setting ${changed} cannot be changed in read-only mode`);
}
