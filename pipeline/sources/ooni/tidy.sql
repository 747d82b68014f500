-- A measurement that was read as format 1 gives way to the same one read again. Format 1 lost some
-- inputs and results, so the two may have different ids.
DELETE FROM measurements WHERE id IN (
    WITH named AS MATERIALIZED (
        SELECT measurements.id, read_as, coalesce(report_filename, report_id) AS report, position,
            measurement_start_time, input
        FROM measurements JOIN reports ON measurements.report = reports.id
        WHERE EXISTS (SELECT 1 FROM measurements WHERE read_as = 1)
    )
    SELECT old.id FROM named AS old JOIN named AS new USING (report, measurement_start_time)
    WHERE old.read_as = 1 AND new.read_as > 1 AND old.position IS new.position
        AND (old.position NOT NULL OR old.input IS NULL OR old.input IS new.input)
);

-- So does its report, where the id that was derived for it has changed.
DELETE FROM reports
WHERE report_id GLOB 'derived_*'
    AND id NOT IN (SELECT report FROM measurements)
    AND (report_filename, start_time) IN (
        SELECT report_filename, start_time FROM reports
        WHERE id IN (SELECT report FROM measurements)
    );
