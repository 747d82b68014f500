-- The first id of each track of some bridges.
WITH firsts (id) AS (
    SELECT min(intervals.id)
    FROM descriptors JOIN intervals ON descriptor = descriptors.id
    WHERE {chosen}
    GROUP BY intervals.id | {last}
)
