-- A film service: titles, people, credits, viewers and what they watched. Made by DuckDB.
-- Scale 1 has five million plays.
CREATE TEMP MACRO viewer_id(n) AS md5('viewer' || n)::UUID;

CREATE TABLE titles AS SELECT
  i::INTEGER title_id,
  word(i, 1) || ' ' || word(i, 2) || if(unit(i, 3) < 0.1, ' (part ' || 1 + below(i, 4, 5) || ')', '') title,
  one_of(i, 5, ['film', 'episode', 'short', 'documentary', 'concert']) kind,
  sometimes(i, 6, 0.05, 2024 - skewed(i, 7, 100)) released,
  sometimes(i, 8, 0.3, round(1 + 9 * unit(i, 9), 1)) score,
  if(i > 10 AND unit(i, 10) < 0.4, below(i, 11, i), NULL) follows,
  list_transform(range(1 + below(i, 12, 4)), lambda j: spelled(skewed(i * 4 + j, 13, 40))) genres
FROM range(scaled(300000)) t(i);

CREATE TABLE people AS SELECT
  i::INTEGER person_id,
  word(i, 14) || ', ' || word(i, 15) person,
  sometimes(i, 16, 0.4, DATE '1930-01-01' + below(i, 17, 28000)) born,
  sometimes(i, 18, 0.2, upper(left(spelled(skewed(i, 19, 150)), 2))) country
FROM range(scaled(500000)) t(i);

CREATE TABLE credits AS SELECT
  i::INTEGER credit_id,
  below(i, 20, scaled(300000)) title_id,
  skewed(i, 21, scaled(500000)) person_id,
  one_of(i, 22, ['actor', 'writer', 'producer', 'director', 'composer', 'editor']) job,
  sometimes(i, 23, 0.7, '(' || one_of(i, 24, ['voice', 'uncredited', 'archive footage']) || ') ' || word(i, 25)) note
FROM range(scaled(2500000)) t(i);

CREATE TABLE viewers AS SELECT
  i::INTEGER serial,
  viewer_id(i) viewer,
  TIMESTAMP '2019-01-01' + to_seconds(below(i, 26, 150000000)) joined_at,
  one_of(i, 27, ['free', 'basic', 'family', 'premium']) plan,
  upper(left(spelled(skewed(i, 28, 150)), 2)) country,
  sometimes(i, 29, 0.6, viewer_id(below(i, 30, scaled(400000)))) invited_by,
  (below(i, 31, 10000000) * 0.0001)::DECIMAL(28, 4) balance
FROM range(scaled(400000)) t(i);

CREATE TABLE plays AS SELECT
  i serial,
  TIMESTAMP '2024-01-01' + to_milliseconds(i * 6000 + below(i, 32, 90000)) started_at,
  viewer_id(skewed(i, 33, scaled(400000))) viewer,
  skewed(i, 34, scaled(300000)) title_id,
  one_of(i, 35, ['tv', 'phone', 'web', 'tablet', 'console']) device,
  below(i, 36, 9) || '.' || below(i, 37, 20) || '.' || skewed(i, 38, 12) app_version,
  sometimes(i, 39, 0.02, skewed(i, 40, 9000)) AS seconds,
  sometimes(i, 41, 0.1, exp(3 * unit(i, 42))) bitrate,
  sometimes(i, 43, 0.9, (1 + below(i, 44, 5))::SMALLINT) stars,
  sometimes(i, 45, 0.5, 'https://' || word(i, 46) || '.example/' || word(i, 47) || '?campaign=' || skewed(i, 48, 500)) referrer
FROM range(scaled(5000000)) t(i);
