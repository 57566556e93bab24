SET semantics = 'clickhouse';
CREATE TABLE shop (id UInt32, zone String) ENGINE = MergeTree ORDER BY id;
INSERT INTO shop VALUES (1, 'east'), (2, 'west'), (3, 'east');
CREATE TABLE stock (id UInt32, items Int32) ENGINE = MergeTree ORDER BY id;
INSERT INTO stock VALUES (2, 7);

SELECT 1, -1, 256, 0.5, 1 = 1, id + 1 FROM shop WHERE id = 1;
---- types
1 | -1 | 256 | 0.5 | equals(1, 1) | plus(id, 1)
UInt8 | Int8 | UInt16 | Float64 | UInt8 | UInt64
1 | -1 | 256 | 0.5 | 1 | 2

-- An alias wins over a column, but inside its own expression.
SELECT count() FROM (SELECT 'west' AS zone FROM shop WHERE zone = 'west');
----
3

SELECT id + 10 AS id, id FROM shop WHERE id = 11;
----
11 | 11

SELECT doubled + 1, (id * 2 AS doubled) + 2 FROM shop WHERE id = 3;
----
7 | 8

WITH id * 100 AS scaled SELECT scaled FROM shop WHERE scaled > 200;
----
300

SELECT sum(id) AS id, max(id) FROM shop;
---- error ILLEGAL_AGGREGATION
SELECT 1 AS a, 2 AS a;
---- error MULTIPLE_EXPRESSIONS_FOR_ALIAS
SELECT CAST(NULL AS Int32);
---- error CANNOT_CONVERT_TYPE

SELECT * FROM shop LEFT JOIN stock ON shop.id = stock.id ORDER BY shop.id LIMIT 2;
---- names
id | zone | stock.id | items
1 | east | 0 | 0
2 | west | 2 | 7

SELECT items FROM shop LEFT JOIN stock USING (id) WHERE id = 1 SETTINGS join_use_nulls = 1;
----
NULL

SELECT count() FROM shop WHERE id NOT IN (1, NULL);
----
2

SELECT sum(id), count() FROM shop WHERE id > 9;
----
0 | 0

SHOW CREATE TABLE shop SETTINGS max_threads = 'auto';
---- contains
CREATE TABLE default.shop

SELECT toDecimal32('1.555', 3) IN (1.5551, 1.555), toDecimal32('1.555', 3) IN (1.5551, nan, 1e300), toDecimal64('0.0000001', 9) IN (1e-7);
----
1 | 0 | 1

-- A view's typed columns are matched by name, and cast.
CREATE VIEW labels (zone String, id String) AS SELECT id, zone FROM shop WHERE id = 2;
SELECT *, toTypeName(id) FROM labels;
----
west | 2 | String

-- A float that is a short decimal gains no stray digits at a long scale.
SELECT toString(toDecimal128(materialize(1e14), 12)), toString(toDecimal128(materialize(-123456789.125), 20));
----
100000000000000 | -123456789.125
