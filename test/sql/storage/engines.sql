CREATE TABLE price (sku VARCHAR, version INTEGER, gone BOOLEAN, tags INTEGER[])
  ENGINE = ReplacingMergeTree(version, gone) ORDER BY sku;
INSERT INTO price VALUES ('a', 2, false, [1]), ('b', 1, false, [2]), (NULL, 1, false, [3]), ('c', NULL, NULL, [4]);
OPTIMIZE TABLE price;
INSERT INTO price VALUES ('a', 1, false, [5]), ('b', 2, true, [6]), (NULL, 1, false, NULL), ('c', NULL, NULL, [8]);

SELECT sku, tags FROM price FINAL ORDER BY sku;
----
a | [1]
c | [8]
NULL | NULL

-- A filter on another column sees only the rows that stay.
SELECT count(*) FROM price FINAL WHERE version = 1 AND sku = 'a';
----
0

OPTIMIZE TABLE price FINAL;

SELECT count(*) FROM price;
----
4

OPTIMIZE TABLE price FINAL CLEANUP;

SELECT sku FROM price ORDER BY sku;
----
a
c
NULL

CREATE TABLE total (k INTEGER, n INTEGER, money DECIMAL(9, 2), note VARCHAR) ENGINE = SummingMergeTree ORDER BY k % 10;
INSERT INTO total VALUES (1, 1, 0.5, 'first'), (2, 5, 0, 'x'), (11, 2, 0.25, 'second'), (2, -5, 0, 'y');

SELECT * FROM total FINAL;
----
1 | 3 | 0.75 | first

OPTIMIZE TABLE total;

SELECT * FROM total;
----
1 | 3 | 0.75 | first

CREATE TABLE wrong (k INTEGER, v VARCHAR) ENGINE = ReplacingMergeTree(v) ORDER BY k;
---- error BAD_TYPE_OF_FIELD v

CREATE TABLE session (id INTEGER, views INTEGER, sign TINYINT) ENGINE = CollapsingMergeTree(sign) ORDER BY id;
INSERT INTO session VALUES (1, 5, 1), (2, 1, 1), (3, 9, -1), (4, 1, -1);
INSERT INTO session VALUES (1, 5, -1), (1, 6, 1), (2, 1, -1), (4, 2, 1);

SELECT id, views FROM session FINAL ORDER BY id;
----
1 | 6
4 | 2

OPTIMIZE TABLE session;

SELECT * FROM session ORDER BY id, sign;
----
1 | 6 | 1
3 | 9 | -1
4 | 1 | -1
4 | 2 | 1

CREATE TABLE versioned (id INTEGER, sign TINYINT, v INTEGER) ENGINE = VersionedCollapsingMergeTree(sign, v) ORDER BY id;
INSERT INTO versioned VALUES (1, -1, 1), (1, 1, 2), (1, 1, 1);

SELECT * FROM versioned FINAL;
----
1 | 1 | 2

CREATE TABLE twice (a INTEGER, b INTEGER) ORDER BY a;
INSERT INTO twice VALUES (1, 1), (1, NULL), (1, 1), (1, NULL), (2, 1);
OPTIMIZE TABLE twice DEDUPLICATE;

SELECT count(*) FROM twice;
----
3

OPTIMIZE TABLE twice DEDUPLICATE BY a;

SELECT * FROM twice ORDER BY a;
----
1 | 1
2 | 1

SET semantics = 'clickhouse';
CREATE TABLE stats (
  k UInt8, users AggregateFunction(uniqExact, UInt8), top SimpleAggregateFunction(max, UInt8),
  last SimpleAggregateFunction(anyLast, String)
) ENGINE = AggregatingMergeTree ORDER BY k;
INSERT INTO stats SELECT 1, uniqExactState(toUInt8(number)), 7, 'a' FROM numbers(3);
INSERT INTO stats SELECT 1, uniqExactState(toUInt8(number)), 4, 'b' FROM numbers(2, 3);
OPTIMIZE TABLE stats;

SELECT count(), uniqExactMerge(users), min(top), min(last) FROM stats;
----
1 | 5 | 7 | b
