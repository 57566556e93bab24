import { ARENA_PAGES } from "../columns/arena.js";
import { fail } from "../common/errors.js";
import { opcodes, type ValueType, valueTypes } from "./opcodes.js";

/** A growing run of bytes in WebAssembly's binary encodings. */
export class Code {
  readonly bytes: number[] = [];

  unsigned(value: number): this {
    let rest = value >>> 0;
    for (; rest >= 0x80; rest >>>= 7) this.bytes.push((rest & 0x7f) | 0x80);
    this.bytes.push(rest);
    return this;
  }

  signed(value: bigint): this {
    let rest = value;
    for (; rest < -64n || rest >= 64n; rest >>= 7n) this.bytes.push(Number(rest & 0x7fn) | 0x80);
    this.bytes.push(Number(rest & 0x7fn));
    return this;
  }

  raw(bytes: ArrayLike<number>): this {
    for (let i = 0; i < bytes.length; i++) this.bytes.push(bytes[i]);
    return this;
  }

  instruction(name: string): this {
    const code = opcodes.get(name) ?? fail("LOGICAL_ERROR", `WebAssembly has no instruction ${name}`);
    this.bytes.push(code > 0xff ? code >>> 16 : code);
    return code > 0xff ? this.unsigned(code & 0xffff) : this;
  }

  sized(content: Code): this {
    return this.unsigned(content.bytes.length).raw(content.bytes);
  }

  name(ascii: string): this {
    return this.unsigned(ascii.length).raw(Buffer.from(ascii));
  }

  list<T>(items: readonly T[], write: (item: T, index: number) => unknown): this {
    this.unsigned(items.length);
    items.forEach(write);
    return this;
  }
}

export type Signature = Readonly<{ parameters: readonly ValueType[]; results: readonly ValueType[] }>;
export type FunctionCode = Signature & Readonly<{ locals: readonly ValueType[]; body: Code }>;

/** Function 0 of every module is a call out to TypeScript, with a handler's number and three values. */
const HOST_SIGNATURE: Signature = { parameters: ["i32", "i32", "i32", "i32"], results: ["i32"] };
export const HOST_FUNCTION = 0;

const MAGIC_AND_VERSION = [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
const SECTIONS = { custom: 0, type: 1, import: 2, function: 3, export: 7, code: 10 } as const;
const [FUNCTION_KIND, TABLE_KIND, MEMORY_KIND] = [0, 1, 2];
const [FUNCTION_TYPE, FUNCTION_REFERENCE, SHARED_WITH_MAXIMUM, FUNCTION_NAMES] = [0x60, 0x70, 3, 1];

/**
 * How a module reaches the host. V8 optimizes a wrapper for every module that imports a function, which takes longer
 * than all else in compiling a kernel. So a kernel imports a table that holds the function, or nothing.
 */
export type HostLink = "function" | "table" | "none";

/** The body of a function that passes its parameters on to the host call. */
export function callingHost(link: HostLink): FunctionCode {
  const body = new Code();
  for (const local of HOST_SIGNATURE.parameters.keys()) body.instruction("local.get").unsigned(local);
  if (link === "function") body.instruction("control.call").unsigned(HOST_FUNCTION);
  else if (link === "none") body.instruction("control.unreachable");
  else body.instruction("const.i32").signed(0n).instruction("control.call_indirect").raw([HOST_FUNCTION, 0]);
  return { ...HOST_SIGNATURE, locals: [], body };
}

function encodeBody({ locals, body }: FunctionCode): Code {
  const code = new Code();
  code.list(locals, (type) => code.raw([1, valueTypes[type]]));
  return code.raw(body.bytes).instruction("control.end");
}

/** A module that imports the arena, and exports its first function as `run`. */
export function encodeModule(
  label: string,
  functions: readonly FunctionCode[],
  link: HostLink,
): Uint8Array<ArrayBuffer> {
  const defined = link === "function" ? functions : [callingHost(link), ...functions];
  const firstDefined = Number(link === "function");
  const module = new Code().raw(MAGIC_AND_VERSION);
  const section = (kind: keyof typeof SECTIONS, write: (content: Code) => void): void => {
    const content = new Code();
    write(content);
    module.unsigned(SECTIONS[kind]).sized(content);
  };
  section("type", (out) => {
    const typeList = (list: readonly ValueType[]): Code => out.list(list, (type) => out.raw([valueTypes[type]]));
    out.list([HOST_SIGNATURE, ...functions], ({ parameters, results }) => {
      out.raw([FUNCTION_TYPE]);
      typeList(parameters);
      typeList(results);
    });
  });
  section("import", (out) => {
    out.unsigned(link === "none" ? 1 : 2);
    if (link === "function") out.name("env").name("host").raw([FUNCTION_KIND, HOST_FUNCTION]);
    if (link === "table") out.name("env").name("host").raw([TABLE_KIND, FUNCTION_REFERENCE, 0, 1]);
    out.name("env").name("memory").raw([MEMORY_KIND, SHARED_WITH_MAXIMUM]).unsigned(ARENA_PAGES).unsigned(ARENA_PAGES);
  });
  section("function", (out) => out.list(defined, (_, i) => out.unsigned(firstDefined + i)));
  section("export", (out) => out.unsigned(1).name("run").raw([FUNCTION_KIND, 1]));
  section("code", (out) => out.list(defined, (code) => out.sized(encodeBody(code))));
  // Profilers show this name in place of a function number.
  section("custom", (out) =>
    out
      .name("name")
      .raw([FUNCTION_NAMES])
      .sized(new Code().raw([1, 1]).name(label)),
  );
  return Uint8Array.from(module.bytes);
}
