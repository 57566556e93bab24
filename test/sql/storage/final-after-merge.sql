-- FINAL reads a merged part as it is, but for the keys that later rows have.
SYSTEM STOP MERGES;
CREATE TABLE stock (k INTEGER, version INTEGER, gone BOOLEAN, note TEXT) ENGINE = ReplacingMergeTree(version, gone) ORDER BY k;
INSERT INTO stock SELECT nullIf(number, 0), 5, number = 9, 'old' FROM numbers(20);
OPTIMIZE TABLE stock FINAL;

SELECT count(*), sum(k) FROM stock FINAL;
----
19 | 181

INSERT INTO stock VALUES (NULL, 6, false, 'new'), (1, 4, false, 'stale'), (2, 5, false, 'new'), (3, 6, true, 'new'), (30, 1, false, 'new');

SELECT k, note FROM stock FINAL WHERE k IS NULL OR k < 5 OR k > 18 ORDER BY k;
----
1 | old
2 | new
4 | old
19 | old
30 | new
NULL | new

SELECT count(*) FROM stock FINAL WHERE note = 'old';
----
16

-- A key may lie in several partitions.
CREATE TABLE total (k INTEGER, side INTEGER, n INTEGER) ENGINE = SummingMergeTree PARTITION BY side ORDER BY k;
INSERT INTO total SELECT number, 0, 1 FROM numbers(20);
INSERT INTO total VALUES (1, 1, 10), (2, 1, -1);
OPTIMIZE TABLE total FINAL;

SELECT count(*), sum(n), max(n) FROM total FINAL;
----
19 | 29 | 11
