-- also: duckdb
-- Parts that follow each other are read in turn. One that overlaps another, if only in the second key, needs a merge.
CREATE TABLE readings (day INTEGER, hour INTEGER);
ALTER TABLE readings MODIFY ORDER BY (day, hour DESC); -- not duckdb
SYSTEM STOP MERGES readings; -- not duckdb
INSERT INTO readings SELECT CASE WHEN n < 3000 THEN 1 ELSE 2 END, 9000 - n FROM generate_series(0, 5999) AS s(n);
INSERT INTO readings SELECT 2, 3001 - n FROM generate_series(0, 2999) AS s(n);

SELECT day, hour FROM readings ORDER BY day, hour DESC LIMIT 4 OFFSET 5998;
----
2 | 3002
2 | 3001
2 | 3001
2 | 3000

TRUNCATE readings;
INSERT INTO readings SELECT CASE WHEN n < 3000 THEN 1 ELSE 2 END, 9000 - n FROM generate_series(0, 5999) AS s(n);
INSERT INTO readings SELECT 2, 3003 - n FROM generate_series(0, 2999) AS s(n);

SELECT day, hour FROM readings ORDER BY day, hour DESC LIMIT 4 OFFSET 5998;
----
2 | 3003
2 | 3002
2 | 3002
2 | 3001
