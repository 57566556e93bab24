/** Casts between arrays, tuples and maps, composed of the casts of their parts. */
import { fail } from "../../common/errors.js";
import { bare, type DataType, isNested, sameBareType, type TupleType, typeName } from "../../types/data-type.js";
import { defaultValue } from "../../types/value.js";
import type { Argument, CallSite, ScalarBinding } from "../definition.js";
import { elementOf } from "./arguments.js";
import { mapped } from "./arrays/lambdas.js";
import { bindConversion, type Conversion, nullFailure } from "./conversion.js";
import { nullAlongWith, OWN_NULLS, sameAs } from "./define.js";

function cannotConvert({ from, to }: Conversion): never {
  fail("CANNOT_CONVERT_TYPE", `Cannot convert ${typeName(from)} to ${typeName(to)}`);
}

/** A value whose parts have the right types already. */
function finished({ compose }: CallSite, value: Argument, conversion: Conversion): Argument {
  const { to, onFailure } = conversion;
  const rejectsNull = value.type.nullable && !to.nullable;
  const hasDefault = rejectsNull && onFailure === "default";
  const binding: ScalarBinding = {
    type: to,
    canFail: rejectsNull,
    emit: (scope, [given]) => {
      if (rejectsNull) scope.failIf(given.isNull, ...nullFailure(conversion));
      return given.as(to, to.nullable ? given.isNull : scope.fn.i32(0));
    },
  };
  return compose.apply("CAST.whole", [hasDefault ? compose.call("assumeNotNull", value) : value], binding, OWN_NULLS);
}

function convertedPart(site: CallSite, value: Argument, to: DataType, whole: Conversion): Argument {
  const binding = bindCast({ ...site, args: [value] }, { ...whole, from: value.type, to });
  return (
    binding.equivalent ?? site.compose.apply(`CAST.${whole.onFailure}.${whole.accurate}`, [value], binding, OWN_NULLS)
  );
}

/** Fields are matched by name if both tuples have names and share any, and else by position. */
function convertedFields(site: CallSite, tuple: Argument, to: TupleType, conversion: Conversion): Argument {
  const { compose } = site;
  const present = tuple.type.nullable
    ? compose.apply(
        "CAST.present",
        [tuple],
        { type: bare(tuple.type), emit: ({ fn }, [x]) => x.as(x.type, fn.i32(0)) },
        OWN_NULLS,
      )
    : tuple;
  const [fields, { names = [] }] = [compose.fields(present), tuple.type as TupleType];
  const byName = to.names?.some((name) => names.includes(name)) ? to.names : undefined;
  if (!byName && fields.length !== to.elements.length)
    fail("TYPE_MISMATCH", `${typeName(tuple.type)} and ${typeName(to)} differ in size`);
  const parts = to.elements.map((type, i) => {
    const field = fields[byName ? names.indexOf(byName[i]) : i];
    return field ? convertedPart(site, field, type, conversion) : compose.constant(type, defaultValue(type));
  });
  return nullAlongWith(site, tuple, compose.call("tuple", ...parts));
}

function convertedParts(site: CallSite, value: Argument, conversion: Conversion): Argument {
  const { compose } = site;
  const [from, { to }] = [value.type, conversion];
  if (sameBareType(from, to)) return value;
  if (to.kind === "Tuple")
    return from.kind === "Tuple" ? convertedFields(site, value, to, conversion) : cannotConvert(conversion);
  const isKeysAndValues = from.kind === "Tuple" && from.elements.map(({ kind }) => kind).join() === "Array,Array";
  if (from.kind === "Tuple" && !(isKeysAndValues && to.kind === "Map")) cannotConvert(conversion);
  const pairs = (): Argument =>
    from.kind === "Map" ? compose.call("map_entries", value) : compose.call("arrayZip", ...compose.fields(value));
  return mapped(site, [from.kind === "Array" ? value : pairs()], (element) =>
    convertedPart(site, element, elementOf({ type: to }), conversion),
  );
}

/** Converts the first argument, whatever the two types are. */
export function bindCast(site: CallSite, conversion: Conversion): ScalarBinding {
  if (!isNested(conversion.from) || !isNested(conversion.to)) return bindConversion(conversion);
  return sameAs(finished(site, convertedParts(site, site.args[0], conversion), conversion));
}
