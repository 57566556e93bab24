-- A parcel carrier: depots, roads, shippers, parcels and their scans. Made by DuckDB.
-- Scale 1 has two million parcels.
CREATE TEMP MACRO tracking(n) AS 'PX' || upper(substr(md5('parcel' || n), 1, 14));
CREATE TEMP MACRO sparse(n) AS (bits(n, 99) >> 1)::BIGINT;

CREATE TABLE depots AS SELECT
  i::INTEGER depot_id,
  word(i, 1) || one_of(i, 2, ['ton', 'burg', 'köping', 'ville', 'град']) town,
  if(i > 0, (i - 1) // 4, NULL)::INTEGER hub_id,
  40 + 20 * unit(i, 3) latitude,
  30 * unit(i, 4) longitude,
  lpad((i % 1000)::VARCHAR, 3, '0') postal_prefix
FROM range(2000) t(i);

CREATE TABLE roads AS SELECT
  i::INTEGER road_id,
  (i // 3)::INTEGER origin,
  ((i // 3 + 1 + below(i, 5, 40)) % 2000)::INTEGER destination,
  round(5 + 200 * unit(i, 6), 1) km
FROM range(6000) t(i);

CREATE TABLE shippers AS SELECT
  i::INTEGER serial,
  sparse(i) shipper_id,
  upper(left(word(i, 7), 1)) || word(i, 8) || ' ' || one_of(i, 9, ['Ltd', 'GmbH', 'Société', 'AB']) company,
  sometimes(i, 10, 0.15, word(i, 11) || '.' || word(i, 12) || '@' || spelled(skewed(i, 13, 3000)) || '.example') email,
  sometimes(i, 14, 0.5, round(0.3 * unit(i, 15), 3)) discount,
  DATE '2015-01-01' + below(i, 16, 3300) signed_on
FROM range(scaled(200000)) t(i);

CREATE TABLE parcels AS SELECT
  i serial,
  tracking(i) tracking,
  sparse(skewed(i, 17, scaled(200000))) shipper_id,
  TIMESTAMP '2023-01-01' + to_seconds(i * 30 + below(i, 18, 600)) posted_at,
  sometimes(i, 19, 0.08, TIMESTAMP '2023-01-01' + to_seconds(i * 30 + 40000 + skewed(i, 20, 900000))) delivered_at,
  skewed(i, 21, 2000) origin,
  below(i, 22, 2000) destination,
  lpad(below(i, 23, 100000)::VARCHAR, 5, '0') postcode,
  sometimes(i, 24, 0.03, exp(4 * unit(i, 25) - 1)) kg,
  (unit(i, 26) * 80)::FLOAT litres,
  (300 + skewed(i, 27, 9000))::DECIMAL(12, 2) * 0.01 postage,
  unit(i, 28) < 0.2 insured,
  one_of(i, 29, ['ground', 'express', 'economy', 'freight']) service,
  1 + below(i, 30, 200) || ' ' || word(i, 31) || one_of(i, 32, [' Street', ' Road', 'straße', ' Allée']) address,
  sometimes(i, 33, 0.6, '{"floor":' || below(i, 34, 12) || ',"gate":"' || word(i, 35) || '"}') extras
FROM range(scaled(2000000)) t(i);

CREATE TABLE scans AS SELECT
  i serial,
  tracking(least(i // 3 + below(i, 36, 500), scaled(2000000) + 100)) tracking,
  TIMESTAMP '2023-01-01' + to_seconds(i * 10 + below(i, 37, 50000)) scanned_at,
  skewed(i, 38, 2000) depot_id,
  one_of(i, 39, ['sorted', 'loaded', 'arrived', 'held', 'damaged']) status,
  sometimes(i, 40, 0.25, round(4 + 25 * unit(i, 41), 2)) celsius,
  sometimes(i, 42, 0.1, sparse(below(i, 43, 30000))) scanner_id
FROM range(scaled(6000000)) t(i);
