-- null_keys
SELECT kind, region, count(*), avg(latency) FROM events GROUP BY kind, region;

-- sparse_few
SELECT device, count(*), sum(amount) FROM events GROUP BY device;

-- sparse_many
SELECT visitor, count(*) AS n, max(ts) FROM events GROUP BY visitor ORDER BY n DESC, visitor LIMIT 10;

-- float_key
SELECT price, count(*) AS n, sum(latency) FROM events GROUP BY price ORDER BY n DESC, price LIMIT 10;

-- skewed_text
SELECT page, count(*) AS n, min(region) FROM events GROUP BY page ORDER BY n DESC, page LIMIT 10;

-- unique_text
SELECT count(*), max(n) FROM (SELECT count(*) AS n FROM events GROUP BY request);

-- distinct_rows
SELECT count(*) FROM (SELECT DISTINCT visitor, region, kind FROM events);

-- by_hour
SELECT date_trunc('hour', ts) AS h, count(*) AS n, sum(amount) FROM events GROUP BY h ORDER BY n DESC, h LIMIT 10;

-- many_aggregates
SELECT region, count(*), count(latency), count(visitor), sum(amount), avg(amount), min(amount), max(amount), sum(price),
  avg(price), min(price), max(price), sum(latency), min(latency), max(latency), min(ts), max(ts), max(device),
  count(*) FILTER (WHERE kind = 1), sum(amount) FILTER (WHERE price > 100), max(page)
FROM events GROUP BY region;

-- several_distinct
SELECT kind, count(DISTINCT visitor), count(DISTINCT page), count(DISTINCT device) FROM events GROUP BY kind;

-- cube
SELECT count(*), sum(n), max(total) FROM (
  SELECT count(*) AS n, sum(amount) AS total FROM events GROUP BY CUBE (kind, region, extract(month FROM ts))
);

-- statistics
SELECT region, stddev_samp(latency), var_pop(amount), covar_pop(price, price + latency) FROM events GROUP BY region;

-- latest
SELECT count(*), max(p) FROM (SELECT arg_max(page, serial) AS p FROM events GROUP BY visitor);

-- quantiles
SELECT region, median(latency), quantile_cont(latency, 0.99) FROM events GROUP BY region;

-- one_median
SELECT median(latency), quantile_disc(amount, 0.9) FROM events;

-- estimates
SELECT kind, approx_count_distinct(visitor) > 0, approx_count_distinct(request) > 0 FROM events GROUP BY kind;

-- estimated_quantile
SELECT kind, approx_quantile(latency, 0.9) > 0 FROM events GROUP BY kind;

-- most_frequent
SELECT kind, mode(page) FROM events GROUP BY kind;

-- lists
SELECT count(*), max(length(seen)) FROM (SELECT array_agg(price) AS seen FROM events GROUP BY visitor);

-- ordered_text
SELECT count(*), max(path) FROM (SELECT string_agg(region, '>' ORDER BY serial) AS path FROM events WHERE visitor IS NOT NULL GROUP BY visitor);
