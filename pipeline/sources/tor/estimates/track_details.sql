SELECT
    id & ~:last,
    type,
    begin,
    end,
    (SELECT end FROM intervals WHERE id <= (firsts.id | :last) ORDER BY id DESC LIMIT 1)
FROM firsts CROSS JOIN intervals USING (id)
