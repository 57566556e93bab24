-- voices_in_sequels
SELECT min(p.person), min(t.title), count(*) FROM people p, credits c, titles t, titles earlier
WHERE p.person_id = c.person_id AND c.title_id = t.title_id AND t.follows = earlier.title_id
  AND c.note LIKE '%(voice)%' AND earlier.score > 8 AND t.released BETWEEN 1990 AND 2010;

-- writer_directors
SELECT p.country, count(*) FROM credits a JOIN credits b ON a.title_id = b.title_id AND a.person_id = b.person_id
JOIN people p ON p.person_id = a.person_id WHERE a.job = 'writer' AND b.job = 'director' GROUP BY p.country;

-- seven_tables
SELECT v.plan, count(*), min(p.person) FROM plays w, viewers v, titles t, credits c, people p, credits d, people q
WHERE w.viewer = v.viewer AND w.title_id = t.title_id AND c.title_id = t.title_id AND c.person_id = p.person_id
  AND d.title_id = t.title_id AND d.person_id = q.person_id AND c.job = 'composer' AND d.job = 'editor'
  AND p.born < DATE '1940-01-01' AND q.person LIKE 'a%' AND w.stars = 5 GROUP BY v.plan;

-- hours_by_plan
SELECT v.plan, v.country, sum(w.seconds) FROM plays w JOIN viewers v USING (viewer) GROUP BY v.plan, v.country;

-- heaviest_viewers
SELECT viewer, count(*) AS n, avg(bitrate) FROM plays GROUP BY viewer ORDER BY n DESC, viewer LIMIT 20;

-- invitations
SELECT a.plan, b.plan, count(*), sum(a.balance - b.balance) FROM viewers a JOIN viewers b ON a.invited_by = b.viewer GROUP BY ALL;

-- on_both_devices
SELECT count(*) FROM (SELECT viewer FROM plays WHERE device = 'tv' INTERSECT SELECT viewer FROM plays WHERE device = 'console');

-- never_played
SELECT count(*) FROM (SELECT title_id FROM credits EXCEPT SELECT title_id FROM plays WHERE seconds > 3000);

-- union_distinct
SELECT count(*) FROM (SELECT title AS name FROM titles UNION SELECT person FROM people UNION SELECT note FROM credits);

-- by_genre
SELECT genre, count(*), avg(seconds) FROM (SELECT title_id, unnest(genres) AS genre FROM titles) g
JOIN plays USING (title_id) GROUP BY genre;

-- genre_filter
SELECT device, count(*) FROM plays JOIN titles USING (title_id) WHERE len(genres) > 2 AND genres[1] < 'd' GROUP BY device;

-- list_keys
SELECT count(*), max(n), sum(len(genres)) FROM (SELECT genres, count(*) AS n FROM titles GROUP BY genres);

-- campaigns
SELECT CAST(split_part(referrer, '=', 2) AS INTEGER) AS campaign, count(DISTINCT viewer) FROM plays
WHERE referrer IS NOT NULL GROUP BY campaign;

-- referring_hosts
SELECT regexp_extract(referrer, '//([^/]+)/', 1) AS host, count(*) AS n FROM plays GROUP BY host ORDER BY n DESC, host LIMIT 10;

-- major_versions
SELECT split_part(app_version, '.', 1) AS major, device, quantile_cont(bitrate, 0.95) FROM plays GROUP BY ALL;

-- visits
SELECT count(*), max(n) FROM (
  SELECT viewer, visit, count(*) AS n FROM (
    SELECT viewer, sum(is_new) OVER (PARTITION BY viewer ORDER BY started_at, serial) AS visit FROM (
      SELECT viewer, started_at, serial,
        CASE WHEN started_at - INTERVAL 30 MINUTE < lag(started_at) OVER (PARTITION BY viewer ORDER BY started_at, serial)
          THEN 0 ELSE 1 END AS is_new
      FROM plays))
  GROUP BY viewer, visit);

-- funnel
SELECT count(a), count(CASE WHEN b > a THEN 1 END), count(CASE WHEN b > a AND c > b THEN 1 END) FROM (
  SELECT min(started_at) FILTER (WHERE device = 'web') AS a, min(started_at) FILTER (WHERE device = 'phone') AS b,
    max(started_at) FILTER (WHERE stars IS NOT NULL) AS c FROM plays GROUP BY viewer);

-- months_since_joining
SELECT date_diff('month', v.joined_at, w.started_at) AS age, count(DISTINCT w.viewer) FROM plays w JOIN viewers v USING (viewer) GROUP BY age;

-- weekly_top
SELECT * FROM (SELECT date_trunc('week', started_at) AS week, title_id, count(*) AS n FROM plays GROUP BY ALL)
QUALIFY row_number() OVER (PARTITION BY week ORDER BY n DESC, title_id) <= 3;

-- better_than_year
SELECT count(*) FROM titles t WHERE score > (SELECT avg(score) + 1.0123 FROM titles u WHERE u.released = t.released AND u.kind = t.kind);

-- later_play_exists
SELECT count(*) FROM plays a WHERE stars = 1 AND EXISTS (
  SELECT 1 FROM plays b WHERE b.viewer = a.viewer AND b.title_id = a.title_id AND b.started_at > a.started_at);

-- last_three_each
SELECT count(*), sum(w.seconds) FROM viewers v,
  LATERAL (SELECT seconds FROM plays p WHERE p.viewer = v.viewer ORDER BY serial DESC LIMIT 3) w WHERE v.plan = 'premium';

-- left_join_chain
SELECT t.kind, count(*), count(a.title_id), count(b.title_id), max(coalesce(b.title, a.title, t.title)) FROM titles t
LEFT JOIN titles a ON t.follows = a.title_id LEFT JOIN titles b ON a.follows = b.title_id GROUP BY t.kind;

-- series_depth
WITH RECURSIVE chain(id, depth) AS (
  SELECT title_id, 0 FROM titles WHERE follows IS NULL
  UNION ALL SELECT t.title_id, depth + 1 FROM titles t JOIN chain ON t.follows = chain.id)
SELECT depth, count(*) FROM chain GROUP BY depth;

-- colleagues
SELECT count(*) FROM (
  SELECT DISTINCT a.person_id, b.person_id FROM credits a JOIN credits b USING (title_id)
  WHERE a.job = 'director' AND b.job = 'actor');

-- cast_lists
SELECT max(length(names)), count(*) FROM (
  SELECT string_agg(person, ' | ' ORDER BY person) AS names FROM credits JOIN people USING (person_id) GROUP BY title_id);

-- same_name
SELECT count(*) FROM people p JOIN titles t ON replace(p.person, ',', '') = t.title;

-- name_search
SELECT person_id, person FROM people WHERE person ILIKE '%ABE%' OR person ILIKE '%, Ro_a%' ORDER BY person, person_id LIMIT 50;

-- close_spellings
SELECT count(*) FROM people WHERE levenshtein(person, 'marta, helis') < 6;

-- table_profile
SELECT count(*), count(seconds), count(stars), count(referrer), min(referrer), max(referrer), min(viewer), max(app_version),
  avg(bitrate), stddev_samp(seconds), avg(length(referrer)) FROM plays;

-- money
SELECT plan, sum(balance * 1.21), avg(balance), sum(round(balance, 2)), max(balance * balance) FROM viewers JOIN plays USING (viewer) GROUP BY plan;

-- one_day
SELECT hour(started_at) AS h, device, count(*), count(DISTINCT viewer) FROM plays WHERE CAST(started_at AS DATE) = DATE '2024-06-01' GROUP BY ALL;

-- one_viewer
SELECT t.title, w.started_at FROM plays w JOIN titles t USING (title_id)
WHERE w.viewer = (SELECT viewer FROM viewers WHERE serial = 5) ORDER BY w.serial DESC LIMIT 20;

-- calendar
SELECT d.day, coalesce(n, 0) FROM (SELECT DATE '2024-01-01' + CAST(i AS INTEGER) AS day FROM generate_series(0, 365) t(i)) d
LEFT JOIN (SELECT CAST(started_at AS DATE) AS day, count(*) AS n FROM plays WHERE stars = 5 GROUP BY 1) c USING (day);

-- shared_totals
WITH totals AS (SELECT title_id, sum(seconds) AS s, count(*) AS n FROM plays GROUP BY title_id)
SELECT count(*), sum(a.s - b.s) FROM titles t JOIN totals a USING (title_id) JOIN totals b ON b.title_id = t.follows
WHERE a.n > (SELECT avg(n) FROM totals);

-- by_viewer_then_time
SELECT viewer, started_at, title_id FROM plays ORDER BY viewer, started_at, serial LIMIT 5 OFFSET 4000000;

-- by_referrer
SELECT referrer, serial FROM plays ORDER BY referrer DESC NULLS LAST, serial LIMIT 5 OFFSET 2000000;

-- distinct_on
SELECT count(*), sum(title_id) FROM (SELECT DISTINCT ON (viewer) viewer, title_id FROM plays ORDER BY viewer, serial);

-- centred_average
SELECT sum(a), max(m) FROM (
  SELECT avg(bitrate) OVER w AS a, max(seconds) OVER w AS m FROM plays
  WINDOW w AS (PARTITION BY device ORDER BY serial ROWS BETWEEN 50 PRECEDING AND 50 FOLLOWING));

-- score_bands
SELECT b.low, count(*) FROM titles t JOIN (SELECT i * 0.25 AS low FROM generate_series(4, 39) s(i)) b
ON t.score >= b.low AND t.score < b.low + 0.5 GROUP BY b.low;
