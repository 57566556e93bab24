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

-- An update must not bring back a row that a later one hides or cancels.
CREATE TABLE latest (k INTEGER, v INTEGER, seen DATE, note TEXT TTL seen + INTERVAL 1 DAY) ENGINE = ReplacingMergeTree ORDER BY k;
INSERT INTO latest VALUES (1, 1, '2000-01-01', 'old'), (1, 2, '2999-01-01', 'new'), (2, 1, '2000-01-01', 'old');
UPDATE latest SET v = 9 WHERE v = 1;
ALTER TABLE latest MATERIALIZE TTL;

SELECT k, v, note FROM latest FINAL ORDER BY k;
----
1 | 2 | new
2 | 9 | NULL

UPDATE latest SET k = 3;
---- error CANNOT_UPDATE_COLUMN sort key

CREATE TABLE state (k INTEGER, v INTEGER, sign TINYINT) ENGINE = CollapsingMergeTree(sign) ORDER BY k;
INSERT INTO state VALUES (1, 1, 1), (1, 1, -1), (2, 1, 1);
UPDATE state SET v = 5 WHERE sign = 1;

SELECT k, v FROM state FINAL;
----
2 | 5

CREATE TABLE clash (id INTEGER PRIMARY KEY, k INTEGER) ENGINE = SummingMergeTree ORDER BY k;
---- error BAD_ARGUMENTS unique key

CREATE TABLE versions (id INTEGER PRIMARY KEY, k INTEGER, v INTEGER) ENGINE = ReplacingMergeTree ORDER BY k;
INSERT INTO versions VALUES (1, 7, 1), (2, 7, 2);
INSERT INTO versions VALUES (1, 7, 3) ON CONFLICT (id) DO UPDATE SET v = excluded.v;
---- error BAD_ARGUMENTS within its sort key
