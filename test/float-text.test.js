import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "../dist/index.js";

/** JavaScript prints the shortest text for 64 bits. For 32, it is the first precision that reads back the same. */
const SHORTEST = {
  Float64: String,
  Float32(shown) {
    const value = Math.fround(shown);
    const texts = Array.from({ length: 9 }, (_, i) => Number(value.toPrecision(i + 1)));
    return String(texts.find((text) => Math.fround(text) === value));
  },
};

const count = Number(process.env.QUERIES ?? 20_000);
const unit = "(intHash64(number) / 18446744073709551616 - 0.5)";
const VALUES = [
  `${unit} * pow(10, toInt32(number % 29) - 9)`,
  `round(${unit} * 1e9) / pow(10, number % 14)`,
  "pow(2, toInt32(number % 90) - 30) * (1 + (toInt32(intDiv(number, 90) % 9) - 4) * pow(2, if(number % 7 < 3, -23, -52)))",
];

for (const [type, shortest] of Object.entries(SHORTEST)) {
  test(`a ${type} is printed as the shortest text that reads back as it`, async () => {
    const db = await open();
    for (const value of VALUES) {
      const { rows } = await db.query(`SELECT to${type}(${value}) AS x, toString(x) AS text FROM numbers(${count})`);
      assert.deepEqual(
        rows.filter(({ x, text }) => x !== 0 && text !== shortest(x).replace("e+", "e")).slice(0, 5),
        [],
      );
    }
    await db.close();
  });
}
