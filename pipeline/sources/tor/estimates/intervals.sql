SELECT intervals.id, unixepoch(begin), ranges.key, descriptor, precedence
FROM json_each('{ranges}') AS ranges
CROSS JOIN intervals ON intervals.id BETWEEN ranges.value ->> 0 AND ranges.value ->> 1
WHERE begin < '{end}'
