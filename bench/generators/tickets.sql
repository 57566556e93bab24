-- A help desk: tickets, and the readings of the devices that they are about. Made by DuckDB.
-- Scale 1 has a million tickets, four million readings.
CREATE OR REPLACE TEMP MACRO skewed(i, salt, n) AS floor(n * pow(unit(i, salt), 2))::INTEGER;
CREATE OR REPLACE TEMP MACRO word(i, salt) AS translate(substr(md5(skewed(i, salt, 20000)::VARCHAR), 1, 3 + skewed(i, salt, 20000) % 6), '0123456789', 'ghilmnorst');

CREATE TABLE tickets AS SELECT
  i ticket,
  DATE '2020-01-01' + below(i, 1, 1800) opened,
  sometimes(i, 2, 0.2, opened + skewed(i, 3, 90)) closed,
  word(below(i, 4, scaled(150000)), 5) || '.' || word(below(i, 4, scaled(150000)), 6) || '@'
    || one_of(below(i, 4, scaled(150000)), 7, ['example.com', 'example.org', 'Mail.Example.net', 'büro.example']) customer,
  sometimes(i, 8, 0.1, 'agent ' || skewed(i, 9, 800)) assignee,
  one_of(i, 10, ['open', 'waiting', 'solved', 'closed', 'spam']) status,
  (1 + skewed(i, 11, 4))::TINYINT priority,
  word(i, 12) || ' ' || word(i, 13) || ' ' || word(i, 14) || if(unit(i, 15) < 0.3, ' error E' || below(i, 16, 900), '') || ' ' || word(i, 17) subject,
  one_of(i, 18, ['billing', 'login', 'hardware', 'network']) || ',' || word(i, 19) || if(unit(i, 20) < 0.4, ',urgent', '') tags,
  '{"os":"' || one_of(i, 21, ['linux', 'mac', 'windows']) || '","build":' || below(i, 22, 300) || '}' details,
  strftime(TIMESTAMP '2020-01-01' + to_seconds(below(i, 23, 150000000)), '%d/%m/%Y %H:%M') imported_at,
  sometimes(i, 24, 0.5, (below(i, 25, 500000) * 0.01)::DECIMAL(18, 2)) refund,
  unit(i, 26) < 0.07 escalated
FROM range(scaled(1000000)) t(i);

CREATE TABLE readings AS SELECT
  i serial,
  TIMESTAMP '2024-03-01' + to_milliseconds(i * 700 + below(i, 30, 700)) taken_at,
  (bits(below(i, 31, 5000), 32) >> 1)::BIGINT device,
  'site-' || below(below(i, 31, 5000), 33, 40) site,
  sometimes(i, 34, 0.03, (20 + 8 * sin(i / 50000) + 3 * unit(i, 35))::FLOAT) temperature,
  sometimes(i, 36, 0.03, exp(6 * unit(i, 37))) power,
  one_of(i, 38, ['ok', 'ok', 'ok', 'warm', 'fault']) state
FROM range(scaled(4000000)) t(i);
