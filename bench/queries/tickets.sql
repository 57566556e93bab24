-- domains
SELECT lower(split_part(customer, '@', 2)) AS domain, count(DISTINCT customer), avg(closed - opened) FROM tickets GROUP BY 1 ORDER BY 1;

-- word_counts
SELECT word, count(*) AS n FROM (SELECT unnest(string_split(subject, ' ')) AS word FROM tickets) GROUP BY 1 ORDER BY n DESC, word LIMIT 20;

-- tag_mix
SELECT len(string_split(tags, ',')) AS n, list_contains(string_split(tags, ','), 'urgent') AS urgent, count(*) FROM tickets GROUP BY 1, 2 ORDER BY 1, 2;

-- error_codes
SELECT regexp_extract(subject, 'E(\d+)', 1) AS code, count(*) AS n FROM tickets WHERE regexp_matches(subject, 'error E\d{3}')
GROUP BY 1 ORDER BY n DESC, code LIMIT 10;

-- masked
SELECT count(DISTINCT regexp_replace(subject, '[0-9]+', '#', 'g')), max(md5(customer)), sum(length(lpad(assignee, 12, '0'))) FROM tickets;

-- by_system
SELECT json_extract_string(details, '$.os') AS os, max(json_extract_string(details, '$.build')::INTEGER), count(*) FROM tickets GROUP BY 1 ORDER BY 1;

-- parsed_dates
SELECT year(strptime(imported_at, '%d/%m/%Y %H:%M')) AS y, count(*) FROM tickets GROUP BY 1 ORDER BY 1;

-- quarters
SELECT year(opened), quarter(opened), dayname(opened), count(*), sum(refund), bool_or(escalated), count_if(closed > last_day(opened))
FROM tickets GROUP BY ALL ORDER BY 1, 2, 3;

-- weekly_backlog
SELECT week, sum(sum(change)) OVER (ORDER BY week) FROM (
  SELECT date_trunc('week', opened)::DATE AS week, 1 AS change FROM tickets
  UNION ALL SELECT date_trunc('week', closed)::DATE, -1 FROM tickets WHERE closed IS NOT NULL) GROUP BY week ORDER BY week;

-- export_lines
SELECT max(line), sum(length(line)) FROM (
  SELECT concat_ws('|', ticket::VARCHAR, opened::VARCHAR, upper(status), coalesce(refund::VARCHAR, '-'), substr(subject, 1, 12)) AS line FROM tickets);

-- agent_card
SELECT assignee, count(*), min(subject), arg_max(customer, ticket), count(DISTINCT status), avg(refund)::DOUBLE > 2500, sum(escalated::INTEGER)
FROM tickets GROUP BY 1 ORDER BY 1;

-- customer_lists
SELECT count(*), max(len(ids)), max(ids[1]) FROM (SELECT list(ticket ORDER BY opened, ticket) AS ids FROM tickets GROUP BY customer);

-- status_sets
SELECT statuses::VARCHAR <> '', count(*) AS n FROM (SELECT list_sort(list(DISTINCT status)) AS statuses FROM tickets GROUP BY customer)
GROUP BY statuses ORDER BY n;

-- reopened
SELECT count(*) FROM (SELECT DISTINCT ON (customer) status FROM tickets ORDER BY customer, opened DESC, ticket) WHERE status = 'open';

-- whole_duplicates
SELECT count(*) FROM (SELECT DISTINCT customer, subject, status, priority, opened, refund FROM tickets);

-- dedupe
SELECT count(*), max(customer) FROM (SELECT customer FROM tickets QUALIFY row_number() OVER (PARTITION BY customer, status) = 1);

-- unmatched
SELECT count(*) FROM (SELECT customer FROM tickets WHERE priority = 1 EXCEPT ALL SELECT customer FROM tickets WHERE priority > 1);

-- customers_so_far
SELECT sum(n) FROM (SELECT count(DISTINCT customer) OVER (PARTITION BY assignee ORDER BY ticket) AS n FROM tickets);

-- trail
SELECT sum(length(trail)) FROM (
  SELECT string_agg(status, '>') OVER (PARTITION BY customer ORDER BY ticket ROWS 3 PRECEDING) AS trail FROM tickets);

-- three_windows
SELECT sum(a), sum(b), sum(c) FROM (
  SELECT row_number() OVER (PARTITION BY customer ORDER BY ticket) AS a, sum(refund) OVER (PARTITION BY customer) AS b,
    rank() OVER (PARTITION BY status ORDER BY opened) AS c FROM tickets);

-- by_subject
SELECT ticket, subject FROM tickets ORDER BY lower(subject) DESC, ticket OFFSET 999990;

-- triage
SELECT ticket FROM tickets ORDER BY CASE status WHEN 'open' THEN 0 WHEN 'waiting' THEN 1 ELSE 2 END, assignee NULLS FIRST, subject, ticket LIMIT 100;

-- five_minutes
SELECT count(*), avg(mean), max(peak) FROM (
  SELECT avg(power) AS mean, max(temperature)::DOUBLE AS peak FROM readings GROUP BY site, time_bucket(INTERVAL 5 MINUTE, taken_at));

-- candles
SELECT count(*), sum(last - first), sum(high - low) FROM (
  SELECT first(power ORDER BY taken_at) AS first, last(power ORDER BY taken_at) AS last, max(power) AS high, min(power) AS low
  FROM readings GROUP BY device, taken_at::DATE);

-- histogram
SELECT floor(ln(power) * 4) AS bucket, count(*), 100.0::DOUBLE * count(*) / sum(count(*)) OVER () FROM readings GROUP BY 1 ORDER BY 1;

-- regression
SELECT site, regr_slope(power, serial) > 0, corr(power, ln(power)), sqrt(avg(power * power)), exp(avg(ln(power))) FROM readings GROUP BY 1 ORDER BY 1;

-- spread
SELECT device, quantile_cont(power, 0.75) - quantile_cont(power, 0.25) AS spread, mode(state) FROM readings GROUP BY 1 ORDER BY spread DESC LIMIT 10;

-- islands
SELECT state, count(*), max(n) FROM (
  SELECT state, count(*) AS n FROM (
    SELECT device, state, row_number() OVER (PARTITION BY device ORDER BY taken_at)
      - row_number() OVER (PARTITION BY device, state ORDER BY taken_at) AS island FROM readings)
  GROUP BY device, state, island) GROUP BY 1 ORDER BY 1;

-- deltas
SELECT max(abs(delta)), count(delta) FROM (SELECT power - lag(power) OVER (ORDER BY serial) AS delta FROM readings);

-- numbered
SELECT sum(n % 7) FROM (SELECT row_number() OVER () AS n FROM readings);

-- smoothed
SELECT avg(mean), avg(low) FROM (
  SELECT avg(power) OVER w AS mean, min(power) OVER w AS low FROM readings WINDOW w AS (ORDER BY taken_at ROWS 999 PRECEDING));

-- records
SELECT count(*) FROM (SELECT power, max(power) OVER (PARTITION BY device ORDER BY taken_at) AS best FROM readings) WHERE power = best;

-- above_median
SELECT count(*) FROM (SELECT power, median(power) OVER (PARTITION BY site) AS middle FROM readings) WHERE power > middle;

-- latest_reading
SELECT count(*), sum(power) FROM (SELECT * FROM readings QUALIFY row_number() OVER (PARTITION BY device ORDER BY taken_at DESC) = 1);

-- per_batch
SELECT count(*), max(total) FROM (SELECT sum(power) AS total FROM readings GROUP BY serial // 4);

-- grouping_sets
SELECT site, state, hour(taken_at), count(*), avg(power), grouping(site, state) FROM readings
GROUP BY GROUPING SETS ((site, state), (site, hour(taken_at)), ());
