/** Text as it stands in a URL, a host name or a page, and back. */
import { fail } from "../../../common/errors.js";
import type { I32 } from "../../../kernels/numbers.js";
import { ascii } from "../../../kernels/parse-number.js";
import type { Text } from "../../../kernels/text.js";
import { types } from "../../../types/data-type.js";
import type { EmitScope, ScalarFunction } from "../../definition.js";
import { type Sample, scalar } from "../define.js";
import { rewriting } from "../strings/editing.js";
import { byteClass } from "../strings/splitting.js";
import { asLength, checkedSize, writtenText } from "../strings/text.js";

const isUnreserved = byteClass(/[\w.~-]/);
const isHexDigit = byteClass(/[\da-f]/i);
const digitValue = (byte: I32): I32 => byte.and(15).add(byte.shrU(6).mul(9));
const hexDigit = (value: I32): I32 => value.add(ascii("0")).add(value.gtU(9).mul(7));

function emitEncode(scope: EmitScope, text: Text, isForm: boolean): Text {
  const { fn } = scope;
  const room = checkedSize(scope, asLength(text.length).mul(3));
  return writtenText(scope, room, (start) => {
    const to = fn.variable(start);
    fn.forRange(text.address, text.address.add(room.divU(3)), (at) => {
      const byte = at.load("u8");
      const isPlus = isForm ? byte.eq(ascii(" ")) : fn.i32(0);
      const isKept = isUnreserved(at).or(isPlus);
      const escaped = hexDigit(byte.shrU(4))
        .shl(8)
        .or(hexDigit(byte.and(15)).shl(16))
        .or(ascii("%"));
      to.get().store("i32", isKept.select(isPlus.select(fn.i32(ascii("+")), byte), escaped));
      to.set(to.get().add(3).sub(isKept.shl(1)));
    });
    return to.get();
  });
}

function emitDecode(scope: EmitScope, text: Text, isForm: boolean): Text {
  const { fn } = scope;
  return writtenText(scope, text.length, (start) => {
    const [from, to] = [fn.variable(text.address), fn.variable(start)];
    fn.while(
      () => from.get().ltU(text.end),
      () => {
        const at = from.get();
        const byte = at.load("u8");
        to.get().store("u8", isForm ? byte.eq(ascii("+")).select(fn.i32(ascii(" ")), byte) : byte);
        from.set(at.add(1));
        fn.when(byte.eq(ascii("%")), () =>
          fn.when(
            at
              .add(2)
              .ltU(text.end)
              .and(isHexDigit(at.add(1)))
              .and(isHexDigit(at.add(2))),
            () => {
              to.get().store(
                "u8",
                digitValue(at.load("u8", 1))
                  .shl(4)
                  .or(digitValue(at.load("u8", 2))),
              );
              from.set(at.add(3));
            },
          ),
        );
        to.set(to.get().add(1));
      },
    );
    return to.get();
  });
}

const percentCoding = (names: string, summary: string, sample: Sample, emit: typeof emitEncode): ScalarFunction =>
  scalar(names, summary, sample, {
    takes: ["string"],
    gives: types.String,
    costly: true,
    emit: (scope, [{ text }]) => emit(scope, text, names.includes("Form")),
  });

const ENTITIES: Readonly<Record<string, string>> = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };

const encodeXml = (text: string): string =>
  text.replace(/[<>&"']/g, (character) => `&${Object.keys(ENTITIES).find((name) => ENTITIES[name] === character)};`);

const decodeXml = (text: string): string =>
  text.replace(/&(?:(lt|gt|amp|quot|apos)|#(\d+|x[\da-fA-F]+));/g, (whole, name: string, digits: string) => {
    const code = Number(`0${digits}`);
    return name ? ENTITIES[name] : code <= 0x10ffff ? String.fromCodePoint(code).toWellFormed() : whole;
  });

const MARKUP =
  /<!--[\s\S]*?(?:-->|$)|<!\[CDATA\[([\s\S]*?)(?:\]\]>|$)|<(script|style)(?=[\s>])[\s\S]*?(?:<\/\s*\2\s*>|$)|<[^>]*>?/g;

const textOfHtml = (html: string): string =>
  html
    .replace(MARKUP, (whole, data: string | undefined) => data ?? (whole.startsWith("<!--") ? "" : " "))
    .replace(/[ \t-\r]+/g, " ")
    .replace(/^ | $/g, "");

const hostNames = () => process.getBuiltinModule("node:url");

export const escapingFunctions = (): ScalarFunction[] => [
  percentCoding(
    "encodeURLComponent url_encode",
    "Escapes all but letters, digits and `-._~` with `%`.",
    ["'a é'", "a%20%C3%A9"],
    emitEncode,
  ),
  percentCoding(
    "decodeURLComponent url_decode",
    "Turns escapes with `%` into their bytes.",
    ["'a%20%c3%A9+'", "a é+"],
    emitDecode,
  ),
  percentCoding(
    "encodeURLFormComponent",
    "As `encodeURLComponent`, with `+` for a space.",
    ["'a b+'", "a+b%2B"],
    emitEncode,
  ),
  percentCoding(
    "decodeURLFormComponent",
    "As `decodeURLComponent`, with a space for `+`.",
    ["'a+b%2B'", "a b+"],
    emitDecode,
  ),
  rewriting(
    "encodeXMLComponent",
    "Escapes the five characters that XML has entities for.",
    ["'a<b&c'", "a&lt;b&amp;c"],
    encodeXml,
  ),
  rewriting(
    "decodeXMLComponent",
    "Turns XML's entities and character numbers into text.",
    ["'&lt;&#233;&#x41;'", "<éA"],
    decodeXml,
  ),
  rewriting(
    "extractTextFromHTML",
    "A page's text, without tags, comments, scripts and styles.",
    ["'<p>a<br>b</p>'", "a b"],
    textOfHtml,
  ),
  rewriting(
    "idnaEncode",
    "A host name in ASCII.",
    ["'bücher.de'", "xn--bcher-kva.de"],
    (host) =>
      host && (hostNames().domainToASCII(host) || fail("BAD_ARGUMENTS", `'${host.slice(0, 100)}' is no host name`)),
  ),
  rewriting("tryIdnaEncode", "As `idnaEncode`, but other text gives an empty string.", ["'a b'", ""], (host) =>
    hostNames().domainToASCII(host),
  ),
  rewriting(
    "idnaDecode",
    "A host name in Unicode.",
    ["'xn--bcher-kva.de'", "bücher.de"],
    (host) => hostNames().domainToUnicode(host) || host,
  ),
];
