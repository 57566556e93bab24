import assert from "node:assert/strict";
import { test } from "node:test";
import { failsWith, openWithFolder } from "./support/files.js";

test("a file as spreadsheets save it gives the table of a clean one", async (t) => {
  const { write, table } = await openWithFolder(t);
  const expected = [
    ["name String", "kg Float64", "day Date32"],
    ["Zoë", 1234.5, "2024-03-04"],
    ["Al", -0.25, "2024-11-28"],
  ];
  const clean = "name,kg,day\nZoë,1234.5,2024-03-04\nAl,-0.25,2024-11-28\n";
  const files = {
    marked: `\ufeff${clean.replaceAll("\n", "\r\n")}`,
    wide: Buffer.from(`\ufeff${clean.replaceAll(",", "\t")}`, "utf16le"),
    titled: `Weights,,\n,,\n${clean}\n,,\n`,
    german: "name;kg;day\nZoë;1.234,5;04.03.2024\nAl;-0,25;28.11.2024\n",
    american: 'name,kg,day\nZoë,"1,234.5",3/4/2024\nAl,-0.25,11/28/2024\n',
    dollars: 'name,kg,day\nZoë,"$1,234.5",2024-03-04\nAl,-$0.25,2024-11-28\n',
    euros: "name;kg;day\nZoë;1234,5 €;2024-03-04\nAl;-0,25 €;2024-11-28\n",
    named: "sep=|\nname|kg|day\nZoë|1234.5|4 Mar 2024\nAl|-0.25|28 Nov 2024\n",
  };
  for (const [name, content] of Object.entries(files))
    assert.deepEqual(await table(write(`${name}.csv`, content)), expected, name);
});

test("an ambiguous file names the setting that decides it", async (t) => {
  const { write, rows } = await openWithFolder(t);
  const cases = [
    ["id,v\n1,03/04/2025\n", "CANNOT_PARSE_DATE", { input_format_date_order: "DMY" }, "2025-04-03"],
    ["id;v\n1;1.234\n", "CANNOT_PARSE_NUMBER", { input_format_decimal_separator: "," }, 1234],
    [Buffer.from("id,v\n1,Zoë\n", "latin1"), undefined, { input_format_encoding: "windows-1252" }, "Zoë"],
  ];
  for (const [content, code, settings, value] of cases) {
    const sql = `SELECT v FROM ${write("a.csv", content)}`;
    const [setting] = Object.keys(settings);
    if (code) await failsWith(rows(sql), code, setting);
    else await assert.rejects(rows(sql), ({ message, hint }) => `${message} ${hint}`.includes(setting));
    assert.deepEqual(await rows(sql, settings), [[value]]);
  }
});

test("amounts in more than one currency stay text, even if the second comes late", async (t) => {
  const { write, rows } = await openWithFolder(t);
  const dollars = `id,v\n${"0,$1.5\n".repeat(30_000)}`;
  assert.deepEqual(await rows(`SELECT sum(v) FROM ${write("a.csv", dollars)}`), [[45_000]]);
  const mixed = write("b.csv", `${dollars}1,£2\n`);
  assert.deepEqual(await rows(`SELECT DISTINCT v FROM ${mixed} ORDER BY v`), [["$1.5"], ["£2"]]);
});

test("a row of totals or units is not taken for data unless a setting says so", async (t) => {
  const { write, rows } = await openWithFolder(t);
  const setting = "input_format_csv_totals_and_units";
  for (const count of [2, 40_000]) {
    const data = "a,2\r\n".repeat(count);
    for (const body of [`${data}Total,${2 * count}\r\n,\r\n`, `,kg\r\n${data}`]) {
      const file = write("a.csv", `name,weight\r\n${body}`);
      await failsWith(rows(`SELECT count() FROM ${file}`), "INCORRECT_DATA", setting);
      assert.deepEqual(await rows(`SELECT count(), sum(weight) FROM ${file}`, { [setting]: "skip" }), [
        [count, 2 * count],
      ]);
      assert.deepEqual(await rows(`SELECT count() FROM ${file}`, { [setting]: "keep" }), [[count + 1]]);
    }
  }
  for (const body of ["Total,1\nb,2\nTotal,3\n", ",n/a\nb,2\nc,3\n", 'a,1\nb,2\n"c\nTotal",3\n'])
    assert.deepEqual(await rows(`SELECT count() FROM ${write("b.csv", `name,v\n${body}`)}`), [[3]]);
});

test("a second row of names is not taken for data", async (t) => {
  const { write, rows } = await openWithFolder(t);
  const file = write(
    "a.csv",
    "Customer,Customer,Order,Order\nid,name,day,amount\n1,a,2024-01-01,3\n2,b,2024-01-02,4\n",
  );
  await failsWith(rows(`SELECT * FROM ${file}`), "INCORRECT_DATA", "more names");
  assert.deepEqual(await rows(`SELECT sum(amount) FROM ${file}`, { input_format_csv_skip_first_lines: 1 }), [[7]]);
  const unknowns = write("b.csv", "name,day,amount\na,unknown,unknown\nb,2024-01-01,3\nc,2024-01-02,4\n");
  assert.deepEqual(await rows(`SELECT count() FROM ${unknowns}`), [[3]]);
});

test("a value that first appears after the sample is never changed", async (t) => {
  const { write, rows } = await openWithFolder(t);
  const cases = [
    ["1", "18446744073709551615", "18446744073709551615"],
    ["0.5", "9007199254740993", "9007199254740993.0"],
    ["0.5", "0.12345678901234567891", "0.12345678901234567891"],
    ["1", "+4930123", "+4930123"],
    ["true", "2", "2"],
    ["2024-01-15", "2024-01-15 10:00:00", "2024-01-15 10:00:00"],
    ["2024-01-15", "2024-02-30", "2024-02-30"],
    ["2024-01-15 10:00:00", "2024-01-15 10:00:00.123456789", "2024-01-15 10:00:00.123456789"],
  ];
  for (const [usual, late, shown] of cases) {
    const file = write("a.csv", `id,v\n${`0,${usual}\n`.repeat(30_000)}1,${late}\n`);
    assert.deepEqual(await rows(`SELECT toString(v) FROM ${file} WHERE id = 1`), [[shown]]);
  }
  const json = write("a.jsonl", `${'{"id":0,"v":{"a":[1]}}\n'.repeat(9000)}{"id":1,"v":{"a":[1.5],"b":"007"}}\n`);
  assert.deepEqual(await rows(`SELECT v FROM ${json} WHERE id = 1`), [[{ a: [1.5], b: "007" }]]);
});
