#include "common/pbs/policy_words.h"

static const char *const directions[] = {"LOW", "HIGH"};
static const char *const amounts[] = {
    [SORT_TOTAL] = "total", [SORT_ASSIGNED] = "assigned", [SORT_UNUSED] = "unused"};
static const char *const set_criteria[] = {"start_one", "finish_one"};
static const char *const array_criteria[] = {"run_all", "first_success"};

bool node_sort_key_parse(const char *text, struct node_sort_key *key)
{
    AUTO_STRINGS strings words = text_split(text, ' ');
    if (words.count < 2 || words.count > 3 || strlen(words.items[0]) >= sizeof key->resource)
        return false;
    int direction = text_choice(words.items[1], directions, COUNT_OF(directions));
    int amount =
        words.count == 3 ? text_choice(words.items[2], amounts, COUNT_OF(amounts)) : SORT_TOTAL;
    if (direction < 0 || amount < 0)
        return false;
    *key = (struct node_sort_key){.high_first = direction, .amount = amount};
    memcpy(key->resource, words.items[0], strlen(words.items[0]));
    return true;
}

bool job_sort_key_parse(const char *text, struct job_sort_key *key)
{
    static const char *const specials[] = {"job_priority", "preempt_priority", "fair_share_perc",
                                           "fairshare_perc"};
    static const int meanings[] = {SORT_BY_JOB_PRIORITY, SORT_BY_PREEMPT_PRIORITY, SORT_BY_SHARE,
                                   SORT_BY_SHARE};
    AUTO_FREE char *plain = xstrdup(text);
    for (char *at = plain; (at = strpbrk(at, "\"\t"));)
        *at = ' ';
    AUTO_STRINGS strings words = text_split(plain, ' ');
    if (words.count < 2 || words.count > 3 || strlen(words.items[0]) >= sizeof key->resource ||
        (words.count == 3 && strcasecmp(words.items[2], "all") != 0))
        return false;
    int direction = text_choice(words.items[1], directions, COUNT_OF(directions));
    int special = text_choice(words.items[0], specials, COUNT_OF(specials));
    *key = (struct job_sort_key){.high_first = direction > 0,
                                 .by = special < 0 ? SORT_BY_RESOURCE : meanings[special]};
    memcpy(key->resource, words.items[0], strlen(words.items[0]));
    return direction >= 0;
}

bool order_reads_usage(const char *formula)
{
    return text_has_word(formula, "fairshare_factor") ||
           text_has_word(formula, "fairshare_tree_usage");
}

bool order_reads_shares(const char *formula, const char *keys)
{
    AUTO_STRINGS strings texts = text_split(keys, ',');
    struct job_sort_key key;
    vec_each(text, &texts)
        if (job_sort_key_parse(*text, &key) && key.by == SORT_BY_SHARE)
            return true;
    return order_reads_usage(formula) || text_has_word(formula, "fairshare_perc") ||
           text_has_word(formula, "fair_share_perc");
}

bool run_criteria_parse(const char *text, struct run_criteria *criteria)
{
    AUTO_STRINGS strings words = text_split(text, ',');
    bool for_set = false;
    *criteria = (struct run_criteria){0};
    vec_each(word, &words) {
        int of_set = text_choice(*word, set_criteria, COUNT_OF(set_criteria));
        int of_array = text_choice(*word, array_criteria, COUNT_OF(array_criteria));
        bool *seen = of_set >= 0 ? &for_set : &criteria->for_array;
        if (*seen || (of_set < 0 && of_array < 0))
            return false;
        *seen = true;
        criteria->finish_one |= of_set == 1;
        criteria->first_success |= of_array == 1;
    }
    return !text || words.count > 0;
}
