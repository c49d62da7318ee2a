-- Drops history that ended before $1, and the replies and unused contents stored before $2.
-- Accounting rows are kept for good. Replies have no index by time, which every submission would
-- pay for. So they are read only if $3 is 0, which it is once a day, when half of them are due.
-- Searches wait meanwhile, so it takes 2,000 jobs at a time. It answers whether to run it again,
-- and leaves replies and contents to the last round.
WITH expired AS (
    DELETE FROM quiver.history WHERE id = ANY (ARRAY(
        SELECT id FROM quiver.history WHERE finished < $1 ORDER BY finished LIMIT 2000))
    RETURNING id
), round AS (
    SELECT count(*) = 2000 AS again FROM expired
), expired_jobs AS (
    DELETE FROM quiver.job WHERE id = ANY (ARRAY(TABLE expired))
), expired_subjobs AS (
    DELETE FROM quiver.subjob WHERE job = ANY (ARRAY(TABLE expired))
), old_replies AS (
    DELETE FROM quiver.reply WHERE $3::bigint = 0 AND NOT (TABLE round) AND stored < $2
), used AS (
    SELECT DISTINCT substring(contents FROM start FOR 32) AS hash
    FROM quiver.job, generate_series(1, length(contents), 32) AS start
    WHERE finished IS NULL
), old_contents AS (
    DELETE FROM quiver.content
    WHERE NOT (TABLE round) AND used_until < $1 AND stored < $2
        AND NOT EXISTS (SELECT FROM used WHERE used.hash = content.hash)
)
TABLE round
