-- The rides of a taxi service, in the order in which they were booked. Made by DuckDB.
-- Scale 1 has three million rides.
CREATE TEMP MACRO address(n) AS (1 + below(n, 20, 400)) || ' '
  || one_of(n, 21, ['North ', 'South ', 'Old ', 'Upper ', '']) || upper(substr(md5((n % 3000)::VARCHAR), 1, 1))
  || substr(md5((n % 3000)::VARCHAR), 2, 6) || one_of(n, 22, [' Street', ' Road', ' Avenue', ' Lane']);

CREATE TABLE rides AS SELECT
  i ride_id,
  TIMESTAMP '2023-01-01' + to_seconds(i * 20 + below(i, 1, 20)) booked_at,
  booked_at + to_seconds(sometimes(i, 2, 0.08, 240 + skewed(i, 3, 5400))) ended_at,
  (bits(skewed(i, 4, scaled(400000)), 5) >> 1)::BIGINT rider_id,
  sometimes(i, 2, 0.05, 'DRV-' || upper(substr(md5(below(i, 6, scaled(20000))::VARCHAR), 1, 10))) driver,
  'City ' || skewed(i, 7, 60) city,
  one_of(i, 8, ['economy', 'comfort', 'van', 'executive']) product,
  sometimes(i, 9, 0.1, one_of(i, 10, ['card', 'cash', 'wallet', 'voucher'])) payment,
  address(skewed(i, 11, scaled(600000))) pickup,
  sometimes(i, 2, 0.08, 0.4 + 40 * pow(unit(i, 12), 2)) distance_km,
  (3 + below(i, 13, 9000) * 0.01)::DECIMAL(9, 2) fare,
  sometimes(i, 14, 0.6, round(unit(i, 15) * 12, 2)) tip,
  sometimes(i, 16, 0.3, 5 - skewed(i, 17, 5)) rating,
  sometimes(i, 18, 0.85, one_of(i, 19, ['Great driver', 'late pickup', 'Clean car', 'wrong route']) || ', ref ' || i) remark
FROM range(scaled(3000000)) t(i);
