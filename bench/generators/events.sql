-- One table in no order, with keys of the kinds that are hard to group by. Made by DuckDB.
-- Scale 1 has five million rows.
CREATE OR REPLACE TEMP MACRO sometimes(i, salt, value) AS if(unit(i, salt) < 0.15, NULL, value);

CREATE TABLE events AS SELECT
  i serial,
  sometimes(i, 1, below(i, 2, 12)) kind,
  sometimes(i, 3, 'region ' || below(i, 4, 300)) region,
  (bits(below(i, 5, 2000), 6) >> 1)::BIGINT device,
  sometimes(i, 7, (bits(below(i, 8, scaled(200000)), 9) >> 1)::BIGINT) visitor,
  md5(floor(pow(scaled(1000000), unit(i, 10)))::VARCHAR) page,
  md5(i::VARCHAR) request,
  below(i, 11, 50000) / 8 price,
  sometimes(i, 12, exp(8 * unit(i, 13))) latency,
  (below(i, 14, 1000000) * 0.01)::DECIMAL(12, 2) amount,
  TIMESTAMP '2024-01-01' + to_seconds(below(i, 15, 365 * 86400)) ts
FROM range(scaled(5000000)) t(i);
