/** Hashes of any values, with the results that ClickHouse gives. None of these is fit for secrets. */
import { cyclicCheck, javaHash, md5 } from "../../../kernels/hashes/checksums.js";
import { cityHash64, farmFingerprint64, hashPair } from "../../../kernels/hashes/city.js";
import {
  intHash32,
  intHash64,
  murmur2x32,
  murmur2x64,
  murmur3x32,
  murmur3x128,
} from "../../../kernels/hashes/murmur.js";
import { type KeyedHash, sipHash64, sipHash128, sipHash128Reference } from "../../../kernels/hashes/sip.js";
import { type ByteHash, foldDown, paddedWord, state, swapBytes } from "../../../kernels/hashes/words.js";
import { xxHash32, xxHash64 } from "../../../kernels/hashes/xx.js";
import { Integer } from "../../../kernels/integer.js";
import { forEachElement } from "../../../kernels/lists.js";
import type { I64 } from "../../../kernels/numbers.js";
import type { SqlValue } from "../../../kernels/sql-value.js";
import { type DataType, isNested, scaleOf, types } from "../../../types/data-type.js";
import { layoutOf, rangeOfBits } from "../../../types/layout.js";
import type { Argument, CallSite, EmitScope, ScalarBinding, ScalarFunction } from "../../definition.js";
import { isInteger, isText, wrongArgument } from "../arguments.js";
import { over, scalar } from "../define.js";
import { between, wrapInto } from "../numbers/numeric.js";
import { keptCopy, rawBytes, rawWidth, textOfWords } from "./raw.js";

type Algorithm = Readonly<{
  type: DataType;
  hash: KeyedHash;
  /** Of the hashes so far and the next. Without it they are hashed again, as bytes. */
  combine?(before: I64, next: I64): I64;
  /** Numbers and dates go through `intHash64`, not through `hash`. */
  mixesNumbers?: boolean;
}>;

/** The hash of no arguments, and of a NULL inside an array or tuple. */
const OF_NOTHING = 0xe28dbde7fe22e41cn;

class Hasher {
  private readonly isWide: boolean;

  constructor(
    private readonly algorithm: Algorithm,
    private readonly keys: readonly I64[],
  ) {
    this.isWide = isText(algorithm.type);
  }

  private widened(word: I64): I64[] {
    return this.isWide ? [word, word.fn.i64(0)] : [word];
  }

  private combined(before: readonly I64[] | undefined, next: I64[]): I64[] {
    const { combine, hash } = this.algorithm;
    if (!before) return next;
    return combine ? [combine(before[0], next[0])] : hash(textOfWords([...before, ...next]), this.keys);
  }

  all(values: readonly SqlValue[], before?: I64[]): I64[] {
    const whole = values.reduce((hash, value) => this.add(hash, value), before);
    return whole ?? this.widened(this.keys[0].fn.i64(OF_NOTHING));
  }

  private add(before: I64[] | undefined, value: SqlValue): I64[] {
    const present = this.addPresent(before, value);
    if (!value.mayBeNull) return present;
    const missing = this.combined(before, this.all([]));
    return present.map((word, i) => value.isNull.select(missing[i], word));
  }

  private addPresent(before: I64[] | undefined, value: SqlValue): I64[] {
    const { type } = value;
    if (type.kind === "Tuple")
      return this.all(
        type.elements.map((_, i) => value.field(i)),
        before,
      );
    if (!isNested(type)) {
      const isSmall = !isText(type) && rawWidth(type) <= 8 && type.kind !== "Decimal" && type.kind !== "DateTime64";
      const bytes = rawBytes(value);
      return this.combined(
        before,
        isSmall && this.algorithm.mixesNumbers ? [intHash64(paddedWord(bytes))] : this.algorithm.hash(bytes, this.keys),
      );
    }
    const hashOfLength = layoutOf(this.algorithm.type).width === 8 && !this.isWide ? intHash64 : intHash32;
    const hash = state(...this.combined(before, this.widened(hashOfLength(value.text.length.toU64()))));
    forEachElement(value, (element) => hash.set(this.combined(hash.get(), this.add(undefined, element))));
    return hash.get();
  }
}

const asResult = (word: I64, type: DataType): Integer => wrapInto(Integer.of(word, rangeOfBits(64, false)), type);

function bindHash(algorithm: Algorithm, keyCount: number): ScalarBinding {
  const { type } = algorithm;
  const emit = (scope: EmitScope, args: readonly SqlValue[]) => {
    const keys = [0, 1].map((i) => (keyCount ? args[i].integer.toI64() : scope.fn.i64(0)));
    const values = args.slice(keyCount).map((value) => value.as(value.type, scope.fn.i32(0)));
    const words = new Hasher(algorithm, keys).all(values);
    return isText(type) ? keptCopy(scope, textOfWords(words)) : asResult(words[0], type);
  };
  return { type, costly: true, emit };
}

const sampleOf = (type: DataType, args: string): string => (isText(type) ? `hex(@(${args}))` : args);

const hashing = (
  names: string,
  what: string,
  [args, result]: readonly string[],
  algorithm: Algorithm,
): ScalarFunction =>
  scalar(names, `${what} of any values.`, [sampleOf(algorithm.type, args), result], {
    takes: ["any*"],
    bind: () => bindHash(algorithm, 0),
  });

/** The key of the test vectors in the SipHash paper. */
const KEY = "(506097522914230528, 1084818905618843912)";

function sipFamily(
  name: string,
  what: string,
  plain: readonly string[],
  keyed: readonly string[],
  algorithm: Algorithm,
) {
  const withKey = scalar(
    `${name}Keyed`,
    `As \`${name}\`, after a tuple of two 64-bit keys.`,
    [sampleOf(algorithm.type, `${KEY}, ${keyed[0]}`), keyed[1]],
    {
      takes: ["tuple", "any*"],
      bind: (site) => {
        const keys = site.compose.fields(site.args[0]);
        if (keys.length !== 2 || !keys.every(({ type }) => isInteger(type)))
          wrongArgument(site, 0, "a tuple of two integers");
        return over(site, [...keys, ...site.args.slice(1)], bindHash(algorithm, 2));
      },
    },
  );
  return [hashing(name, what, plain, algorithm), withKey];
}

const ofString = (names: string, summary: string, sample: readonly [string, string], type: DataType, hash: ByteHash) =>
  scalar(names, summary, sample, {
    takes: ["string"],
    gives: type,
    costly: true,
    emit: (_, [{ text }]) => asResult(hash(text)[0], type),
  });

function ofInteger(name: string, result: string, type: DataType, hash: (word: I64) => I64): ScalarFunction {
  return scalar(name, "A quick hash of an integer or a date.", ["42", result], {
    takes: ["any"],
    bind: (site) => {
      const { type: given } = site.args[0];
      if (layoutOf(given).kind !== "integer" || scaleOf(given) > 0) wrongArgument(site, 0, "an integer");
      return { type, emit: (_, [{ integer }]) => asResult(hash(integer.toI64()), type) };
    },
  });
}

const masked =
  (hash: ByteHash): ByteHash =>
  (text) => [hash(text)[0].and(0x7fffffff)];

function bindJavaHash(site: CallSite, ofBytes: ByteHash): ScalarBinding {
  const { type } = site.args[0];
  if (!isText(type) && !isInteger(type)) wrongArgument(site, 0, "a string or an integer");
  const ofNumber = (word: I64): I64 => (rawWidth(type) === 8 ? foldDown(word, 32) : word);
  return {
    type: types.Int32,
    emit: (_, [value]) =>
      asResult(isText(type) ? ofBytes(value.text)[0] : ofNumber(value.integer.toI64()), types.Int32),
  };
}

/** Lamping and Veach's method: the key seeds a generator, whose jumps are the sizes at which the key moves. */
function emitJump(scope: EmitScope, [{ integer: key }, count]: readonly SqlValue[]): Integer {
  const { fn } = scope;
  scope.failIf(
    count.integer.isWithin(between(1, 2 ** 31 - 1)).not(),
    "BAD_ARGUMENTS",
    "The number of buckets must be from 1 to 2^31 - 1",
  );
  const [seed, bucket, next] = [key.toI64(), fn.i64(0), fn.i64(0)].map((word) => fn.variable(word));
  fn.while(
    () => next.get().lt(count.integer.min(2 ** 31).toI64()),
    () => {
      bucket.set(next.get());
      seed.set(seed.get().mul(2862933555777941757n).add(1));
      next.set(
        bucket
          .get()
          .add(1)
          .toF64()
          .mul(fn.f64(2 ** 31).div(seed.get().shrU(33).add(1).toF64()))
          .toI64(),
      );
    },
  );
  return asResult(bucket.get(), types.Int32);
}

function urlHash(site: CallSite, url: Argument, level?: Argument): Argument {
  const { compose } = site;
  const partAt = (n: Argument): Argument =>
    compose.call("arrayElement", compose.call("URLHierarchy", url), compose.call("plus", n, compose.literal(1)));
  const text = level ? compose.call("coalesce", partAt(level), compose.literal("")) : url;
  return compose.call(
    "cityHash64",
    compose.call("replaceRegexpOne", text, compose.literal("[/?#]$"), compose.literal("")),
  );
}

const { UInt32, UInt64, Int32 } = types;
const WIDE = types.FixedString(16);
const MIXED = "['e', 'x', 'a'], 'mple', 10, toDateTime('2019-06-15 20:00:00')";
const narrow = (hash: ByteHash): Algorithm => ({ type: UInt32, hash, combine: (a, b) => intHash32(a).xor(b) });
const murmur = (hash: ByteHash): Algorithm => ({ type: UInt64, hash, combine: (a, b) => intHash64(a).xor(b) });
const FOX = "'The quick brown fox jumps over the lazy dog'";

export const hashingFunctions = (): ScalarFunction[] => [
  hashing("cityHash64 hash", "CityHash 1.0.2", ["''", "11160318154034397263"], {
    type: UInt64,
    hash: cityHash64,
    combine: hashPair,
    mixesNumbers: true,
  }),
  hashing("farmFingerprint64", "FarmHash's fingerprint", ["''", "11160318154034397263"], {
    type: UInt64,
    hash: farmFingerprint64,
    combine: hashPair,
    mixesNumbers: true,
  }),
  ...sipFamily("sipHash64", "SipHash-2-4", ["''", "2202906307356721367"], ["''", "8246050544436514353"], {
    type: UInt64,
    hash: sipHash64,
  }),
  ...sipFamily(
    "sipHash128",
    "ClickHouse's wide SipHash",
    ["'foo', char(1), 3", "9DE516A64A414D4B1B609415E4523F24"],
    ["'foo', char(1), 3", "B8467F65C8B4CFD9A5F8BD733917D9BF"],
    {
      type: WIDE,
      hash: sipHash128,
    },
  ),
  ...sipFamily(
    "sipHash128Reference",
    "The wide SipHash-2-4",
    ["''", "5049D74780A3E07D4202AB47D4CEF2F4"],
    ["''", "A3817F04BA25A8E66DF67214C7550293"],
    {
      type: WIDE,
      hash: sipHash128Reference,
    },
  ),
  hashing("halfMD5", "The first half of MD5", ["'abc'", "10376663631224000432"], {
    type: UInt64,
    hash: (text) => [swapBytes(md5(text)[0])],
  }),
  hashing("xxHash32", "xxHash in 32 bits", ["''", "46947589"], narrow(xxHash32)),
  hashing("xxHash64", "xxHash in 64 bits", ["''", "17241709254077376921"], {
    type: UInt64,
    hash: xxHash64,
    combine: hashPair,
  }),
  hashing("murmurHash2_32", "MurmurHash2 in 32 bits", ["''", "0"], narrow(murmur2x32(0))),
  hashing("murmurHash2_64", "MurmurHash64A", [MIXED, "11832096901709403633"], murmur(murmur2x64(0))),
  hashing(
    "gccMurmurHash",
    "MurmurHash64A with GCC's seed",
    ["1, 2, 3", "12384823029245979431"],
    murmur(murmur2x64(0xc70f6907)),
  ),
  hashing(
    "kafkaMurmurHash",
    "Kafka's hash for partitions",
    ["'foobar'", "1357151166"],
    narrow(masked(murmur2x32(0x9747b28c))),
  ),
  hashing("murmurHash3_32", "MurmurHash3 in 32 bits", [FOX, "776992547"], narrow(murmur3x32)),
  hashing(
    "murmurHash3_64",
    "The XOR of the halves of `murmurHash3_128`",
    ["''", "0"],
    murmur((text) => [murmur3x128(text).reduce((a, b) => a.xor(b))]),
  ),
  hashing("murmurHash3_128", "MurmurHash3 in 128 bits", [FOX, "6C1B07BC7BBC4BE347939AC4A93C437A"], {
    type: WIDE,
    hash: murmur3x128,
  }),
  ofInteger("intHash32", "1228623923", UInt32, intHash32),
  ofInteger("intHash64", "11490350930367293593", UInt64, intHash64),
  ofString(
    "CRC32",
    "The checksum of zlib.",
    ["'123456789'", "3421780262"],
    UInt32,
    cyclicCheck(0xedb88320n, 0xffffffffn),
  ),
  ofString(
    "CRC32IEEE",
    "As `CRC32`, starting from zero and not inverted.",
    ["'123456789'", "771566984"],
    UInt32,
    cyclicCheck(0xedb88320n, 0n),
  ),
  ofString(
    "CRC64",
    "A checksum with the polynomial of ECMA 182.",
    ["''", "0"],
    UInt64,
    cyclicCheck(0xc96c5795d7870f42n, 0n),
  ),
  scalar("javaHash", "Java's `hashCode` of an integer or of ASCII text.", ["'ab'", "3105"], {
    takes: ["any"],
    bind: (site) => bindJavaHash(site, javaHash("i8")),
  }),
  ofString(
    "javaHashUTF16LE",
    "Java's `hashCode` of text in UTF-16.",
    ["char(97, 0, 98, 0)", "3105"],
    Int32,
    javaHash("u16"),
  ),
  ofString(
    "hiveHash",
    "`javaHash` of a string, without its sign bit.",
    ["'ab'", "3105"],
    Int32,
    masked(javaHash("i8")),
  ),
  scalar(
    "jumpConsistentHash",
    "One of `n` buckets for a key, which changes little as `n` grows.",
    ["256, 1024", "520"],
    {
      takes: ["integer", "integer"],
      gives: Int32,
      canFail: true,
      emit: emitJump,
    },
  ),
  scalar(
    "URLHash",
    "`cityHash64` of a URL, or of a level of `URLHierarchy`, without a last `/`, `?` or `#`.",
    ["@('a.b/') = @('a.b')", "true"],
    {
      takes: ["string", "integer?"],
      expand: urlHash,
    },
  ),
];
