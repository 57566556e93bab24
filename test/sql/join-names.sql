-- also: duckdb
CREATE TABLE shelf (id INTEGER NOT NULL, room VARCHAR NOT NULL);
CREATE TABLE book (id BIGINT NOT NULL, pages INTEGER NOT NULL);
INSERT INTO shelf VALUES (1, 'hall'), (2, 'study');
INSERT INTO book VALUES (1, 120), (1, 80), (3, 50);

SELECT s.id, count(b.id), min(pages), min(pages) IS NULL FROM shelf s LEFT JOIN book b ON b.id = s.id GROUP BY s.id;
---- unordered
1 | 2 | 80 | false
2 | 0 | NULL | true

SELECT room FROM shelf LEFT JOIN book ON book.id = shelf.id WHERE pages IS NULL;
----
study

-- What a subquery computes is filled with NULL too.
SELECT room, mark FROM shelf LEFT JOIN (SELECT DISTINCT id, 5 AS mark FROM book) AS marked USING (id);
---- unordered
hall | 5
study | NULL

SELECT * FROM shelf JOIN book USING (id);
---- names unordered
id | room | pages
1 | hall | 120
1 | hall | 80

SELECT id, book.id FROM shelf NATURAL LEFT JOIN book WHERE room = 'study';
----
2 | NULL

SELECT b.*, s.room FROM shelf AS s, book AS b WHERE s.id = b.id AND pages < 100;
----
1 | 80 | hall

SELECT a.id, b.id FROM shelf a JOIN shelf b ON a.id + 1 = b.id;
----
1 | 2

-- Of two columns with one name the later is qualified, so that a row as an object keeps both.
SELECT * FROM shelf JOIN book ON shelf.id = book.id WHERE pages = 80; -- not duckdb
---- names
id | room | book.id | pages
1 | hall | 1 | 80

SELECT id FROM shelf, book;
---- error AMBIGUOUS_IDENTIFIER `shelf.id` or `book.id`
SELECT 1 FROM shelf JOIN book USING (room);
---- error UNKNOWN_IDENTIFIER right side
SELECT 1 FROM shelf a JOIN book b ON a.id = c.id JOIN shelf c ON c.id = b.id;
---- error UNKNOWN_IDENTIFIER
