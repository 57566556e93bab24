-- Queries that a careless rewrite would get wrong.
-- also: duckdb
CREATE TABLE a (id INTEGER, x INTEGER, kind VARCHAR, raw VARCHAR);
INSERT INTO a VALUES (1, 10, 'n', '1'), (2, NULL, 'n', '3'), (3, 30, 'word', 'three'), (NULL, 40, 'word', 'four');
CREATE TABLE b (id INTEGER, y INTEGER);
INSERT INTO b VALUES (1, 100), (1, NULL), (2, 200), (5, 500), (NULL, 600);
CREATE TABLE c (id BIGINT, z INTEGER);
INSERT INTO c VALUES (1, 1), (2, 1), (3, 3);
CREATE TABLE nothing (id INTEGER, x INTEGER);

-- A condition in ON decides matches, and one in WHERE decides rows.
SELECT a.id, y FROM a LEFT JOIN b ON a.id = b.id AND a.x = 10 AND y > 0;
---- unordered
1 | 100
2 | NULL
3 | NULL
NULL | NULL

SELECT a.id FROM a LEFT JOIN b ON a.id = b.id WHERE y IS NULL;
---- unordered
1
3
NULL

SELECT a.id FROM a LEFT JOIN b ON a.id = b.id WHERE coalesce(y, 0) < 150 AND (y = 100 OR x = 30);
---- unordered
1
3

SELECT count(*), count(y) FROM a LEFT JOIN b ON 1 = 0;
----
4 | 0

-- A filter on the filled side says nothing of the other.
SELECT a.id, t.y FROM a LEFT JOIN (SELECT * FROM b WHERE id = 2) t ON a.id = t.id;
---- unordered
1 | NULL
2 | 200
3 | NULL
NULL | NULL

-- A constant on the filled side is NULL where there is no match.
SELECT a.id, one FROM a LEFT JOIN (SELECT id, 1 AS one FROM c WHERE z = 3) t ON a.id = t.id WHERE a.id > 1;
---- unordered
2 | NULL
3 | 1

-- Two columns of one table that equal a third equal each other.
SELECT a.id FROM a, b, c WHERE a.id = b.id AND b.id = c.z AND c.id = a.id AND y IS NOT NULL;
----
1

SELECT a.id, y FROM a, b WHERE (a.id = b.id AND y = 100) OR (b.id = a.id AND x IS NULL);
---- unordered
1 | 100
2 | 200

-- What can fail sees only the rows that the conditions before it keep.
SELECT id FROM (SELECT id, CAST(raw AS INTEGER) AS n FROM a WHERE kind = 'n') t WHERE n > 1;
----
2

SELECT count(*) FROM a JOIN b ON a.id = b.id WHERE CAST(raw AS INTEGER) > 0; -- not duckdb
----
3

SELECT a.id, z FROM a LEFT JOIN c ON kind = 'n' AND CAST(raw AS INTEGER) = c.id WHERE a.id > 1; -- not duckdb
---- unordered
2 | 3
3 | NULL

SELECT count(*) FROM c, a, b WHERE a.id = b.id AND CAST(raw AS INTEGER) = c.id; -- not duckdb
----
3

-- A grouping of no rows has no groups, whatever its keys. An aggregate without one has a row.
SELECT 1, 'k', count(*) FROM nothing GROUP BY 1, 2;
----

SELECT count(*), count(x), min(x), max(x) FROM nothing;
----
0 | 0 | NULL | NULL

SELECT count(*), count(x), min(x), max(raw) FROM a;
----
4 | 3 | 10 | three

SELECT count(*) FROM (SELECT sum(x) FROM nothing) t;
----
1

SELECT count(*) FROM a HAVING 1 = 0;
----

SELECT sum(x + 1), sum(2 + x), sum(x - 3) FROM a;
----
83 | 86 | 71

SELECT sum(x + 1), sum(x + 2), sum(x + 3) FROM nothing;
----
NULL | NULL | NULL

SELECT id, id + 1, coalesce(id, 0), count(*) FROM b GROUP BY 1, 2, 3;
---- unordered
1 | 2 | 1 | 2
2 | 3 | 2 | 1
5 | 6 | 5 | 1
NULL | NULL | 0 | 1

SELECT y FROM (SELECT y FROM b ORDER BY y LIMIT 3 OFFSET 1) t WHERE y <> 500 ORDER BY y;
----
200
600

SELECT y FROM (SELECT y FROM b ORDER BY y LIMIT 3 OFFSET 1) t LIMIT 5 OFFSET 2;
----
600

SELECT id FROM b WHERE NOT (y > 150 OR id = 5);
----
1

SELECT 1 SETTINGS disabled_rules = 'fuse_topn'; -- not duckdb
---- error BAD_ARGUMENTS fuse_top_n

-- The source is endless, so this ends only if the grouping stops early.
SELECT count(*) FROM (SELECT DISTINCT number % 1000 FROM system.numbers LIMIT 7) SETTINGS disabled_rules = ''; -- not duckdb
----
7
