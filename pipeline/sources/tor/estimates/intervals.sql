SELECT intervals.id, unixepoch(begin), unixepoch(end), intervals.type, hex(fingerprint), {nickname}
FROM json_each('{ranges}') AS ranges
CROSS JOIN intervals ON intervals.id BETWEEN ranges.value ->> 0 AND ranges.value ->> 1
CROSS JOIN descriptors ON descriptors.id = descriptor
WHERE end > '{begin}' AND begin < '{end}' AND {chosen}
