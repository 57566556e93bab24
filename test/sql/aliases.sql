-- also: duckdb
CREATE TABLE shop (id INTEGER NOT NULL, zone VARCHAR NOT NULL, size INTEGER NOT NULL);
INSERT INTO shop VALUES (1, 'east', 30), (2, 'west', 10), (3, 'east', 20);

-- A column wins over an alias in WHERE, in the select list and inside an aggregate.
SELECT id, 'west' AS zone FROM shop WHERE zone = 'west';
----
2 | west

SELECT id + 10 AS id, id FROM shop WHERE id = 1;
----
11 | 1

SELECT sum(size) AS size, max(size) FROM shop;
----
60 | 30

-- An alias serves where there is no such column.
SELECT id * 2 AS twice, twice + 1 FROM shop WHERE twice > 4;
----
6 | 7

-- A bare name in ORDER BY is a column of the result; in an expression it is a column of the table.
SELECT -size AS size FROM shop ORDER BY size;
----
-30
-20
-10

SELECT -size AS size FROM shop ORDER BY size + 0;
----
-10
-20
-30

SELECT zone, sum(size) AS size FROM shop GROUP BY zone HAVING size > 20;
----
east | 50

SELECT zone, sum(size) AS size FROM shop GROUP BY zone HAVING max(size) < 20;
----
west | 10

SELECT zone, sum(size) AS size FROM shop GROUP BY zone ORDER BY -size; -- not duckdb
----
east | 50
west | 10

SELECT id AS x, size AS x FROM shop WHERE id = 1;
----
1 | 30

SELECT a + 1 AS b, b + 1 AS a FROM shop;
---- error CYCLIC_ALIASES

-- An alias has one value in a row, even if its expression gives another each time.
SELECT count(*) FROM (SELECT rand() AS r, r = r AS same FROM numbers(50)) WHERE same; -- not duckdb
----
50

SELECT max(coin) FROM (SELECT rand() % 2 AS coin FROM numbers(200) WHERE coin = 0); -- not duckdb
----
0

SELECT count(*), sum(n) FROM (SELECT rand() % 2 AS coin, count() AS n FROM numbers(200) GROUP BY coin); -- not duckdb
----
2 | 200
