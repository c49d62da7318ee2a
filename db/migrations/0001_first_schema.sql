-- Whatever a user chose is bytea, so that no byte can abort a batch. A record is a MessagePack
-- map. PostgreSQL is kept from compressing rows that fit a page, which would slow every commit;
-- a long `record` or `line` comes packed instead, as db/packing.c describes.
-- Times are seconds since 1970.

-- One row. A server raises the epoch when it starts, and every batch raises the sequence.
-- On a site's database the row is also a lease: db/lease.h describes the last five columns.
CREATE TABLE quiver.writer (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    epoch bigint NOT NULL,
    sequence bigint NOT NULL,
    next_job bigint NOT NULL,
    next_accounting bigint NOT NULL,
    lease_end timestamptz NOT NULL DEFAULT '-infinity',
    home text NOT NULL DEFAULT '',
    name text NOT NULL DEFAULT '',
    address text NOT NULL DEFAULT '',
    authority text NOT NULL DEFAULT ''
);
INSERT INTO quiver.writer (epoch, sequence, next_job, next_accounting) VALUES (0, 0, 1, 1);

-- What qmgr manages. The key is KIND/NAME.
CREATE TABLE quiver.object (
    key bytea PRIMARY KEY,
    created bigint GENERATED ALWAYS AS IDENTITY,
    record bytea NOT NULL
);

CREATE TABLE quiver.job (
    id bigint PRIMARY KEY,
    finished bigint,
    owner bytea NOT NULL,
    contents bytea NOT NULL, -- the hashes that the record refers to, end to end
    record bytea NOT NULL
) WITH (fillfactor = 70, toast_tuple_target = 8160);
CREATE INDEX job_finished ON quiver.job (finished);
-- Without it, each page of `qstat -x` would read all the live jobs that follow its cursor.
CREATE INDEX job_history ON quiver.job (id) WHERE finished IS NOT NULL;

-- The latest run of each subjob that was started.
CREATE TABLE quiver.subjob (
    job bigint,
    index bigint,
    finished bigint,
    record bytea NOT NULL,
    PRIMARY KEY (job, index)
) WITH (fillfactor = 70);
CREATE INDEX subjob_live ON quiver.subjob (job) WHERE finished IS NULL;

-- Scripts, environments and command lines, by SHA-256.
CREATE TABLE quiver.content (
    hash bytea PRIMARY KEY,
    stored bigint NOT NULL,
    body bytea NOT NULL
);

CREATE TABLE quiver.accounting (
    serial bigint PRIMARY KEY,
    job bigint NOT NULL,
    at bigint NOT NULL,
    line bytea NOT NULL, -- one or more, each with its newline
    owner bytea NOT NULL -- empty for a reservation
) WITH (toast_tuple_target = 8160);
CREATE INDEX accounting_job ON quiver.accounting (job, serial);

-- The replies to recent changes, for a command that asks again.
CREATE TABLE quiver.reply (
    token bytea PRIMARY KEY,
    stored bigint NOT NULL,
    frame bytea NOT NULL
);
