-- only: default, workers
CREATE TEMPORARY TABLE visit (site INTEGER NOT NULL, n INTEGER NOT NULL)
ENGINE = MergeTree PARTITION BY site ORDER BY n SETTINGS index_granularity = 2;
INSERT INTO visit VALUES (1, 30), (1, 10), (2, 5), (1, 20);
ALTER TABLE visit ADD COLUMN twice INTEGER MATERIALIZED n * 2;
ALTER TABLE visit MATERIALIZE COLUMN twice;

SELECT _partition_id, _part_offset, twice FROM visit ORDER BY site, n;
----
1 | 0 | 20
1 | 1 | 40
1 | 2 | 60
2 | 0 | 10

SELECT count(*) FROM visit JOIN (SELECT name, marks FROM system.parts) AS p ON p.name = visit._part WHERE marks = 2;
----
3

SHOW TEMPORARY TABLES;
----
visit

SHOW TABLES;
----

CREATE TABLE visit (other TEXT);
DROP TEMPORARY TABLE visit;

SELECT count(other) FROM visit;
----
0
