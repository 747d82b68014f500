-- Join the rows that one bridge has for one day. A sum of distinct bits is their bitwise OR.
CREATE TEMP TABLE joined AS
WITH RECURSIVE bits (bit) AS (SELECT 1 UNION ALL SELECT bit * 2 FROM bits WHERE bit < 1 << 23)
SELECT date, fingerprint, sum(DISTINCT hours & bit) AS hours
FROM (SELECT date, fingerprint FROM main.uptime GROUP BY date, fingerprint HAVING count(*) > 1)
JOIN main.uptime USING (date, fingerprint)
CROSS JOIN bits
GROUP BY date, fingerprint;

DELETE FROM main.uptime WHERE (date, fingerprint) IN (SELECT date, fingerprint FROM joined);
INSERT INTO main.uptime SELECT * FROM joined;
DROP TABLE joined;
