-- The columns that are searched. They have tables of their own, which are written when a job or a
-- run ends: so a live job pays for none of these indexes, and a scan reads no records.
-- db/startup.c fills both from the records. Texts are cut to 255 bytes, and a missing time is 0.

-- A row for each finished job in quiver.job.
CREATE TABLE quiver.history (
    id bigint PRIMARY KEY,
    created bigint NOT NULL,
    queued bigint NOT NULL,
    eligible bigint NOT NULL,
    started bigint NOT NULL,
    finished bigint NOT NULL,
    exit_status bigint NOT NULL,
    owner bytea NOT NULL,
    queue bytea NOT NULL,
    project bytea NOT NULL,
    name bytea NOT NULL,
    state bytea NOT NULL -- succeeded, failed, deleted, aborted or damaged
);

-- A row for each E or R record of a run. `id` is the serial number of its row in quiver.accounting,
-- and `nth` orders those that share it. `state` is succeeded, failed or requeued. `packed` is all
-- that qacct reads of the record (common/pbs/charge.h).
CREATE TABLE quiver.charge (LIKE quiver.history, nth integer NOT NULL, packed bytea NOT NULL)
    WITH (toast_tuple_target = 8160);

CREATE INDEX history_owner ON quiver.history (owner, id);
CREATE INDEX history_queue ON quiver.history (queue, id);
CREATE INDEX history_name ON quiver.history (name, id);
CREATE INDEX history_state ON quiver.history (state, id) WHERE state <> 'succeeded';
CREATE INDEX history_project ON quiver.history (project, id)
    WHERE project <> '_pbs_project_default';
-- Not BRIN, whose ranges only widen once new rows take the place of pruned ones.
CREATE INDEX history_finished ON quiver.history (finished);
CREATE INDEX history_created ON quiver.history (created);
CREATE INDEX history_queued ON quiver.history (queued);
CREATE INDEX history_eligible ON quiver.history (eligible);
CREATE INDEX history_started ON quiver.history (started);

CREATE INDEX charge_id ON quiver.charge (id, nth);
CREATE INDEX charge_owner ON quiver.charge (owner, id, nth);
CREATE INDEX charge_state ON quiver.charge (state, id, nth) WHERE state <> 'succeeded';
CREATE INDEX charge_finished ON quiver.charge (finished);

-- The summaries of recent batches, and the ids that they erase. Replies wait for a commit, so it
-- writes only this one row, and db/summaries.sql pays for the indexes afterwards.
CREATE TABLE quiver.unfiled (
    sequence bigint NOT NULL,
    job_numbers bigint[] NOT NULL,
    job_texts bytea[] NOT NULL,
    charge_numbers bigint[] NOT NULL,
    charge_texts bytea[] NOT NULL,
    erased bigint[] NOT NULL
) WITH (toast_tuple_target = 8160);
ALTER TABLE quiver.unfiled
    ALTER job_numbers SET STORAGE EXTERNAL, ALTER job_texts SET STORAGE EXTERNAL,
    ALTER charge_numbers SET STORAGE EXTERNAL, ALTER charge_texts SET STORAGE EXTERNAL;

DROP INDEX quiver.job_finished, quiver.job_history;
CREATE INDEX job_live ON quiver.job (id) WHERE finished IS NULL;

-- No job in history that uses the content has finished later than this.
ALTER TABLE quiver.content ADD used_until bigint NOT NULL DEFAULT 0;
UPDATE quiver.content SET used_until = used.finished
FROM (
    SELECT substring(contents FROM start FOR 32) AS hash, max(finished) AS finished
    FROM quiver.job, generate_series(1, length(contents), 32) AS start
    WHERE finished IS NOT NULL GROUP BY 1
) AS used
WHERE content.hash = used.hash;
CREATE INDEX content_used_until ON quiver.content (used_until);

-- Above the number of every event that a client can have seen.
ALTER TABLE quiver.writer ADD next_event bigint NOT NULL DEFAULT 0;
