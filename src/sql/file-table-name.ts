/** The name of the table that a file is loaded into: `data/Sales 2024.csv.gz` gives `Sales_2024`. */
export function tableNameOfFile(path: string): string {
  const stem = path.replace(/.*[/\\]/s, "").replace(/(\.\w+){1,2}$/, "");
  const name = stem.replace(/[^\p{L}\p{N}_]+/gu, "_").replace(/^_+|_+$/g, "");
  return /^\p{L}/u.test(name) ? name : `table_${name}`.replace(/_$/, "_1");
}
