export const words = (list: string): ReadonlySet<string> => new Set(list.trim().split(/\s+/));

/** Words that name a column only in quotes. Every other keyword is a name wherever the grammar allows. */
export const RESERVED = words("SELECT FROM WHERE HAVING UNION AND OR AS ON WHEN THEN ELSE JOIN");

/** Words that are an alias only after AS, since they may continue the statement. */
export const NOT_BARE_ALIASES = words(`
  ALL AND ANTI ANY ARRAY AS ASOF BETWEEN CROSS ELSE EXCEPT FETCH FINAL FOR FORMAT FROM FULL GLOBAL GROUP HAVING ILIKE
  IN INNER INTERSECT INTO IS JOIN LEFT LIKE LIMIT NATURAL NOT OFFSET ON OR ORDER PASTE PREWHERE QUALIFY RETURNING RIGHT
  OUTER SAMPLE SELECT SEMI SET SETTINGS STRAIGHT_JOIN TABLESAMPLE THEN UNION USING WHEN WHERE WINDOW WITH
`);
