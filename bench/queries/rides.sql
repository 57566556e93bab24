-- monthly_report
SELECT date_trunc('month', booked_at) AS month, product, count(*), sum(fare), avg(tip), avg(rating), count(ended_at)
FROM rides GROUP BY 1, 2 ORDER BY 1, 2;

-- weekday_by_hour
SELECT extract(isodow FROM booked_at) AS weekday, extract(hour FROM booked_at) AS hour, count(*), avg(distance_km)
FROM rides GROUP BY 1, 2 ORDER BY 1, 2;

-- payment_pivot
SELECT city, sum(CASE WHEN payment = 'card' THEN fare ELSE 0 END), sum(CASE WHEN payment = 'cash' THEN fare ELSE 0 END),
  sum(CASE WHEN payment IS NULL THEN 1 ELSE 0 END), avg(CASE WHEN rating >= 4 THEN 1.0 ELSE 0.0 END)::DOUBLE > 0.5
FROM rides GROUP BY city ORDER BY city;

-- distance_bands
SELECT CASE WHEN distance_km IS NULL THEN 'cancelled' WHEN distance_km < 2 THEN 'short' WHEN distance_km < 15 THEN 'medium'
  ELSE 'long' END AS band, coalesce(payment, 'unknown') AS paid, count(*), avg(coalesce(tip, 0))
FROM rides GROUP BY 1, 2 ORDER BY 1, 2;

-- daily_active
SELECT booked_at::DATE AS day, count(DISTINCT rider_id) AS riders, count(DISTINCT driver) FROM rides GROUP BY 1 ORDER BY 1;

-- distinct_totals
SELECT count(DISTINCT rider_id), count(DISTINCT pickup), count(DISTINCT tip), count(*) FROM rides;

-- duration_percentiles
SELECT city, median(date_diff('second', booked_at, ended_at)), quantile_cont(distance_km, 0.95), quantile_disc(fare, 0.5)
FROM rides GROUP BY city ORDER BY city;

-- rider_medians
SELECT count(*), avg(typical) FROM (SELECT median(distance_km) AS typical FROM rides GROUP BY rider_id);

-- best_drivers
SELECT driver, count(*) AS n, avg(rating) AS stars, stddev(distance_km), max(remark) FROM rides
GROUP BY driver HAVING count(rating) >= 20 ORDER BY n DESC, driver LIMIT 20;

-- driver_cities
SELECT count(*), max(cities), sum(length(cities)) FROM (
  SELECT string_agg(DISTINCT city, ', ' ORDER BY city) AS cities FROM rides GROUP BY driver);

-- rider_history
SELECT count(*), sum(length(history)) FROM (
  SELECT string_agg(product, '>' ORDER BY booked_at) AS history FROM rides GROUP BY rider_id);

-- cohorts
SELECT cohort, date_diff('month', cohort, month) AS age, count(DISTINCT rider_id) FROM (
  SELECT rider_id, date_trunc('month', booked_at) AS month, min(date_trunc('month', booked_at)) OVER (PARTITION BY rider_id) AS cohort
  FROM rides) GROUP BY 1, 2 ORDER BY 1, 2;

-- rollup_revenue
SELECT city, product, payment, sum(fare), count(DISTINCT driver) FROM rides GROUP BY ROLLUP (city, product, payment);

-- street_names
SELECT lower(split_part(pickup, ' ', 2)) AS street, count(*) AS n FROM rides GROUP BY 1 ORDER BY n DESC, street LIMIT 10;

-- house_numbers
SELECT regexp_extract(pickup, '^[0-9]+')::INTEGER // 50 AS block, count(*), avg(length(pickup)) FROM rides GROUP BY 1 ORDER BY 1;

-- remarks
SELECT upper(left(trim(remark), 5)) AS start, count(*), max(replace(remark, 'ref', '#')) FROM rides
WHERE remark ILIKE '%r%' GROUP BY 1 ORDER BY 1;

-- labels
SELECT city || ' / ' || product || ' / ' || strftime(booked_at, '%Y-%m') AS label, sum(fare) AS total FROM rides
GROUP BY 1 ORDER BY total DESC, label LIMIT 10;

-- speeds
SELECT round(distance_km / (epoch(ended_at) - epoch(booked_at)) * 3600, -1) AS speed, count(*) FROM rides
WHERE ended_at IS NOT NULL GROUP BY 1 ORDER BY 1;

-- distinct_routes
SELECT count(*), max(pickup) FROM (SELECT DISTINCT city, pickup, product FROM rides);

-- churned
SELECT count(*) FROM (
  SELECT rider_id FROM rides WHERE booked_at < '2024-01-01' EXCEPT SELECT rider_id FROM rides WHERE booked_at >= '2024-01-01');

-- shared_pickups
SELECT count(*) FROM (
  SELECT pickup, city FROM rides WHERE product = 'economy' INTERSECT SELECT pickup, city FROM rides WHERE product <> 'economy');

-- all_names
SELECT count(*), min(name) FROM (SELECT driver AS name FROM rides UNION SELECT pickup FROM rides UNION SELECT remark FROM rides);

-- gaps
SELECT avg(gap), max(gap) FROM (
  SELECT date_diff('minute', lag(booked_at) OVER (PARTITION BY rider_id ORDER BY booked_at), booked_at) AS gap FROM rides);

-- shifts
WITH marked AS (
  SELECT driver, booked_at, fare,
    CASE WHEN booked_at > lag(booked_at) OVER (PARTITION BY driver ORDER BY booked_at) + INTERVAL 2 DAY THEN 1 ELSE 0 END AS fresh
  FROM rides WHERE driver IS NOT NULL),
numbered AS (SELECT driver, fare, sum(fresh) OVER (PARTITION BY driver ORDER BY booked_at) AS shift FROM marked)
SELECT count(*), max(total) FROM (SELECT sum(fare) AS total FROM numbered GROUP BY driver, shift);

-- first_rides
SELECT product, count(*), sum(fare) FROM (
  SELECT product, fare, row_number() OVER (PARTITION BY rider_id ORDER BY booked_at) AS n FROM rides) WHERE n = 1 GROUP BY 1 ORDER BY 1;

-- top_fares
SELECT count(*), sum(ride_id) FROM (
  SELECT ride_id, dense_rank() OVER (PARTITION BY city ORDER BY fare DESC) AS place FROM rides) WHERE place <= 5;

-- running_revenue
SELECT max(total), count(*) FILTER (WHERE total > 1000000) FROM (SELECT sum(fare) OVER (ORDER BY booked_at) AS total FROM rides);

-- moving_tips
SELECT avg(mean), avg(spread), sum(n) FROM (
  SELECT avg(tip) OVER w AS mean, stddev(distance_km) OVER w AS spread, count(rating) OVER w AS n FROM rides
  WINDOW w AS (PARTITION BY product ORDER BY booked_at ROWS BETWEEN 50 PRECEDING AND 50 FOLLOWING));

-- rides_last_week
SELECT max(n), avg(n) FROM (
  SELECT count(*) OVER (PARTITION BY driver ORDER BY booked_at RANGE BETWEEN INTERVAL 7 DAY PRECEDING AND CURRENT ROW) AS n FROM rides);

-- deciles
SELECT decile, min(distance_km), max(distance_km), sum(fare) FROM (
  SELECT distance_km, fare, ntile(10) OVER (ORDER BY distance_km, ride_id) AS decile FROM rides WHERE distance_km IS NOT NULL)
GROUP BY 1 ORDER BY 1;

-- percent_ranks
SELECT avg(by_fare * by_tip) FROM (
  SELECT percent_rank() OVER (PARTITION BY city ORDER BY fare) AS by_fare, cume_dist() OVER (PARTITION BY city ORDER BY tip) AS by_tip FROM rides);

-- outliers
SELECT count(*) FROM (
  SELECT (distance_km - avg(distance_km) OVER w) / stddev(distance_km) OVER w AS z FROM rides WINDOW w AS (PARTITION BY city, product))
WHERE abs(z) > 2;

-- last_known_rating
SELECT sum(known), count(*) FILTER (WHERE next_pickup > first_pickup) FROM (
  SELECT last_value(rating IGNORE NULLS) OVER w AS known, lead(pickup) OVER w AS next_pickup, first_value(pickup) OVER w AS first_pickup
  FROM rides WINDOW w AS (PARTITION BY driver ORDER BY ride_id));

-- duplicates
SELECT count(*) FROM (SELECT count(*) OVER (PARTITION BY rider_id, pickup) AS n FROM rides) WHERE n > 1;

-- daily_growth
SELECT city, avg(change) FROM (
  SELECT city, (sum(fare) - lag(sum(fare), 7) OVER (PARTITION BY city ORDER BY booked_at::DATE))::DOUBLE AS change
  FROM rides GROUP BY city, booked_at::DATE) GROUP BY city ORDER BY city;

-- sort_by_address
SELECT pickup, ride_id, fare FROM rides ORDER BY pickup, ride_id DESC OFFSET 2999990;

-- sort_with_nulls
SELECT payment, rating, tip, ride_id FROM rides ORDER BY payment NULLS FIRST, rating DESC NULLS LAST, tip, ride_id OFFSET 2999990;

-- sort_wide
SELECT ride_id, rider_id, driver, city, pickup, distance_km, fare, remark FROM rides ORDER BY driver, distance_km DESC, ride_id OFFSET 2999990;

-- deep_page
SELECT ride_id, pickup, fare FROM rides ORDER BY fare DESC, ride_id LIMIT 50 OFFSET 100000;
