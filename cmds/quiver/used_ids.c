#include "cmds/quiver/used_ids.h"

#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>

#include "common/pbs/id_limits.h"
#include "common/pbs/log_record.h"

enum {
    DAY_SECONDS = 24 * 60 * 60,
    BUSY_FACTOR = 10, /* times the busiest day, for each day since the backup */
    SAMPLE_STEP = 100,
};

static int64_t highest_in(const char *path)
{
    struct error err;
    AUTO_LINES struct lines *lines = lines_open(path, &err);
    AUTO_LOG_RECORD struct log_record record = {0};
    int64_t highest = 0, id = 0;
    for (enum read_result result = READ_OK; lines && result != READ_END && result != READ_FAILED;) {
        result = log_record_read(lines, &record, &err);
        const char *digits = result == READ_OK ? record.id : "";
        if (text_scan_digits(&digits, &id) && id > highest)
            highest = id;
    }
    return highest;
}

int64_t highest_logged_id(const struct home *home, int64_t since_ms)
{
    int64_t highest = 0;
    use_file_rights_of(&home->service);
    AUTO_STRINGS strings paths = files_under("server_priv/accounting");
    vec_each(path, &paths) {
        struct stat file;
        bool recent = stat(*path, &file) == 0 && file.st_mtime + 1 >= since_ms / 1000;
        int64_t id = recent ? highest_in(*path) : 0;
        highest = id > highest ? id : highest;
    }
    use_file_rights_of(&home->owner);
    return highest;
}

char *skip_ids_statement(int64_t highest_known, int64_t age_ms)
{
    /* A cluster can take thousands of jobs in a second, but does not in every second. So this grows
     * ever more slowly, and ids stay far below the 2^31 that accounting tools can store. */
    double seconds = (double)age_ms / 1000;
    int64_t bursts = (int64_t)(LEAST_ID_SKIP * sqrt(1 + seconds));
    int64_t busy_days = (int64_t)ceil(seconds / DAY_SECONDS) * BUSY_FACTOR;
    /* A day's jobs are counted from every hundredth id, by the time of its first record. */
    return xasprintf(
        "WITH RECURSIVE sample (job, at) AS (VALUES (0::bigint, NULL::bigint) UNION ALL"
        " SELECT next.* FROM sample, LATERAL (SELECT job, at FROM quiver.accounting"
        " WHERE job >= sample.job + %d ORDER BY job, serial LIMIT 1) AS next),"
        " days AS (SELECT count(at) * %d AS jobs FROM sample GROUP BY at / %d)"
        " UPDATE quiver.writer SET next_job = greatest(%" PRId64 ","
        " next_job + %" PRId64 " + %" PRId64 " * (SELECT max(jobs) FROM days))",
        SAMPLE_STEP, SAMPLE_STEP, DAY_SECONDS, highest_known + LEAST_ID_SKIP, bursts, busy_days);
}
