SELECT
    id & ~{last},
    type,
    unixepoch(begin) AS begin,
    unixepoch(end),
    (
        SELECT unixepoch(end) FROM intervals WHERE id <= (firsts.id | {last}) ORDER BY id DESC LIMIT 1
    ) AS last_end
FROM firsts CROSS JOIN intervals USING (id)
