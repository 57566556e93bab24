-- skip: tiny-blocks, workers
CREATE TABLE item (id BIGINT PRIMARY KEY, code VARCHAR, size INTEGER);
CREATE UNIQUE INDEX by_code ON item (lower(code) DESC);
INSERT INTO item SELECT number * 2, 'C' || number, number % 10 FROM numbers(5000);

INSERT INTO item SELECT 9998 + number, 'D' || number, 0 FROM numbers(5000);
---- error VIOLATED_CONSTRAINT (id) = (9998)

INSERT INTO item SELECT 20000 + number, 'D' || (number % 4999), 0 FROM numbers(5000);
---- error VIOLATED_CONSTRAINT 'd0'

INSERT INTO item SELECT 20000 + number % 4999, 'D' || number, 0 FROM numbers(5000);
---- error VIOLATED_CONSTRAINT (id) = (20000)

INSERT INTO item VALUES (1, 'c4999', 0);
---- error VIOLATED_CONSTRAINT by_code

INSERT INTO item VALUES (4096, 'new', 0);
---- error VIOLATED_CONSTRAINT primary key

CREATE UNIQUE INDEX by_size ON item (size);
---- error VIOLATED_CONSTRAINT by_size

DELETE FROM item WHERE id IN (4096, 9998);
INSERT INTO item VALUES (4096, 'c4999', 0);
INSERT INTO item SELECT number, NULL, 100 FROM numbers(3000) ON CONFLICT (id) DO UPDATE SET size = excluded.size + 1;

SELECT size, count(*) FROM item WHERE size >= 100 GROUP BY size ORDER BY size;
----
100 | 1500
101 | 1500

INSERT OR REPLACE INTO item VALUES (-1, 'x', 1), (-1, 'c7', 2), (0, 'C8', 3);

SELECT id, code, size FROM item WHERE id <= 0 OR id IN (14, 16) ORDER BY id;
----
-1 | c7 | 2
0 | C8 | 3

DROP INDEX by_code;
INSERT INTO item VALUES (-2, 'c7', 0);

SELECT count(*) FROM item;
----
6499
