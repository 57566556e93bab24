/**
 * The steps that JSON functions are composed of. A node is a string that spans one value of a checked document, and is
 * empty for a value that is not there.
 */
import { changeCase } from "../../../kernels/characters.js";
import { Integer } from "../../../kernels/integer.js";
import {
  documentMember,
  documentValue,
  forEachMember,
  isKind,
  kindOf,
  minified,
  stringContents,
} from "../../../kernels/json.js";
import type { I32 } from "../../../kernels/numbers.js";
import { chooseValue } from "../../../kernels/outcome.js";
import { SqlValue, selectScalar } from "../../../kernels/sql-value.js";
import { Text } from "../../../kernels/text.js";
import { findNeedle } from "../../../kernels/text-search.js";
import { isNumeric } from "../../../types/common-type.js";
import { bare, type DataType, isJson, isPlainString, nullable, typeName, types } from "../../../types/data-type.js";
import { defaultValue } from "../../../types/value.js";
import type { Argument, CallSite, EmitScope, ScalarBinding } from "../../definition.js";
import { isInteger, isText, wrongArgument } from "../arguments.js";
import { mapped } from "../arrays/lambdas.js";
import { nullAlongWith } from "../define.js";
import { asCount } from "../numbers/numeric.js";
import { listOfTexts } from "../strings/splitting.js";
import { asLength, firstBytes } from "../strings/text.js";

const NOT_JSON = "This is not JSON: '{}'";
const BACKSLASH = 0x5c;
const STRINGS = types.Array(types.String);
const onlyIf = (condition: I32, text: Text): Text =>
  firstBytes(text, condition.select(text.length, condition.fn.i32(0)));

const contentsOf = (scope: EmitScope, quoted: Text): Text => stringContents(quoted, scope.allocate);

function countMembers(node: Text): I32 {
  const count = node.address.fn.variable(node.address.fn.i32(0));
  forEachMember(node, () => count.set(count.get().add(1)));
  return count.get();
}

type Part = "key" | "value";

function firstMember(node: Text, part: Part, matches: (key: Text, index: I32) => I32): Text {
  const { fn } = node.address;
  const [found, index] = [fn.variable(fn.i64(0)), fn.variable(fn.i32(0))];
  forEachMember(node, (key, value, stopIf) => {
    const isFound = matches(key, index.get());
    found.set(isFound.select((part === "key" ? key : value).pack(), fn.i64(0)));
    index.set(index.get().add(1));
    stopIf(isFound);
  });
  return Text.unpack(found.get());
}

export class JsonNodes {
  constructor(
    protected readonly site: CallSite,
    private readonly isCaseBlind = false,
  ) {}

  step(
    label: string,
    node: Argument,
    type: DataType,
    emit: (scope: EmitScope, node: Text) => ReturnType<Required<ScalarBinding>["emit"]>,
  ): Argument {
    return this.site.compose.apply(`json.${label}`, [node], {
      type,
      costly: true,
      emit: (scope, [{ text }]) => emit(scope, text),
    });
  }

  /** Text that is not JSON is an error if `isStrict`, and else has no value. */
  root(document: Argument, isStrict = false): Argument {
    if (!isText(document.type)) wrongArgument(this.site, this.site.args.indexOf(document), "JSON or a string");
    return this.site.compose.apply(`json.root.${isStrict}`, [document], {
      type: types.String,
      costly: true,
      canFail: isStrict && !isJson(document.type),
      emit: (scope, [{ text }]) => {
        if (isJson(document.type)) return text;
        const value = documentValue(text);
        if (isStrict) scope.failIf(value.length.isZero(), "INCORRECT_DATA", NOT_JSON, text);
        return value;
      },
    });
  }

  /** The node at the end of a path from the document's root. The first key is sought while the text is checked. */
  descend<Step>(
    document: Argument,
    isStrict: boolean,
    steps: readonly Step[],
    follow: (node: Argument, step: Step) => Argument,
    firstKey: Argument | undefined,
  ): Argument {
    if (!firstKey || !isText(firstKey.type) || !isPlainString(document.type))
      return steps.reduce(follow, this.root(document, isStrict));
    const first = this.site.compose.apply(`json.rootMember.${isStrict}.${this.isCaseBlind}`, [document, firstKey], {
      type: types.String,
      costly: true,
      canFail: isStrict,
      emit: (scope, [{ text }, key]) => {
        const { isValid, member } = documentMember(text, this.keyMatcher(scope, key.text));
        if (isStrict) scope.failIf(isValid.not(), "INCORRECT_DATA", NOT_JSON, text);
        return member;
      },
    });
    return steps.slice(1).reduce(follow, first);
  }

  private keyMatcher(scope: EmitScope, sought: Text): (quoted: Text) => I32 {
    const folded = (key: Text): Text => (this.isCaseBlind ? changeCase(key, "lower", true, scope.allocate) : key);
    const wanted = folded(sought);
    const initial = wanted.address.load("u8");
    return (key) => {
      const own = key.address.load("u8", 1);
      const mayStartAlike = this.isCaseBlind ? 1 : own.eq(initial).or(own.eq(BACKSLASH)).or(wanted.length.isZero());
      return scope.fn.choose(
        key.length.geU(wanted.length.add(2)).and(mayStartAlike),
        () => folded(contentsOf(scope, key)).equals(wanted),
        () => scope.fn.i32(0),
      );
    };
  }

  /** By a key, or by a position from 1 or back from -1. */
  member(node: Argument, which: Argument, part: Part = "value"): Argument {
    const { site, isCaseBlind } = this;
    if (!isText(which.type) && !isInteger(which.type))
      wrongArgument(site, site.args.indexOf(which), "a key or a position");
    const emit = (scope: EmitScope, [{ text }, sought]: readonly SqlValue[]): Text => {
      if (isText(sought.type)) return firstMember(text, part, this.keyMatcher(scope, sought.text));
      const position = asCount(sought);
      const wanted = scope.fn.choose(
        position.lt(0),
        () => countMembers(text).add(position),
        () => position.sub(1),
      );
      return firstMember(text, part, (_, index) => index.eq(wanted));
    };
    return site.compose.apply(`json.member.${part}.${isCaseBlind}`, [node, which], {
      type: types.String,
      costly: true,
      emit,
    });
  }

  /** The node if it is an object (`{`) or an array (`[`), and else none. */
  ofKind(node: Argument, first: string): Argument {
    return this.step(`kind${first}`, node, types.String, (_, text) => onlyIf(isKind(text, first), text));
  }

  /** The nodes inside an object or an array, or an object's keys. */
  members(node: Argument, part: Part = "value"): Argument {
    return this.step(`members.${part}`, node, STRINGS, (scope, text) =>
      listOfTexts(scope, (list) =>
        forEachMember(text, (key, value) => list.push(part === "key" ? contentsOf(scope, key) : value)),
      ),
    );
  }

  exists(node: Argument): Argument {
    return this.site.compose.call("notEmpty", node);
  }

  count(node: Argument): Argument {
    return this.step("count", node, types.UInt64, (_, text) => asLength(countMembers(text)));
  }

  kind(node: Argument): Argument {
    return this.step("first", node, types.UInt8, (_, text) => Integer.of(kindOf(text), { min: 0n, max: 255n }));
  }

  raw(node: Argument): Argument {
    return this.step("raw", node, types.String, (scope, text) => minified(text, scope.allocate));
  }

  /** A string's contents, or the JSON of anything else. With `asNumber`, true and false are 1 and 0. NULL for null. */
  text(node: Argument, asNumber = false): Argument {
    const type = nullable(types.String);
    return this.step(`text.${asNumber}`, node, type, (scope, text) => {
      const isNull = text.length.isZero().or(isKind(text, "n"));
      const valued = (result: Text): SqlValue => new SqlValue(type, result, isNull);
      const other = (): Text => {
        if (!asNumber) return minified(text, scope.allocate);
        const digit = scope.allocate(scope.fn.i32(1));
        digit.store("u8", isKind(text, "t").add(0x30));
        return selectScalar(isKind(text, "t").or(isKind(text, "f")), new Text(digit, scope.fn.i32(1)), text);
      };
      return chooseValue(
        type,
        isKind(text, '"'),
        () => valued(contentsOf(scope, text)),
        () => valued(other()),
      );
    });
  }

  /** The node as a value of a type, or the type's default if it is none. */
  as(node: Argument, type: DataType): Argument {
    const { compose } = this.site;
    const each = (nodes: Argument, element: DataType): Argument =>
      mapped(this.site, [nodes], (item) => this.as(item, element));
    const typed = (value: Argument): Argument =>
      compose.cast(value, { ...type, nullable: type.nullable || node.type.nullable });
    if (type.kind === "Array") return typed(each(this.members(this.ofKind(node, "[")), type.element));
    if (type.kind === "Map") {
      const object = this.ofKind(node, "{");
      return typed(compose.call("mapFromArrays", this.members(object, "key"), each(this.members(object), type.value)));
    }
    if (type.kind === "Tuple")
      return typed(
        compose.call("tuple", ...type.elements.map((field, i) => this.as(this.field(node, type.names?.[i], i), field))),
      );
    const value = this.scalar(node, bare(type));
    if (type.nullable) return typed(value);
    const present = compose.call("coalesce", value, compose.constant(bare(type), defaultValue(bare(type))));
    return typed(nullAlongWith(this.site, node, present));
  }

  private field(node: Argument, name: string | undefined, index: number): Argument {
    const { compose } = this.site;
    const byPosition = (container: Argument): Argument => this.member(container, compose.literal(index + 1));
    if (name === undefined) return byPosition(node);
    return compose.call("concat", this.member(node, compose.literal(name)), byPosition(this.ofKind(node, "[")));
  }

  private scalar(node: Argument, type: DataType): Argument {
    const { compose } = this.site;
    const tryCast = (value: Argument, to: DataType): Argument =>
      compose.call("accurateCastOrNull", value, compose.literal(typeName(to)));
    if (isPlainString(type)) return this.text(node);
    if (isJson(type)) return tryCast(node, type);
    const text = this.text(node, isNumeric(type));
    if (type.kind !== "Int") return tryCast(text, type);
    // Under standard semantics a cast would round a fraction, which is dropped here.
    const whole = this.step("whole", text, types.String, (_, digits) => {
      const point = findNeedle(digits, { bytes: Buffer.from(".") });
      return onlyIf(point.lt(0), digits);
    });
    return compose.call(
      "coalesce",
      tryCast(whole, type),
      tryCast(compose.call("trunc", tryCast(text, types.Float64)), type),
    );
  }
}
