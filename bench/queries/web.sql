-- daily_traffic
SELECT EventDate, count(*) AS views, sum(IsRefresh) AS refreshes FROM hits GROUP BY EventDate ORDER BY EventDate;

-- hourly_visitors
SELECT extract(hour FROM EventTime) AS h, count(DISTINCT UserID) FROM hits GROUP BY h ORDER BY h;

-- wide_screens
SELECT avg(WindowClientWidth), max(WindowClientHeight) FROM hits WHERE ResolutionWidth BETWEEN 1700 AND 2000;

-- one_site
SELECT RegionID, count(*) AS views FROM hits WHERE CounterID = 174 GROUP BY RegionID ORDER BY views DESC, RegionID LIMIT 20;

-- secure_share
SELECT sum(CASE WHEN URL LIKE 'https%' THEN 1 ELSE 0 END), count(*) FROM hits;

-- referrer_search
SELECT count(*) FROM hits WHERE Referer LIKE '%sort=mar%' AND IsLink = 0;

-- popular_titles
SELECT Title, count(*) AS views FROM hits GROUP BY Title ORDER BY views DESC, Title LIMIT 20;

-- busy_addresses
SELECT ClientIP, EventDate, count(*) AS views FROM hits GROUP BY ClientIP, EventDate ORDER BY views DESC, 1, 2 LIMIT 20;

-- latest_downloads
SELECT EventTime, WatchID, URL, Title FROM hits WHERE IsDownload = 1 ORDER BY EventTime DESC, WatchID LIMIT 50;

-- visits_per_user
SELECT views, count(*) AS users FROM (SELECT UserID, count(*) AS views FROM hits GROUP BY UserID) t
GROUP BY views ORDER BY views LIMIT 30;

-- long_phrases
SELECT length(SearchPhrase) AS letters, count(*) FROM hits WHERE SearchEngineID > 0 GROUP BY letters ORDER BY letters;

-- phone_models
SELECT DISTINCT MobilePhoneModel, TraficSourceID FROM hits WHERE MobilePhone > 20 ORDER BY 1, 2;
