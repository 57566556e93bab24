import type { ScalarFunction } from "../definition.js";
import { FunctionRegistry } from "../registry.js";
import { arithmeticFunctions } from "./arithmetic.js";
import { bitFunctions } from "./bits.js";
import { castFunctions } from "./casts.js";
import { comparisonFunctions } from "./comparison.js";
import { contextFunctions } from "./context.js";
import { dateArithmeticFunctions } from "./date-arithmetic.js";
import { datePartFunctions } from "./date-parts.js";
import { dateRoundingFunctions } from "./date-rounding.js";
import { logicFunctions } from "./logic.js";
import { mathFunctions } from "./math.js";
import { membershipFunctions } from "./membership.js";
import { nestedFunctions } from "./nested.js";
import { regexpFunctions } from "./regexps.js";
import { roundingFunctions } from "./rounding.js";
import { stringSearchFunctions } from "./string-search.js";
import { stringFunctions } from "./strings.js";

/** The most used come first, since a search makes each family that it passes. */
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
  regexpFunctions,
  mathFunctions,
  roundingFunctions,
  bitFunctions,
  contextFunctions,
  nestedFunctions,
];

export const scalarFunctions = new FunctionRegistry<ScalarFunction>(...families);
