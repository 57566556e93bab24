import type { ScalarFunction } from "../definition.js";
import { FunctionRegistry } from "../registry.js";

export const scalarFunctions = new FunctionRegistry<ScalarFunction>(() => []);
