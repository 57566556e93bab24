-- join_sparse_key
SELECT count(*), sum(balance), sum(quantity) FROM trades JOIN accounts USING (account);

-- join_text_key
SELECT count(*), sum(balance), sum(quantity) FROM trades JOIN accounts USING (email);

-- join_two_keys
SELECT region, sum(quantity) FROM trades JOIN accounts USING (account, email) GROUP BY region ORDER BY region;

-- join_selective
SELECT count(*), max(a.email) FROM trades t JOIN accounts a USING (account) WHERE balance < 1000;

-- join_full
SELECT count(*), count(balance), count(quantity) FROM trades t FULL JOIN accounts a ON t.account = a.account;

-- join_many_to_many
SELECT count(*), sum(a.quantity * b.quantity) FROM trades a JOIN trades b USING (account);

-- not_in
SELECT count(*) FROM trades WHERE account NOT IN (SELECT account FROM accounts WHERE balance > 5000);

-- not_exists_text
SELECT count(*) FROM accounts a WHERE NOT EXISTS (SELECT 1 FROM trades t WHERE t.email = a.email);

-- join_asof
SELECT count(*), sum(bid) FROM trades t ASOF JOIN quotes q ON t.symbol = q.symbol AND t.at_time >= q.at_time;

-- join_intervals
SELECT count(*), sum(b.serial) FROM trades t JOIN price_bands b ON t.price >= b.low AND t.price < b.high WHERE t.serial < 500000;

-- join_any_condition
SELECT count(*) FROM price_bands a JOIN quotes q ON (a.serial + q.bid) % 1000 = 7 WHERE q.serial < 20000;

-- sort_sparse_key
SELECT account, serial FROM trades ORDER BY account, serial OFFSET 3999990;

-- sort_float
SELECT price, serial, symbol FROM trades ORDER BY price DESC, serial OFFSET 3999990;

-- sort_text
SELECT email, serial FROM trades ORDER BY email, serial OFFSET 3999990;

-- sort_several_keys
SELECT symbol, quantity, at_time, price FROM trades ORDER BY symbol, quantity DESC, at_time OFFSET 3999990;

-- row_number_over_all
SELECT sum(n * quantity) FROM (SELECT quantity, row_number() OVER (ORDER BY price, serial) AS n FROM trades);

-- running_total
SELECT max(total), sum(total) FROM (SELECT sum(quantity) OVER (PARTITION BY symbol ORDER BY at_time) AS total FROM trades);

-- moving_average
SELECT avg(mean), avg(highest) FROM (
  SELECT avg(price) OVER w AS mean, max(price) OVER w AS highest FROM trades
  WINDOW w AS (PARTITION BY symbol ORDER BY at_time ROWS 99 PRECEDING));

-- moving_day
SELECT sum(total) FROM (
  SELECT sum(quantity) OVER (PARTITION BY symbol ORDER BY at_time RANGE INTERVAL 1 DAY PRECEDING) AS total FROM trades);

-- lag_small_partitions
SELECT sum(quantity - before) FROM (SELECT quantity, lag(quantity) OVER (PARTITION BY account ORDER BY at_time) AS before FROM trades);

-- share_of_partition
SELECT max(quantity / total) FROM (SELECT quantity, sum(quantity) OVER (PARTITION BY symbol) AS total FROM trades);

-- share_of_all
SELECT max(quantity / total) FROM (SELECT quantity, sum(quantity) OVER () AS total FROM trades);

-- rank_by_text
SELECT sum(place) FROM (SELECT rank() OVER (PARTITION BY email ORDER BY quantity) AS place FROM trades);

-- top_three_each
SELECT sum(serial) FROM (SELECT serial FROM trades QUALIFY row_number() OVER (PARTITION BY symbol ORDER BY price DESC, serial) <= 3);

-- latest_each
SELECT sum(quantity) FROM (SELECT DISTINCT ON (account) quantity FROM trades ORDER BY account, at_time DESC);

-- moving_median
SELECT avg(middle) FROM (SELECT median(bid) OVER (PARTITION BY symbol ORDER BY at_time ROWS 100 PRECEDING) AS middle FROM quotes);

-- recursive_tree
WITH RECURSIVE tree(node, depth) AS (
  SELECT 1::BIGINT, 0::BIGINT UNION ALL SELECT serial, depth + 1 FROM tree JOIN accounts ON floor(serial / 4)::BIGINT = node)
SELECT count(*), max(depth) FROM tree;

-- recursive_series
WITH RECURSIVE series(n) AS (SELECT 1::BIGINT UNION ALL SELECT n + 1 FROM series WHERE n < 2000) SELECT sum(n) FROM series;
