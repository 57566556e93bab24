-- LIMIT BY, WITH TIES, ARRAY JOIN, WITH FILL and ANY JOIN.
CREATE TABLE visits (id INTEGER NOT NULL, site VARCHAR, score INTEGER, tags Array(String));
INSERT INTO visits VALUES (1, 'a', 5, ['x', 'y']), (2, NULL, 5, []), (3, 'a', 7, ['z']), (4, 'b', 5, ['x']), (5, NULL, 1, []),
  (6, 'a', 5, ['z']), (7, 'b', 9, ['x', 'y']);

SELECT id FROM visits ORDER BY id LIMIT 2 BY site;
----
1
2
3
4
5
7

SELECT id FROM visits ORDER BY id DESC LIMIT 1 OFFSET 1 BY tags;
----
3
2
1

SELECT count() FROM (SELECT id FROM visits LIMIT 1, 5 BY site);
----
4

SELECT DISTINCT ON (site) site, id FROM visits ORDER BY site, score DESC;
----
a | 3
b | 7
NULL | 2

SELECT score FROM visits ORDER BY score LIMIT 2 WITH TIES;
----
1
5
5
5
5

SELECT site FROM visits ORDER BY site NULLS LAST OFFSET 4 ROWS FETCH FIRST 2 ROWS WITH TIES;
----
b
NULL
NULL

SELECT id, tag FROM visits ARRAY JOIN tags AS tag WHERE id < 4;
---- unordered
1 | x
1 | y
3 | z

SELECT id, tag FROM visits LEFT ARRAY JOIN tags AS tag WHERE id IN (2, 3);
---- unordered
2 | NULL
3 | z

SELECT n, list FROM system.one ARRAY JOIN [1, 2] AS n, [['a'], ['b', 'c']] AS list;
----
1 | ['a']
2 | ['b','c']

SELECT id, list FROM (SELECT id, [tags] AS lists FROM visits WHERE id = 3 UNION ALL SELECT 0, []) LEFT ARRAY JOIN lists AS list;
---- unordered
3 | ['z']
0 | NULL

SELECT n, tag FROM visits ARRAY JOIN [1, 2] AS n, tags AS tag;
---- error SIZES_OF_ARRAYS_DONT_MATCH

SELECT score, id FROM visits WHERE score <> 5 ORDER BY score WITH FILL FROM 0 TO 12 STEP 3;
----
0 | 0
1 | 5
3 | 0
6 | 0
7 | 3
9 | 7

SELECT site, score, id FROM visits WHERE id IN (1, 3, 4, 7) ORDER BY site, score DESC WITH FILL STEP -2 INTERPOLATE (id AS id * 10);
----
a | 7 | 3
a | 5 | 1
b | 9 | 7
b | 7 | 70
b | 5 | 4

SELECT score FROM visits WHERE id IN (5, 3) ORDER BY score WITH FILL STALENESS 3;
----
1
2
3
7
8
9

SELECT DATE '2024-01-31' AS day ORDER BY day WITH FILL TO DATE '2024-04-01' STEP INTERVAL 1 MONTH;
----
2024-01-31
2024-02-29
2024-03-29

SELECT nullIf(score, 7) AS n FROM visits WHERE id IN (5, 3) ORDER BY n WITH FILL TO 3;
----
1
2
NULL

SELECT score FROM visits WHERE id > 99 ORDER BY score WITH FILL FROM 1 TO 3;
----
1
2

SELECT score FROM visits ORDER BY score WITH FILL STEP 0.25;
---- error INVALID_WITH_FILL_EXPRESSION too small

SELECT a.id, b.site FROM visits a LEFT ANY JOIN visits b ON a.site = b.site AND b.score > 6;
---- unordered
1 | a
2 | NULL
3 | a
4 | b
5 | NULL
6 | a
7 | b

SELECT a.site, b.site FROM visits a INNER ANY JOIN visits b ON a.site = b.site;
---- unordered
a | a
b | b

SELECT count() FROM visits a JOIN visits b ON a.tags = b.tags;
----
13

SELECT (SELECT id FROM visits b WHERE b.site = a.site) FROM visits a;
---- error INCORRECT_RESULT_OF_SCALAR_SUBQUERY

-- A row differs from another only if some pair of their values does.
SELECT id, (site, score) IN (SELECT site, score FROM visits WHERE id IN (3, 5)) FROM visits WHERE id < 6;
---- unordered
1 | false
2 | false
3 | true
4 | false
5 | NULL
