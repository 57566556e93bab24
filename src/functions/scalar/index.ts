import type { ScalarFunction } from "../definition.js";
import { category, FunctionRegistry } from "../registry.js";
import { aggregateStateFunctions } from "./aggregate-states.js";
import { arrangingFunctions } from "./arrays/arranging.js";
import { higherOrderFunctions } from "./arrays/higher-order.js";
import { arrayMakingFunctions } from "./arrays/making.js";
import { arraySearchFunctions } from "./arrays/search.js";
import { arraySetFunctions } from "./arrays/sets.js";
import { arraySumFunctions } from "./arrays/sums.js";
import { cryptographyFunctions } from "./bytes/cryptography.js";
import { encodingFunctions } from "./bytes/encodings.js";
import { hashingFunctions } from "./bytes/hashing.js";
import { rawFunctions } from "./bytes/raw.js";
import { castFunctions } from "./casts.js";
import { comparisonFunctions } from "./comparison.js";
import { contextFunctions } from "./context.js";
import { ofText } from "./define.js";
import { dictionaryFunctions } from "./dictionaries.js";
import { h3Functions } from "./geometry/h3.js";
import { wellKnownFunctions } from "./geometry/well-known.js";
import { jsonExtractionFunctions } from "./json/extraction.js";
import { jsonPathFunctions } from "./json/paths.js";
import { logicFunctions } from "./logic.js";
import { lookupFunctions } from "./lookups.js";
import { mapFunctions } from "./maps.js";
import { membershipFunctions } from "./membership.js";
import { escapingFunctions } from "./network/escaping.js";
import { identifierFunctions } from "./network/identifiers.js";
import { urlFunctions } from "./network/urls.js";
import { arithmeticFunctions } from "./numbers/arithmetic.js";
import { bitPatternFunctions } from "./numbers/bit-patterns.js";
import { bitFunctions } from "./numbers/bits.js";
import { financeFunctions } from "./numbers/finance.js";
import { geographyFunctions } from "./numbers/geography.js";
import { mathFunctions } from "./numbers/math.js";
import { randomFunctions } from "./numbers/random.js";
import { roundingFunctions } from "./numbers/rounding.js";
import { specialFunctions } from "./numbers/special.js";
import { stepFunctions } from "./numbers/steps.js";
import { vectorFunctions } from "./numbers/vectors.js";
import { sqlTextFunctions } from "./sql-text.js";
import { stringFunctions } from "./strings/basics.js";
import { editingFunctions } from "./strings/editing.js";
import { formattingFunctions } from "./strings/formatting.js";
import { stringSearchFunctions } from "./strings/matching.js";
import { regexpFunctions } from "./strings/regexps.js";
import { searchingFunctions } from "./strings/searching.js";
import { similarityFunctions } from "./strings/similarity.js";
import { splittingFunctions } from "./strings/splitting.js";
import { dateArithmeticFunctions } from "./time/arithmetic.js";
import { bestEffortFunctions } from "./time/best-effort.js";
import { clockFunctions } from "./time/clock.js";
import { dateMakingFunctions } from "./time/making.js";
import { dateParsingFunctions } from "./time/parsing.js";
import { datePartFunctions } from "./time/parts.js";
import { datePrintingFunctions } from "./time/printing.js";
import { dateRoundingFunctions } from "./time/rounding.js";
import { tupleFunctions } from "./tuples.js";

/** The most used come first, since a search makes each family that it passes. */
export const scalarFunctions = new FunctionRegistry<ScalarFunction>(
  ...category("Arithmetic", arithmeticFunctions),
  ...category("Comparison and logic", comparisonFunctions, logicFunctions, membershipFunctions),
  ...category("Conversion", castFunctions),
  ...category("Strings", ofText(stringFunctions), ofText(stringSearchFunctions)),
  ...category("Dates and times", datePartFunctions, dateRoundingFunctions, dateArithmeticFunctions, clockFunctions),
  ...category("Regular expressions", ofText(regexpFunctions)),
  ...category("Mathematics", mathFunctions, roundingFunctions),
  ...category("Bits", bitFunctions),
  ...category("The query and its values", contextFunctions),
  ...category("Tuples", tupleFunctions),
  ...category("Arrays", arrayMakingFunctions, arraySearchFunctions),
  ...category("Arrays", higherOrderFunctions, arrangingFunctions, arraySetFunctions, arraySumFunctions),
  ...category("Maps", mapFunctions),
  ...category("Strings", ofText(splittingFunctions), ofText(searchingFunctions), editingFunctions, formattingFunctions),
  ...category("Dates and times", datePrintingFunctions, bestEffortFunctions, dateParsingFunctions, dateMakingFunctions),
  ...category("JSON", jsonExtractionFunctions, jsonPathFunctions),
  ...category("Dictionaries", dictionaryFunctions),
  ...category("Encodings", encodingFunctions, rawFunctions),
  ...category("Hashes and ciphers", hashingFunctions, cryptographyFunctions),
  ...category("URLs", urlFunctions, escapingFunctions),
  ...category("Addresses and identifiers", identifierFunctions),
  ...category("The query and its values", lookupFunctions, sqlTextFunctions),
  ...category("Mathematics", stepFunctions, specialFunctions),
  ...category("Bits", bitPatternFunctions),
  ...category("Distances", similarityFunctions, vectorFunctions, geographyFunctions),
  ...category("Random values", randomFunctions),
  ...category("Aggregate states", aggregateStateFunctions),
  ...category("Mathematics", financeFunctions),
  ...category("Geometry", wellKnownFunctions, h3Functions),
);
