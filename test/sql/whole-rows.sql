-- also: duckdb
CREATE TABLE owners (id INTEGER, name VARCHAR);
CREATE TABLE pets (owner INTEGER, name VARCHAR);
INSERT INTO owners VALUES (1, 'a'), (2, NULL), (NULL, NULL);
INSERT INTO pets VALUES (1, NULL), (1, 'x'), (9, 'y');

-- A row that an outer join made up is no row of that table.
SELECT o.id, count(p.*), count(o.*), count(*) FROM owners o LEFT JOIN pets p ON p.owner = o.id GROUP BY o.id;
---- unordered
1 | 2 | 2 | 2
2 | 0 | 1 | 1
NULL | 0 | 1 | 1

SELECT count(o.*), count(pets.*) FROM owners o RIGHT JOIN pets ON owner = o.id;
----
2 | 3

SELECT count(nobody.*) FROM owners;
---- error UNKNOWN_IDENTIFIER
