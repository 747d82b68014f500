-- The first id of every track, by jumping from each track to the next.
WITH RECURSIVE firsts (id) AS (
    SELECT min(id) FROM intervals
    UNION ALL
    SELECT (SELECT min(id) FROM intervals WHERE id > (firsts.id | {last}))
    FROM firsts
    WHERE id IS NOT NULL
)
