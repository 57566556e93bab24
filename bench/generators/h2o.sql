-- Tables of the shapes that the h2o group-by and join queries read, made by DuckDB. Rows are in no order.
-- Scale 1 has ten million rows.
CREATE TEMP MACRO up_to(i, salt, n) AS (1 + bits(i, salt) % n::UBIGINT)::INTEGER;
CREATE TEMP MACRO amount(i, salt) AS (bits(i, salt) % 100000000) / 1e6;
-- Each of 1 to n once, shuffled. The last tenth is moved past n, where the other side of a join has nothing.
CREATE TEMP MACRO unique_key(i, n) AS (1 + i * 7919 % n + if(i * 7919 % n >= 0.9 * n, n, 0))::INTEGER;

CREATE TABLE x_group AS SELECT
  printf('id%03d', up_to(i, 1, 100)) id1, printf('id%03d', up_to(i, 2, 100)) id2,
  printf('id%010d', up_to(i, 3, scaled(100000))) id3,
  up_to(i, 4, 100) id4, up_to(i, 5, 100) id5, up_to(i, 6, scaled(100000)) id6,
  up_to(i, 7, 5) v1, up_to(i, 8, 15) v2, amount(i, 9) v3
FROM range(scaled(10000000)) t(i);

CREATE TABLE x AS SELECT
  up_to(i, 10, 10) id1, up_to(i, 11, scaled(10000)) id2, (1 + i * 104729 % scaled(10000000))::INTEGER id3,
  'id' || id1 id4, 'id' || id2 id5, 'id' || id3 id6, amount(i, 12) v1
FROM range(scaled(10000000)) t(i);

CREATE TABLE small AS SELECT unique_key(i, 10) id1, 'id' || id1 id4, amount(i, 13) v2 FROM range(10) t(i);

CREATE TABLE medium AS SELECT
  up_to(i, 14, 10) id1, unique_key(i, scaled(10000)) id2, 'id' || id1 id4, 'id' || id2 id5, amount(i, 15) v2
FROM range(scaled(10000)) t(i);

CREATE TABLE big AS SELECT
  up_to(i, 16, 10) id1, up_to(i, 17, scaled(10000)) id2, unique_key(i, scaled(10000000)) id3,
  'id' || id1 id4, 'id' || id2 id5, 'id' || id3 id6, amount(i, 18) v2
FROM range(scaled(10000000)) t(i);
