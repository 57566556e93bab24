import type { ScalarFunction } from "../definition.js";
import { FunctionRegistry } from "../registry.js";
import { arithmeticFunctions } from "./arithmetic.js";
import { castFunctions } from "./casts.js";
import { comparisonFunctions } from "./comparison.js";
import { dateArithmeticFunctions } from "./date-arithmetic.js";
import { datePartFunctions } from "./date-parts.js";
import { dateRoundingFunctions } from "./date-rounding.js";
import { logicFunctions } from "./logic.js";
import { membershipFunctions } from "./membership.js";
import { nestedFunctions } from "./nested.js";
import { stringSearchFunctions } from "./string-search.js";
import { stringFunctions } from "./strings.js";

const families = [
  arithmeticFunctions,
  comparisonFunctions,
  logicFunctions,
  membershipFunctions,
  castFunctions,
  stringFunctions,
  stringSearchFunctions,
  datePartFunctions,
  dateRoundingFunctions,
  dateArithmeticFunctions,
  nestedFunctions,
];

export const scalarFunctions = new FunctionRegistry<ScalarFunction>(() => families.flatMap((family) => family()));
