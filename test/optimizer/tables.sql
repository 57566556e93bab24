CREATE TABLE regions ORDER BY id AS
SELECT CAST(number AS INTEGER) AS id, 'region ' || toString(number) AS name FROM numbers(10);

CREATE TABLE shops ORDER BY id AS
SELECT CAST(number AS INTEGER) AS id, CAST(number % 10 AS INTEGER) AS region, CAST(number % 7 AS INTEGER) AS size
FROM numbers(200);

CREATE TABLE sales ORDER BY id AS
SELECT CAST(number AS INTEGER) AS id, CAST(number % 200 AS INTEGER) AS shop, CAST(number % 97 AS SMALLINT) AS amount,
  DATE '2024-01-01' + CAST(number % 366 AS INTEGER) AS day, toString(number * 7919 % 30011) AS code,
  'a note about sale number ' || toString(number) AS note
FROM numbers(30000);

CREATE TABLE parcels (id INTEGER PRIMARY KEY, sale INTEGER, weight INTEGER, label VARCHAR) ORDER BY weight;
INSERT INTO parcels SELECT number * 7 % 20000, number * 3, number % 500, 'parcel ' || toString(number) FROM numbers(20000);
CREATE INDEX by_sale ON parcels (sale DESC);
