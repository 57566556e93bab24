/** WebAssembly's instruction numbers. Nothing above the typed builder knows them. */

/** Numbers consecutive instructions from `first`. "-" marks a number that is skipped. */
function run(first: number, prefix: string, names: string): [string, number][] {
  return names.split(" ").map((name, i) => [`${prefix}.${name}`, first + i]);
}

/** An instruction is one number: its prefix byte, if it has one, shifted left by 16, plus its code. */
const SATURATING = 0xfc << 16;
const SIMD = 0xfd << 16;
const ATOMIC = 0xfe << 16;

const INTEGER_COMPARISONS = "eq ne lt_s lt_u gt_s gt_u le_s le_u ge_s ge_u";
const INTEGER_ARITHMETIC = "clz ctz popcnt add sub mul div_s div_u rem_s rem_u and or xor shl shr_s shr_u rotl rotr";
const FLOAT_COMPARISONS = "eq ne lt gt le ge";
const FLOAT_LANE_ARITHMETIC = "abs neg - sqrt add sub mul div min max";
const WIDENING = "widen_low_s widen_high_s widen_low_u widen_high_u shl shr_s shr_u add";
const WIDENING_MULTIPLY = "widen_mul_low_s widen_mul_high_s widen_mul_low_u widen_mul_high_u";

export const opcodes: ReadonlyMap<string, number> = new Map([
  ...run(
    0x00,
    "control",
    "unreachable nop block loop if else - - - - - end br br_if br_table return call call_indirect",
  ),
  ...run(0x1b, "control", "select"),
  ...run(0x20, "local", "get set"),
  ...run(0x28, "load", "i32 i64 f32 f64 i8 u8 i16 u16"),
  ...run(0x36, "store", "i32 i64 f32 f64 u8 u16"),
  ...run(0x3a, "store", "i8 i16"),
  ...run(0x41, "const", "i32 i64 f32 f64"),
  ...run(0x45, "i32", `eqz ${INTEGER_COMPARISONS}`),
  ...run(0x50, "i64", `eqz ${INTEGER_COMPARISONS}`),
  ...run(0x61, "f64", FLOAT_COMPARISONS),
  ...run(0x67, "i32", INTEGER_ARITHMETIC),
  ...run(0x79, "i64", INTEGER_ARITHMETIC),
  ...run(0x99, "f64", "abs neg ceil floor trunc nearest sqrt add sub mul div min max copysign"),
  ...run(0xa7, "i32", "wrap"),
  ...run(0xac, "i64", "extend_s extend_u"),
  ...run(0xb6, "f32", "demote"),
  ...run(0xb7, "f64", "from_i32_s from_i32_u from_i64_s from_i64_u promote"),
  ...run(0xbd, "i64", "from_bits"),
  ...run(0xbf, "f64", "from_bits"),
  ...run(SATURATING + 0x02, "i32", "trunc_s"),
  ...run(SATURATING + 0x06, "i64", "trunc_s trunc_u"),
  ...run(SATURATING + 0x0a, "memory", "copy fill"),

  ...run(SIMD + 0x00, "load", "v128"),
  ...run(SIMD + 0x0b, "store", "v128"),
  ...run(SIMD + 0x0c, "const", "v128"),
  ...run(SIMD + 0x0d, "i8x16", "shuffle swizzle"),
  ...run(SIMD + 0x0f, "splat", "i8x16 i16x8 i32x4 i64x2 f32x4 f64x2"),
  ...run(SIMD + 0x16, "extract", "i8x16 - - i16x8 - i32x4 - i64x2 - - - f64x2"),
  ...run(SIMD + 0x17, "replace", "i8x16 - - i16x8 - i32x4 - i64x2 - - - f64x2"),
  ...run(SIMD + 0x23, "i8x16", INTEGER_COMPARISONS),
  ...run(SIMD + 0x2d, "i16x8", INTEGER_COMPARISONS),
  ...run(SIMD + 0x37, "i32x4", INTEGER_COMPARISONS),
  ...run(SIMD + 0x41, "f32x4", FLOAT_COMPARISONS),
  ...run(SIMD + 0x47, "f64x2", FLOAT_COMPARISONS),
  ...run(SIMD + 0x4d, "v128", "not and andnot or xor bitselect any_true"),
  ...run(SIMD + 0x60, "i8x16", "abs neg popcnt all_true bitmask narrow_s narrow_u - - - - shl shr_s shr_u add"),
  ...run(SIMD + 0x6f, "i8x16", "add_sat_s add_sat_u sub sub_sat_s sub_sat_u - - min_s min_u max_s max_u"),
  ...run(SIMD + 0x7c, "i16x8", "add_pairs_s add_pairs_u"),
  ...run(SIMD + 0x7e, "i32x4", "add_pairs_s add_pairs_u"),
  ...run(SIMD + 0x80, "i16x8", `abs neg - all_true bitmask narrow_s narrow_u ${WIDENING}`),
  ...run(SIMD + 0x8f, "i16x8", "add_sat_s add_sat_u sub sub_sat_s sub_sat_u - mul min_s min_u max_s max_u"),
  ...run(SIMD + 0x9c, "i16x8", WIDENING_MULTIPLY),
  ...run(SIMD + 0xa0, "i32x4", `abs neg - all_true bitmask - - ${WIDENING} - - sub - - - mul`),
  ...run(SIMD + 0xb6, "i32x4", `min_s min_u max_s max_u dot_s - ${WIDENING_MULTIPLY}`),
  ...run(SIMD + 0xc0, "i64x2", `abs neg - all_true bitmask - - ${WIDENING} - - sub - - - mul`),
  ...run(SIMD + 0xd6, "i64x2", `eq ne lt_s gt_s le_s ge_s ${WIDENING_MULTIPLY}`),
  ...run(SIMD + 0xe0, "f32x4", FLOAT_LANE_ARITHMETIC),
  ...run(SIMD + 0xec, "f64x2", FLOAT_LANE_ARITHMETIC),
  ...run(SIMD + 0xfe, "f64x2", "from_low_i32_s from_low_i32_u"),

  ...run(ATOMIC + 0x1e, "atomic_add", "i32 i64"),
  ...run(ATOMIC + 0x33, "atomic_or", "i32 i64"),
  ...run(ATOMIC + 0x41, "atomic_exchange", "i32 i64"),
  ...run(ATOMIC + 0x48, "atomic_compare_exchange", "i32 i64"),
]);

export const valueTypes = { i32: 0x7f, i64: 0x7e, f64: 0x7c, v128: 0x7b } as const;
export type ValueType = keyof typeof valueTypes;

/** The type of a block that leaves nothing on the stack. */
export const NO_RESULT = 0x40;
