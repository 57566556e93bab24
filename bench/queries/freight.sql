-- transit_hours
SELECT service, avg(date_diff('hour', posted_at, delivered_at)), max(delivered_at), count(delivered_at) FROM parcels GROUP BY service;

-- december
SELECT count(*), sum(postage) FROM parcels WHERE month(posted_at) = 12;

-- one_quarter
SELECT origin, count(*) FROM parcels WHERE year(posted_at) = 2024 AND quarter(posted_at) = 2 GROUP BY origin;

-- one_date
SELECT status, count(*) FROM scans WHERE CAST(scanned_at AS DATE) = DATE '2023-11-24' GROUP BY status;

-- night_shifts
SELECT depot_id, count(*) FILTER (WHERE hour(scanned_at) < 6), count(*) FILTER (WHERE isodow(scanned_at) > 5)
FROM scans GROUP BY depot_id;

-- month_labels
SELECT strftime(posted_at, '%Y-%m') AS label, count(DISTINCT shipper_id) FROM parcels GROUP BY label;

-- volumetric
SELECT service, sum(greatest(kg, litres / 5)), stddev_samp(ln(kg)), avg(pow(kg, 0.8)) FROM parcels GROUP BY service;

-- distances
SELECT p.service, avg(2 * 6371 * asin(sqrt(pow(sin(radians(b.latitude - a.latitude) / 2), 2)
  + cos(radians(a.latitude)) * cos(radians(b.latitude)) * pow(sin(radians(b.longitude - a.longitude) / 2), 2))))
FROM parcels p JOIN depots a ON a.depot_id = p.origin JOIN depots b ON b.depot_id = p.destination GROUP BY p.service;

-- nearby_depots
SELECT count(*) FROM depots a, depots b
WHERE pow(a.latitude - b.latitude, 2) + pow(a.longitude - b.longitude, 2) < 0.25 AND a.depot_id <> b.depot_id;

-- by_prefix
SELECT d.depot_id, count(*) FROM (SELECT * FROM parcels WHERE serial < 50000) p
JOIN depots d ON p.postcode LIKE d.postal_prefix || '%' AND d.depot_id < 200 GROUP BY d.depot_id;

-- mentions
SELECT count(*) FROM (SELECT * FROM shippers WHERE serial < 20000) s
JOIN (SELECT left(town, 4) AS stem FROM depots WHERE depot_id < 300) d ON contains(s.email, d.stem);

-- either_end
SELECT d.town, count(*) FROM parcels p JOIN depots d ON p.origin = d.depot_id OR p.destination = d.depot_id
WHERE d.depot_id BETWEEN 100 AND 140 GROUP BY d.town;

-- hub_totals
WITH RECURSIVE above(depot_id, hub_id) AS (
  SELECT depot_id, depot_id FROM depots
  UNION ALL SELECT a.depot_id, d.hub_id FROM above a JOIN depots d ON d.depot_id = a.hub_id WHERE d.hub_id IS NOT NULL)
SELECT a.hub_id, count(*) FROM scans s JOIN above a USING (depot_id) WHERE s.status = 'damaged' GROUP BY a.hub_id;

-- reachable
WITH RECURSIVE reached(depot_id) AS (SELECT 0 UNION SELECT r.destination FROM reached JOIN roads r ON r.origin = reached.depot_id)
SELECT count(*) FROM reached;

-- short_routes
WITH RECURSIVE route(depot_id, km, legs) AS (
  SELECT depot_id, CAST(0 AS DOUBLE), 0 FROM depots WHERE depot_id < 100
  UNION ALL SELECT r.destination, route.km + r.km, legs + 1 FROM route JOIN roads r ON r.origin = route.depot_id WHERE legs < 8)
SELECT depot_id, min(km) FROM route GROUP BY depot_id;

-- last_status
SELECT status, count(*) FROM (SELECT tracking, arg_max(status, serial) AS status FROM scans GROUP BY tracking) GROUP BY status;

-- never_scanned
SELECT service, count(*) FROM parcels p WHERE NOT EXISTS (SELECT 1 FROM scans s WHERE s.tracking = p.tracking) GROUP BY service;

-- damaged_value
SELECT h.company, sum(p.postage) AS lost FROM scans s JOIN parcels p USING (tracking) JOIN shippers h USING (shipper_id)
WHERE s.status = 'damaged' AND p.insured GROUP BY h.company ORDER BY lost DESC, h.company LIMIT 20;

-- late_scans
SELECT count(*), avg(s.celsius) FROM parcels p JOIN scans s ON s.tracking = p.tracking AND s.scanned_at > p.delivered_at;

-- dwell
SELECT depot_id, avg(wait) FROM (
  SELECT depot_id, epoch(lead(scanned_at) OVER (PARTITION BY tracking ORDER BY scanned_at, serial)) - epoch(scanned_at) AS wait FROM scans)
GROUP BY depot_id;

-- journeys
SELECT path, count(*) AS n FROM (SELECT string_agg(status, '>' ORDER BY serial) AS path FROM scans GROUP BY tracking)
GROUP BY path ORDER BY n DESC, path LIMIT 10;

-- net_postage
SELECT year(h.signed_on) AS cohort, sum(p.postage * (1 - coalesce(h.discount, 0))) FROM parcels p JOIN shippers h USING (shipper_id)
GROUP BY cohort;

-- null_safe
SELECT count(*) FROM (SELECT DISTINCT scanner_id, status FROM scans WHERE depot_id < 5) a
JOIN (SELECT DISTINCT scanner_id, status FROM scans WHERE depot_id > 1500) b
ON a.scanner_id IS NOT DISTINCT FROM b.scanner_id AND a.status = b.status;

-- pairs_in
SELECT count(*) FROM parcels WHERE (origin, destination) IN (SELECT origin, destination FROM roads);

-- heavier_than_all
SELECT count(*) FROM parcels WHERE kg > ALL (SELECT kg FROM parcels WHERE origin = 1999 AND kg < 19);

-- newest_two
SELECT count(*), max(n.tracking) FROM (SELECT * FROM shippers WHERE serial % 50 = 0) h,
LATERAL (SELECT tracking FROM parcels p WHERE p.shipper_id = h.shipper_id ORDER BY posted_at DESC, serial LIMIT 2) n;

-- mail_domains
SELECT substr(email, strpos(email, '@') + 1) AS domain, count(*), min(company) FROM shippers GROUP BY domain;

-- street_words
SELECT count(DISTINCT regexp_extract(address, '\p{L}+')) FROM parcels;

-- tidy_addresses
SELECT count(DISTINCT upper(trim(regexp_replace(address, '^[0-9]+', '')))) FROM parcels;

-- caseless
SELECT count(*) FROM parcels WHERE address ILIKE '%ALLÉE' OR address ILIKE '1_ a%';

-- check_digits
SELECT (ascii(substr(tracking, 3, 1)) + ascii(right(tracking, 1)) * 3) % 10 AS digit, count(*) FROM scans GROUP BY digit;

-- labels
SELECT max(concat_ws(' / ', tracking, address, postcode, CAST(round(kg, 1) AS VARCHAR))) FROM parcels;

-- floors
SELECT CAST(extras ->> 'floor' AS INTEGER) AS level, count(*), avg(kg) FROM parcels GROUP BY level;

-- one_tracking_prefix
SELECT count(*), min(scanned_at) FROM scans WHERE tracking LIKE 'PX0A%';

-- lanes
SELECT count(*), max(n), sum(w) FROM (SELECT origin, destination, count(*) AS n, sum(kg) AS w FROM parcels GROUP BY ALL);

-- distinct_floats
SELECT count(DISTINCT kg), count(DISTINCT litres), count(DISTINCT postage) FROM parcels;

-- scanner_days
SELECT count(*) FROM (SELECT DISTINCT scanner_id, CAST(scanned_at AS DATE) FROM scans);

-- temperature_spread
SELECT depot_id, quantile_cont(celsius, [0.05, 0.5, 0.95])[3], count(DISTINCT scanner_id) FROM scans GROUP BY depot_id;

-- weight_and_price
SELECT origin, corr(kg, litres), regr_slope(litres, kg), bool_or(insured) FROM parcels GROUP BY origin;

-- weight_ranks
SELECT max(r), sum(t) FROM (
  SELECT dense_rank() OVER (PARTITION BY service ORDER BY round(kg, 1)) AS r, ntile(10) OVER (ORDER BY litres, serial) AS t FROM parcels);

-- rolling_extremes
SELECT avg(high - low) FROM (
  SELECT max(celsius) OVER w AS high, min(celsius) OVER w AS low FROM scans
  WINDOW w AS (PARTITION BY depot_id ORDER BY serial ROWS BETWEEN 50 PRECEDING AND 50 FOLLOWING));

-- busy_hours
SELECT max(n) FROM (
  SELECT count(*) OVER (PARTITION BY origin ORDER BY posted_at RANGE BETWEEN INTERVAL 1 HOUR PRECEDING AND CURRENT ROW) AS n FROM parcels);

-- services_so_far
SELECT sum(n) FROM (SELECT count(DISTINCT service) OVER (PARTITION BY shipper_id) AS n FROM parcels);

-- largest_shippers
SELECT count(*) FROM (
  SELECT sum(total) OVER (ORDER BY total DESC, shipper_id) / sum(total) OVER () AS share
  FROM (SELECT shipper_id, sum(postage) AS total FROM parcels GROUP BY shipper_id)) WHERE share < 0.8;

-- delivery_round
SELECT tracking FROM parcels ORDER BY postcode, address, kg DESC NULLS LAST, serial OFFSET 1999990;

-- slowest_first
SELECT serial FROM parcels ORDER BY date_diff('second', posted_at, delivered_at) DESC NULLS LAST, serial LIMIT 100000;

-- wide_top
SELECT * EXCLUDE (litres) FROM parcels WHERE service = 'freight' ORDER BY kg DESC NULLS LAST, serial LIMIT 50;

-- in_and_out
SELECT depot, sum(change) FROM (
  SELECT origin AS depot, -kg AS change FROM parcels UNION ALL SELECT destination, kg FROM parcels WHERE delivered_at IS NOT NULL)
GROUP BY depot;

-- tariffs
SELECT t.band, count(*), sum(p.postage) FROM parcels p
JOIN (VALUES ('letter', 0, 1), ('small', 1, 2), ('medium', 2, 10), ('large', 10, 100)) t(band, low, high)
ON p.kg >= t.low AND p.kg < t.high GROUP BY t.band;

-- under_way
SELECT day, count(*) FROM (SELECT DISTINCT date_trunc('week', posted_at) AS day FROM parcels) d
JOIN parcels p ON p.posted_at <= d.day AND p.delivered_at > d.day GROUP BY day;

-- temperature_at_posting
SELECT count(*), avg(s.celsius) FROM parcels p
ASOF JOIN (SELECT depot_id, scanned_at, max(celsius) AS celsius FROM scans WHERE status = 'held' GROUP BY ALL) s
ON s.depot_id = p.origin AND s.scanned_at <= p.posted_at;
