#include "server/model/indices.h"

enum {
    FEW = 64
};

bool indices_are_few(const rangeset *named)
{
    return rangeset_size(named) <= FEW;
}

rangeset index_alone(int64_t index)
{
    rangeset set = {0};
    rangeset_add(&set, index);
    return set;
}

rangeset indices_among(const rangeset *set, const rangeset *named)
{
    rangeset common = {0};
    if (!indices_are_few(named)) {
        AUTO_RANGESET rangeset rest = rangeset_copy(set);
        return rangeset_take(&rest, named);
    }
    each_index(index, named)
        if (rangeset_contains(set, index))
            rangeset_add(&common, index);
    return common;
}

void indices_remove(rangeset *set, const rangeset *named)
{
    if (indices_are_few(named)) {
        each_index(index, named)
            rangeset_remove(set, index);
        return;
    }
    rangeset taken = rangeset_take(set, named);
    rangeset_free(&taken);
}

void indices_add(rangeset *set, const rangeset *named, const rangeset *whole)
{
    if (indices_are_few(named)) {
        each_index(index, named)
            rangeset_add(set, index);
        return;
    }
    AUTO_RANGESET rangeset neither = rangeset_copy(whole);
    indices_remove(&neither, set);
    indices_remove(&neither, named);
    rangeset_free(set);
    *set = rangeset_copy(whole);
    indices_remove(set, &neither);
}
