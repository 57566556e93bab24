-- Each difference between the two semantics: first the standard's answer, then ClickHouse's.
-- only: default, no-rules, workers
CREATE TABLE t (k INTEGER NOT NULL, v INTEGER NOT NULL);
INSERT INTO t VALUES (1, 10), (2, 20);
CREATE TABLE u (k INTEGER NOT NULL, w INTEGER NOT NULL);
INSERT INTO u VALUES (2, 7);

-- No matching row.
SET semantics = 'standard';
SELECT w FROM t LEFT JOIN u USING (k) WHERE k = 1;
----
NULL

SET semantics = 'clickhouse';
SELECT w FROM t LEFT JOIN u USING (k) WHERE k = 1;
----
0

SET semantics = 'standard';
SELECT k, sum(v) FROM t GROUP BY ROLLUP (k) HAVING sum(v) = 30;
----
NULL | 30

SET semantics = 'clickhouse';
SELECT k, sum(v) FROM t GROUP BY ROLLUP (k) HAVING sum(v) = 30;
----
0 | 30

SET semantics = 'standard';
SELECT lag(v) OVER (ORDER BY k), lead(v) OVER (ORDER BY k) FROM t ORDER BY k;
----
NULL | 20
10 | NULL

SET semantics = 'clickhouse';
SELECT lag(v) OVER (ORDER BY k), lead(v) OVER (ORDER BY k) FROM t ORDER BY k;
----
0 | 20
10 | 0

-- Aggregates of no rows.
SET semantics = 'standard';
SELECT sum(v), min(v), max(v), avg(v) FROM t WHERE k > 9;
----
NULL | NULL | NULL | NULL

SET semantics = 'clickhouse';
SELECT sum(v), min(v), max(v), avg(v) FROM t WHERE k > 9;
----
0 | 0 | 0 | nan

-- IN with NULL.
SET semantics = 'standard';
SELECT k IN (1, NULL), k NOT IN (1, NULL) FROM t ORDER BY k;
----
true | false
NULL | NULL

SET semantics = 'clickhouse';
SELECT k IN (1, NULL), k NOT IN (1, NULL) FROM t ORDER BY k;
----
1 | 0
0 | 1

SET semantics = 'standard';
SELECT count() FROM t WHERE k NOT IN (SELECT nullIf(k, 2) FROM t);
----
0

SET semantics = 'clickhouse';
SELECT count() FROM t WHERE k NOT IN (SELECT nullIf(k, 2) FROM t);
----
1

-- An alias and a column of one name.
SET semantics = 'standard';
SELECT k + 1 AS k FROM t WHERE k = 2;
----
3

SET semantics = 'clickhouse';
SELECT k + 1 AS k FROM t WHERE k = 2;
----
2

SET semantics = 'standard';
SELECT sum(v) AS v, max(v) FROM t;
----
30 | 20

SET semantics = 'clickhouse';
SELECT sum(v) AS v, max(v) FROM t;
---- error ILLEGAL_AGGREGATION

-- Bare set operations.
SET semantics = 'standard';
SELECT 1 UNION SELECT 1;
----
1

SET semantics = 'clickhouse';
SELECT 1 UNION SELECT 1;
---- error EXPECTED_ALL_OR_DISTINCT

SET semantics = 'standard';
SELECT count() FROM (SELECT 1 FROM t INTERSECT SELECT 1 FROM t);
----
1

SET semantics = 'clickhouse';
SELECT count() FROM (SELECT 1 FROM t INTERSECT SELECT 1 FROM t);
----
2

SET semantics = 'standard';
SELECT count() FROM (SELECT 1 FROM t EXCEPT SELECT 2);
----
1

SET semantics = 'clickhouse';
SELECT count() FROM (SELECT 1 FROM t EXCEPT SELECT 2);
----
2

-- Literals with a fraction.
SET semantics = 'standard';
SELECT 0.1 + 0.2, toTypeName(0.06) LIKE 'Decimal%';
----
0.3 | true

SET semantics = 'clickhouse';
SELECT 0.1 + 0.2, toTypeName(0.06) LIKE 'Decimal%';
----
0.30000000000000004 | 0

-- Overflow.
SET semantics = 'standard';
SELECT 9223372036854775807::Int64 + k FROM t WHERE k = 1;
---- error VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE

SET semantics = 'clickhouse';
SELECT 9223372036854775807::Int64 + k FROM t WHERE k = 1;
----
-9223372036854775808

SET semantics = 'standard';
SELECT CAST(v * 30 AS UInt8) FROM t WHERE k = 1;
---- error VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE

SET semantics = 'clickhouse';
SELECT CAST(v * 30 AS UInt8) FROM t WHERE k = 1;
----
44

SET semantics = 'standard';
SELECT sum(9223372036854775807::Int64) FROM t;
----
18446744073709551614

SET semantics = 'clickhouse';
SELECT sum(9223372036854775807::Int64) FROM t;
----
-2

-- Division of a decimal.
SET semantics = 'standard';
SELECT CAST(1 AS Decimal(9, 2)) / 3;
----
0.3333333333333333

SET semantics = 'clickhouse';
SELECT CAST(1 AS Decimal(9, 2)) / 3;
----
0.33

SET semantics = 'standard';
SELECT CAST(1 AS Decimal(9, 2)) / 0;
----
inf

SET semantics = 'clickhouse';
SELECT CAST(1 AS Decimal(9, 2)) / 0;
---- error ILLEGAL_DIVISION

-- The standard's type names.
SET semantics = 'standard';
SELECT toTypeName(CAST(1 AS FLOAT)), toTypeName(CAST('2024-01-15' AS DATE)), toTypeName(CAST('2024-01-15' AS TIMESTAMP));
----
Float64 | Date32 | DateTime64(6)

SET semantics = 'clickhouse';
SELECT toTypeName(CAST(1 AS FLOAT)), toTypeName(CAST('2024-01-15' AS DATE)), toTypeName(CAST('2024-01-15' AS TIMESTAMP));
----
Float32 | Date | DateTime

-- date_trunc of a timestamp.
SET semantics = 'standard';
SELECT date_trunc('month', toDateTime('2024-01-15 10:00:00'));
----
2024-01-01 00:00:00

SET semantics = 'clickhouse';
SELECT date_trunc('month', toDateTime('2024-01-15 10:00:00'));
----
2024-01-01

-- NaN.
SET semantics = 'standard';
SELECT x = x, x > 1e308 FROM (SELECT CAST('nan' AS DOUBLE) AS x);
----
true | true

SET semantics = 'clickhouse';
SELECT x = x, x > 1e308 FROM (SELECT CAST('nan' AS DOUBLE) AS x);
----
0 | 0

-- Rounding.
SET semantics = 'standard';
SELECT round(2.5e0), round(-2.5e0), CAST(2.5e0 AS INTEGER), CAST(-2.7e0 AS INTEGER);
----
3 | -3 | 3 | -3

SET semantics = 'clickhouse';
SELECT round(2.5e0), round(-2.5e0), CAST(2.5e0 AS INTEGER), CAST(-2.7e0 AS INTEGER);
----
2 | -2 | 2 | -2

-- Characters or bytes.
SET semantics = 'standard';
SELECT length('żab'), substring('żab', 3), upper('żab'), position('b' IN 'żab');
----
3 | b | ŻAB | 3

SET semantics = 'clickhouse';
SELECT length('żab'), substring('żab', 3), upper('żab'), position('b' IN 'żab');
----
4 | ab | żAB | 4

-- A comparison, and CAST of NULL.
SET semantics = 'standard';
SELECT toTypeName(1 < 2);
----
Bool

SET semantics = 'clickhouse';
SELECT toTypeName(1 < 2);
----
UInt8

SET semantics = 'standard';
SELECT CAST(NULL AS INTEGER);
----
NULL

SET semantics = 'clickhouse';
SELECT CAST(NULL AS INTEGER);
---- error CANNOT_CONVERT_TYPE

-- regexp_replace.
SET semantics = 'standard';
SELECT regexp_replace('banana', 'a', 'o');
----
bonana

SET semantics = 'clickhouse';
SELECT regexp_replace('banana', 'a', 'o');
----
bonono

-- A backslash in a literal.
SET semantics = 'standard';
SELECT length('a\nb');
----
4

SET semantics = 'clickhouse';
SELECT length('a\nb');
----
3

SET semantics = 'standard';
SELECT regexp_replace('banana', 'a', 'o', 'g'), length(E'a\nb'), DATE '0001-01-01', CAST(TIMESTAMP '9999-12-31 23:59:59' AS DATE);
----
bonono | 3 | 0001-01-01 | 9999-12-31

-- Declared columns, NULL into a column that has none, and keys.
CREATE TABLE strict (id INTEGER PRIMARY KEY, code INTEGER UNIQUE, n INTEGER NOT NULL DEFAULT 5, note VARCHAR(2));
INSERT INTO strict VALUES (1, 1, 1, NULL), (2, 2, 2, 'not cut');
INSERT INTO strict VALUES (3, 3, NULL, NULL);
---- error CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN
INSERT INTO strict VALUES (1, 4, 4, NULL);
---- error VIOLATED_CONSTRAINT
INSERT INTO strict VALUES (5, 1, 5, NULL);
---- error VIOLATED_CONSTRAINT
SELECT id, note FROM strict ORDER BY note;
----
2 | not cut
1 | NULL

SET semantics = 'clickhouse';
CREATE TABLE lax (id INTEGER PRIMARY KEY, n INTEGER DEFAULT 5, note VARCHAR(2));
INSERT INTO lax VALUES (1, NULL, NULL), (1, 2, 'not cut');
SELECT id, n, note, toTypeName(note) FROM lax ORDER BY n;
----
1 | 2 | not cut | String
1 | 5 | (empty) | String

-- A stored expression keeps the semantics under which it was made.
CREATE VIEW sizes AS SELECT length('ż') AS size;
CREATE TABLE words (word String, size UInt64 DEFAULT length(word));
SET semantics = 'standard';
INSERT INTO words (word) VALUES ('ż');
SELECT sizes.size, words.size, length(word) FROM sizes, words;
----
2 | 2 | 1

SET semantics = 'standard';

-- A difference of dates counts days, so it must not pass for seconds.
SELECT DATE '2024-03-01' - DATE '2024-02-01' > INTERVAL 3 DAY;
---- error ILLEGAL_TYPE_OF_ARGUMENT

SELECT TIMESTAMP '2024-03-01' - TIMESTAMP '2024-02-01' > INTERVAL 1 MONTH;
---- error ILLEGAL_TYPE_OF_ARGUMENT no fixed number of seconds

-- Berlin's clocks went forward at two that night.
SELECT toUnixTimestamp(DATE '2024-03-31' + TIME '12:00:00') SETTINGS session_timezone = 'Europe/Berlin';
----
1711879200

SELECT DATE '2024-03-01' + 1.5;
---- error ILLEGAL_TYPE_OF_ARGUMENT whole days
