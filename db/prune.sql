-- Drops history that ended before $1, and the replies and unused contents stored before $2.
-- Accounting rows are kept for good. Replies have no index by time, which every submission would
-- pay for. So they are read only if $3 is 0, which it is once a day, when half of them are due.
WITH expired AS (
    DELETE FROM quiver.history WHERE finished < $1 RETURNING id
), expired_jobs AS (
    DELETE FROM quiver.job USING expired WHERE job.id = expired.id
), expired_subjobs AS (
    DELETE FROM quiver.subjob USING expired WHERE subjob.job = expired.id
), old_replies AS (
    DELETE FROM quiver.reply WHERE $3::bigint = 0 AND stored < $2
), used AS (
    SELECT DISTINCT substring(contents FROM start FOR 32) AS hash
    FROM quiver.job, generate_series(1, length(contents), 32) AS start
    WHERE finished IS NULL
)
DELETE FROM quiver.content
WHERE used_until < $1 AND stored < $2
    AND NOT EXISTS (SELECT FROM used WHERE used.hash = content.hash)
