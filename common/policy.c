#include "common/policy.h"

#include <strings.h>

/* The word's place among the choices, or -1. */
static int choose(const char *word, const char *choices)
{
    AUTO_STRINGS strings words = text_split(choices, ' ');
    for (size_t i = 0; i < words.count; i++)
        if (strcasecmp(word, words.items[i]) == 0)
            return (int)i;
    return -1;
}

bool node_sort_key_parse(const char *text, struct node_sort_key *key)
{
    AUTO_STRINGS strings words = text_split(text, ' ');
    if (words.count < 2 || words.count > 3 || strlen(words.items[0]) >= sizeof key->resource)
        return false;
    int direction = choose(words.items[1], "LOW HIGH");
    int amount = words.count == 3 ? choose(words.items[2], "total assigned unused") : SORT_TOTAL;
    if (direction < 0 || amount < 0)
        return false;
    *key = (struct node_sort_key){.high_first = direction, .amount = amount};
    memcpy(key->resource, words.items[0], strlen(words.items[0]));
    return true;
}

bool run_criteria_parse(const char *text, struct run_criteria *criteria)
{
    AUTO_STRINGS strings words = text_split(text, ',');
    bool for_set = false;
    *criteria = (struct run_criteria){0};
    vec_each(word, &words) {
        int of_set = choose(*word, "start_one finish_one");
        int of_array = choose(*word, "run_all first_success");
        bool *seen = of_set >= 0 ? &for_set : &criteria->for_array;
        if (*seen || (of_set < 0 && of_array < 0))
            return false;
        *seen = true;
        criteria->finish_one |= of_set == 1;
        criteria->first_success |= of_array == 1;
    }
    return !text || words.count > 0;
}
