-- also: duckdb
CREATE TABLE edges (source INTEGER, target INTEGER);
INSERT INTO edges VALUES (1, 2), (2, 3), (3, 1), (3, 4), (5, 6), (4, NULL);

-- UNION ends a cycle, and takes NULL for a value.
WITH RECURSIVE reached(node) AS (SELECT 1::INTEGER UNION SELECT target FROM reached JOIN edges ON source = node)
SELECT node FROM reached;
---- unordered
1
2
3
4
NULL

-- A LIMIT ends a recursion that has no end.
WITH RECURSIVE counter(n) AS (SELECT 1::BIGINT UNION ALL SELECT n + 1 FROM counter) SELECT n FROM counter LIMIT 3;
----
1
2
3

-- Each round reads a shared CTE, and the result is read twice.
WITH RECURSIVE forward AS MATERIALIZED (SELECT * FROM edges WHERE source < target),
  paths(node, path) AS (SELECT 1::INTEGER, '1' UNION ALL SELECT target, path || '>' || target::VARCHAR FROM paths JOIN forward ON source = node)
SELECT a.path, b.path FROM paths a JOIN paths b ON a.node + 2 = b.node;
---- unordered
1 | 1>2>3
1>2 | 1>2>3>4

WITH RECURSIVE counter(n) AS (SELECT 1::BIGINT UNION ALL SELECT n + 1 FROM counter) -- not duckdb
SELECT count() FROM counter SETTINGS max_recursive_cte_evaluation_depth = 20;
---- error TOO_DEEP_RECURSION 20 rounds

-- Rounds come in order, also where a row meets no edge, and the first rows pass through no join.
WITH RECURSIVE walk(node, hops) AS (
  SELECT 3::INTEGER, 0::BIGINT
  UNION ALL SELECT max_target, hops + 1 FROM walk
    LEFT JOIN (SELECT source, max(target) AS max_target FROM edges GROUP BY source) e ON source = node WHERE hops < 3)
SELECT * FROM walk;
----
3 | 0
4 | 1
NULL | 2
NULL | 3

WITH RECURSIVE walk(node) AS (
  SELECT source FROM edges WHERE source > 3
  UNION ALL SELECT target FROM walk JOIN (SELECT * FROM edges WHERE source * target > 99) e ON source = node)
SELECT * FROM walk;
---- unordered
4
5

-- A grouping sees each round whole.
WITH RECURSIVE walk(node, hops) AS (
  SELECT source, 0::BIGINT FROM edges WHERE source < 4
  UNION ALL SELECT min(target), hops + 1 FROM walk JOIN edges ON source = node WHERE hops < 3 GROUP BY hops)
SELECT * FROM walk WHERE hops > 0;
---- unordered
1 | 1
2 | 2
3 | 3
