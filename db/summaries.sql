-- Each array has a row for each summary, as db/rows.h describes one. Both functions live in the
-- session, not in the schema.
CREATE FUNCTION pg_temp.add_summaries(
    job_numbers bigint[], job_texts bytea[], charge_numbers bigint[], charge_texts bytea[]
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF cardinality(job_numbers) > 0 THEN
        INSERT INTO quiver.history
        SELECT job_numbers[i][1], job_numbers[i][2], job_numbers[i][3], job_numbers[i][4],
            job_numbers[i][5], job_numbers[i][6], job_numbers[i][7],
            job_texts[i][1], job_texts[i][2], job_texts[i][3], job_texts[i][4], job_texts[i][5]
        FROM generate_series(1, array_length(job_numbers, 1)) AS i
        ON CONFLICT (id) DO NOTHING;
    END IF;

    IF cardinality(charge_numbers) > 0 THEN
        INSERT INTO quiver.charge
        SELECT charge_numbers[i][1], charge_numbers[i][2], charge_numbers[i][3],
            charge_numbers[i][4], charge_numbers[i][5], charge_numbers[i][6], charge_numbers[i][7],
            charge_texts[i][1], charge_texts[i][2], charge_texts[i][3], charge_texts[i][4],
            charge_texts[i][5], i, charge_texts[i][6]
        FROM generate_series(1, array_length(charge_numbers, 1)) AS i;
    END IF;
END
$$;

-- Moves what commits have left in quiver.unfiled to the tables that are searched.
CREATE FUNCTION pg_temp.file_summaries() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    batch quiver.unfiled;
BEGIN
    FOR batch IN
        WITH taken AS (DELETE FROM quiver.unfiled RETURNING *) SELECT * FROM taken ORDER BY sequence
    LOOP
        PERFORM pg_temp.add_summaries(
            batch.job_numbers, batch.job_texts, batch.charge_numbers, batch.charge_texts);
        IF cardinality(batch.erased) > 0 THEN
            DELETE FROM quiver.history WHERE id = ANY (batch.erased);
        END IF;
    END LOOP;
END
$$;
