-- also: duckdb
CREATE TABLE item (id INTEGER, name VARCHAR, tags VARCHAR[]);
INSERT INTO item VALUES (1, 'Axe', ['sharp', 'heavy']), (2, 'bow', []), (3, NULL, ['old']);

SELECT id, tag FROM item, unnest(tags) AS t (tag) ORDER BY 1, 2;
----
1 | heavy
1 | sharp
3 | old

SELECT id, tag, n FROM item LEFT JOIN unnest(tags) WITH ORDINALITY AS t (tag, n) ON true ORDER BY 1, 3; -- not duckdb
----
1 | sharp | 1
1 | heavy | 2
2 | NULL | NULL
3 | old | 1

SELECT unnest([1, 2, 3]), unnest(['a']) ORDER BY 1;
----
1 | a
2 | NULL
3 | NULL

SELECT id FROM item WHERE 'old' = ANY (tags) OR id > ALL ([0, 1]) ORDER BY id;
----
2
3

SELECT len(ARRAY(SELECT id FROM item)), len(ARRAY(SELECT id FROM item WHERE false));
----
3 | 0

-- A subquery may read the tables before it without LATERAL.
SELECT id, twice FROM item, (SELECT id * 2 AS twice) WHERE id = 3;
----
3 | 6

SELECT (1, 2) < (1, 3), (1, NULL) = (2, 3), (1, NULL) = (1, 3), (2, 0) >= (2, 0), (1, 2) = (SELECT 1, 2); -- not duckdb
----
true | false | NULL | true | true

SELECT id FROM item WHERE (id, name) IN (SELECT 2, 'bow');
----
2

SELECT 2 BETWEEN SYMMETRIC 3 AND 1, 'abc' SIMILAR TO '%(b|d)_', 'abc' SIMILAR TO 'a.c', 'ABC' ~* '^a', 'x' NOT RLIKE 'y'; -- not duckdb
----
true | true | false | true | true

SELECT '{"a": {"b": [5, 6]}}'::JSON -> 'a' -> 'b' ->> 1, list_transform([1], x -> 7)[1]; -- not duckdb
----
6 | 7

SELECT list_transform([1, 2], lambda x: x + id)[2], tags[1:1][1] FROM item WHERE id = 1;
----
3 | sharp

-- A comma binds more loosely than a join.
SELECT count(*) FROM item AS a, item AS b RIGHT JOIN item AS c ON false;
----
9

SELECT count(*) FROM item AS a LEFT JOIN item AS b JOIN item AS c ON b.id = c.id + 1 ON a.id = b.id;
----
3

SELECT a.id, b.id FROM item AS a LEFT JOIN item AS b ON EXISTS (SELECT 1 FROM item AS c WHERE c.id = a.id + b.id AND c.id = 2)
ORDER BY 1; -- not duckdb
----
1 | 1
2 | NULL
3 | NULL

SELECT * EXCLUDE (tags) REPLACE (upper(name) AS name) FROM item WHERE id = 2;
---- names
id | name
2 | BOW

SELECT count(*) FROM item TABLESAMPLE BERNOULLI (100 PERCENT);
----
3

SELECT id FROM item LIMIT (SELECT count(*) - 3 FROM item);
----

SELECT name FROM item WHERE name IS NOT NULL ORDER BY name COLLATE "de" DESC;
----
bow
Axe
