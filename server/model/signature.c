#include "server/model/signature.h"

#include <sys/param.h>

#include "server/model/shape.h"

/* A state's bit is its position. */
static const char state_letters[] = "QHWRSBXF";

/* Where each column's bits lie, and how many of them a text sets. Since every text sets as many,
 * one's bits are among another's only if they are the same. A queue sets few, as a set has several.
 */
static const struct field {
    unsigned first, width, set;
} fields[COLUMN_COUNT] = {
    [COLUMN_OWNER] = {8, 15, 7},
    [COLUMN_NAME] = {23, 16, 8},
    [COLUMN_PROJECT] = {39, 10, 5},
    [COLUMN_QUEUE] = {49, 15, 4},
};

static uint64_t text_bits(enum column column, const char *text)
{
    const uint64_t multiplier = 0x9e3779b97f4a7c15;
    const struct field *field = &fields[column];
    uint64_t hash = 1, bits = 0;
    for (size_t i = 0; text && text[i] && i < MAX_COLUMN_SIZE; i++)
        hash = (hash ^ (unsigned char)text[i]) * multiplier;
    for (unsigned count = 0; count < field->set;) {
        hash = hash * multiplier + 1;
        uint64_t bit = UINT64_C(1) << (field->first + ((hash >> 32) * field->width >> 32));
        count += !(bits & bit);
        bits |= bit;
    }
    return bits;
}

static uint64_t state_bits(const char *letters)
{
    uint64_t bits = 0;
    for (size_t i = 0; state_letters[i]; i++)
        bits |= (uint64_t)(strchr(letters, state_letters[i]) != NULL) << i;
    return bits;
}

/* The letters that the job or its subjobs may show until it next changes. A start shows as Q while
 * hooks may withdraw it. */
static const char *possible_states(const struct job *job)
{
    static const char *const plain[JOB_STATE_COUNT] = {
        [JOB_QUEUED] = "Q", [JOB_HELD] = "H", [JOB_WAITING] = "W", [JOB_FINISHED] = "F"};
    if (job->array && !job->finished)
        return job->active_runs || job->state == JOB_BEGUN ? "QHWRSBX" : "QHWX";
    return job->active_runs ? "QHWRS" : plain[job->state] ? plain[job->state] : state_letters;
}

uint64_t job_signature(const struct job *job)
{
    uint64_t bits = state_bits(possible_states(job)) | text_bits(COLUMN_OWNER, job->owner.user) |
                    text_bits(COLUMN_NAME, job_attribute(job, JOB_NAME)) |
                    text_bits(COLUMN_PROJECT, job_attribute(job, JOB_PROJECT));
    const char *last = NULL, *last_first = NULL;
    vec_each(member, &job->members) {
        if (member->shape->queue != last)
            bits |= text_bits(COLUMN_QUEUE, last = member->shape->queue);
        if (job_is_set(job) && member->first_queue != last_first)
            bits |= text_bits(COLUMN_QUEUE, last_first = member->first_queue);
    }
    return bits;
}

void job_times(const struct job *job, int64_t times[JOB_TIME_COUNT])
{
    const struct run *run = job->array ? NULL : job->runs;
    int64_t started = job->array ? job->array->begun : run && run->sites.count ? run->started : 0;
    const int64_t all[JOB_TIME_COUNT] = {job->created, job->queued, job->eligible_ms / 1000,
                                         started, job->finished ? job->finished : job->modified};
    memcpy(times, all, sizeof all);
}

struct outline job_outline(const struct job *job)
{
    struct outline outline = {.signature = job_signature(job)};
    job_times(job, outline.earliest);
    job_times(job, outline.latest);
    return outline;
}

void outline_widen(struct outline *outline, const struct outline *more)
{
    outline->signature |= more->signature;
    for (size_t i = 0; i < JOB_TIME_COUNT; i++) {
        if (more->earliest[i] &&
            (!outline->earliest[i] || more->earliest[i] < outline->earliest[i]))
            outline->earliest[i] = more->earliest[i];
        outline->latest[i] = MAX(outline->latest[i], more->latest[i]);
    }
}

struct sieve sieve_of_states(const char *letters)
{
    struct sieve sieve = {.any = state_bits(letters ? letters : state_letters), .cost = 1};
    for (size_t i = 0; i < JOB_TIME_COUNT; i++) {
        sieve.least[i] = INT64_MIN;
        sieve.most[i] = INT64_MAX;
    }
    return sieve;
}

static void require_one_of(struct sieve *sieve, enum column column, const strings *texts)
{
    signature_list choice = {0};
    if (texts->count == 1) {
        sieve->all |= text_bits(column, texts->items[0]);
        return;
    }
    vec_each(text, texts)
        vec_push(&choice, text_bits(column, *text));
    vec_push(&sieve->choices, choice);
    sieve->cost += choice.count;
}

void sieve_require(struct sieve *sieve, const struct condition *condition)
{
    enum column column = condition->column;
    if (fields[column].set) {
        require_one_of(sieve, column, &condition->texts);
    } else if (column >= COLUMN_CREATED && column <= COLUMN_FINISHED) {
        size_t i = column - COLUMN_CREATED;
        sieve->least[i] = MAX(sieve->least[i], condition->least);
        sieve->most[i] = MIN(sieve->most[i], condition->most);
    }
}

void sieve_free(struct sieve *sieve)
{
    vec_each(choice, &sieve->choices)
        vec_free(choice);
    vec_free(&sieve->choices);
}

static bool has_one_of(uint64_t signature, const signature_list *choice)
{
    vec_each(bits, choice)
        if ((signature & *bits) == *bits)
            return true;
    return false;
}

bool sieve_passes_choices(const struct sieve *sieve, uint64_t signature)
{
    vec_each(choice, &sieve->choices)
        if (!has_one_of(signature, choice))
            return false;
    return true;
}

/* An outline does not tell whether a time is 0 in any job. */
bool sieve_passes_outline(const struct sieve *sieve, const struct outline *outline)
{
    for (size_t i = 0; i < JOB_TIME_COUNT; i++)
        if (sieve->least[i] > 0 &&
            (outline->latest[i] < sieve->least[i] || outline->earliest[i] > sieve->most[i]))
            return false;
    return sieve_passes(sieve, outline->signature);
}
