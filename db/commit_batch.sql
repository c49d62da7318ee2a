-- Writes one batch, and says whether it is in the database. Sending a batch twice is harmless.
-- False means that another server has taken over. It lives in the session, not in the schema.
-- Arrays are unnested in a select list, which streams them: in FROM they would be copied first.
CREATE FUNCTION pg_temp.commit_batch(
    own_epoch bigint, batch bigint, now bigint, new_next_job bigint, new_next_accounting bigint,
    new_next_event bigint,
    job_ids bigint[], job_ends bigint[], job_owners bytea[], job_contents bytea[], job_records bytea[],
    subjob_jobs bigint[], subjob_indices bigint[], subjob_ends bigint[], subjob_records bytea[],
    accounting_serials bigint[], accounting_jobs bigint[], accounting_times bigint[], lines bytea[],
    line_owners bytea[],
    object_keys bytea[], object_records bytea[],
    hashes bytea[], bodies bytea[],
    tokens bytea[], frames bytea[],
    erased bigint[],
    job_numbers bigint[], job_texts bytea[], charge_numbers bigint[], charge_texts bytea[]
) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    last_end bigint;
BEGIN
    UPDATE quiver.writer
    SET sequence = batch, next_job = new_next_job, next_accounting = new_next_accounting,
        next_event = new_next_event
    WHERE epoch = own_epoch AND sequence = batch - 1;
    IF NOT FOUND THEN
        -- An update, so that this transaction too waits for the disk and for a replica.
        UPDATE quiver.writer SET sequence = batch WHERE epoch = own_epoch AND sequence = batch;
        RETURN FOUND;
    END IF;

    IF cardinality(job_ids) > 0 THEN
        INSERT INTO quiver.job (id, finished, owner, contents, record)
        SELECT unnest(job_ids), nullif(unnest(job_ends), 0), unnest(job_owners),
            unnest(job_contents), unnest(job_records)
        ON CONFLICT (id) DO UPDATE
        SET finished = excluded.finished, contents = excluded.contents, record = excluded.record;
    END IF;

    IF cardinality(subjob_jobs) > 0 THEN
        INSERT INTO quiver.subjob (job, index, finished, record)
        SELECT unnest(subjob_jobs), unnest(subjob_indices), nullif(unnest(subjob_ends), 0),
            unnest(subjob_records)
        ON CONFLICT (job, index) DO UPDATE SET finished = excluded.finished, record = excluded.record;
    END IF;

    IF cardinality(accounting_serials) > 0 THEN
        INSERT INTO quiver.accounting (serial, job, at, line, owner)
        SELECT unnest(accounting_serials), unnest(accounting_jobs), unnest(accounting_times),
            unnest(lines), unnest(line_owners);
    END IF;

    IF cardinality(object_keys) > 0 THEN
        DELETE FROM quiver.object USING unnest(object_keys, object_records) AS row (key, record)
        WHERE object.key = row.key AND row.record = '';
        INSERT INTO quiver.object (key, record)
        SELECT * FROM unnest(object_keys, object_records) AS row (key, record) WHERE record <> ''
        ON CONFLICT (key) DO UPDATE SET record = excluded.record;
    END IF;

    IF cardinality(hashes) > 0 THEN
        INSERT INTO quiver.content (hash, stored, body)
        SELECT DISTINCT ON (hash) hash, now, body FROM unnest(hashes, bodies) AS row (hash, body)
        ON CONFLICT (hash) DO UPDATE SET stored = excluded.stored;
    END IF;

    IF cardinality(tokens) > 0 THEN
        INSERT INTO quiver.reply (token, stored, frame)
        SELECT unnest(tokens), now, unnest(frames)
        ON CONFLICT (token) DO NOTHING;
    END IF;

    IF cardinality(job_numbers) + cardinality(charge_numbers) + cardinality(erased) > 0 THEN
        INSERT INTO quiver.unfiled
        VALUES (batch, job_numbers, job_texts, charge_numbers, charge_texts, erased);
    END IF;

    -- An hour ahead, so that a content that many jobs share is seldom written.
    IF cardinality(job_numbers) > 0 THEN
        last_end := (SELECT max(ended) FROM unnest(job_ends) AS ended);
        UPDATE quiver.content SET used_until = last_end + 3600
        WHERE used_until < last_end AND hash = ANY (ARRAY(
            SELECT substring(contents FROM generate_series(1, length(contents), 32) FOR 32)
            FROM (SELECT unnest(job_ends), unnest(job_contents)) AS row (ended, contents)
            WHERE ended <> 0 GROUP BY contents));
    END IF;

    IF cardinality(erased) > 0 THEN
        DELETE FROM quiver.job WHERE id = ANY (erased);
        DELETE FROM quiver.subjob WHERE job = ANY (erased);
    END IF;
    RETURN true;
END
$$;
