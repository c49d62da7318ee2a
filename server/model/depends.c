#include "server/model/depends.h"

#include <sys/param.h>

#include "common/base/table.h"

const char *depend_kind_name(enum depend_kind kind, bool before)
{
    static const char *const names[][2] = {
        [DEPEND_AFTER] = {"after", "before"},
        [DEPEND_AFTER_OK] = {"afterok", "beforeok"},
        [DEPEND_AFTER_NOT_OK] = {"afternotok", "beforenotok"},
        [DEPEND_AFTER_ANY] = {"afterany", "beforeany"},
        [DEPEND_RUN_ONE] = {"runone", "runone"},
        [DEPEND_AFTER_CORR] = {"aftercorr", "beforecorr"},
    };
    return names[kind][before];
}

enum depend_stage depend_stage_of(enum depend_kind kind)
{
    if (kind == DEPEND_AFTER_CORR)
        return STAGE_EACH;
    return kind == DEPEND_AFTER ? STAGE_START : kind == DEPEND_RUN_ONE ? STAGE_RIVAL : STAGE_END;
}

uint32_t depends_add_need(struct depends *depends, struct dependency need)
{
    depends->open += need.state != NEED_MET;
    depends->blocking += need_blocks(&need);
    vec_push(&depends->needs, need);
    return (uint32_t)depends->needs.count - 1;
}

void depends_set_state(struct depends *depends, struct dependency *need, enum need_state state)
{
    depends->open -= need->state != NEED_MET;
    depends->blocking -= need_blocks(need);
    need->state = state;
    depends->open += need->state != NEED_MET;
    depends->blocking += need_blocks(need);
}

void depends_drop_needs(struct depends *depends)
{
    vec_free(&depends->needs);
    depends->outdated = depends->outdated || depends->apart;
    depends->open = depends->blocking = depends->apart = 0;
}

void depends_meet(struct depends *depends, struct dependency *need)
{
    depends_set_state(depends, need, NEED_MET);
    if (!depends->open)
        depends_drop_needs(depends);
}

struct dependents *dependents_find(struct depends *depends, int64_t index)
{
    if (!depends || index < 0)
        return depends ? &depends->dependents : NULL;
    struct subjob_dependents *subjob = table_find_key(depends->subjobs, index);
    return subjob ? &subjob->dependents : NULL;
}

struct dependents *dependents_open(struct depends *depends, int64_t index)
{
    struct dependents *found = dependents_find(depends, index);
    if (found)
        return found;
    struct subjob_dependents *subjob = NEW(struct subjob_dependents);
    subjob->index = index;
    HASH_ADD(hh, depends->subjobs, index, sizeof index, subjob);
    return &subjob->dependents;
}

void dependencies_append(dependency_list *list, const dependency_list *more, size_t most)
{
    size_t count = MIN(more->count, most - list->count);
    if (!count)
        return;
    if (list->count + count > list->capacity) {
        list->capacity = 2 * list->count + count;
        list->items = xrealloc(list->items, list->capacity * vec_item_size(list));
    }
    memcpy(list->items + list->count, more->items, count * vec_item_size(list));
    list->count += count;
}

static void gather(dependency_list *all, const struct dependents *dependents, size_t most)
{
    for (enum depend_stage stage = 0; stage < STAGE_COUNT; stage++)
        dependencies_append(all, &dependents->of[stage], most);
}

static int compare_dependents(const void *a, const void *b)
{
    const struct dependency *left = a, *right = b;
    if (left->job != right->job)
        return left->job < right->job ? -1 : 1;
    return (int)left->seat - (int)right->seat;
}

dependency_list dependents_list(const struct depends *depends, size_t most)
{
    dependency_list all = {0};
    gather(&all, &depends->dependents, most);
    for (const struct subjob_dependents *subjob = depends->subjobs; subjob && all.count < most;
         subjob = subjob->hh.next)
        gather(&all, &subjob->dependents, most);
    size_t sorted = 1;
    while (sorted < all.count && compare_dependents(&all.items[sorted - 1], &all.items[sorted]) < 0)
        sorted++;
    if (sorted < all.count)
        qsort(all.items, all.count, vec_item_size(&all), compare_dependents);
    return all;
}

static void dependents_free(struct dependents *dependents)
{
    for (enum depend_stage stage = 0; stage < STAGE_COUNT; stage++)
        vec_free(&dependents->of[stage]);
}

static void subjob_free(struct subjob_dependents *subjob)
{
    dependents_free(&subjob->dependents);
    free(subjob);
}

void depends_free(struct depends *depends)
{
    if (!depends)
        return;
    vec_free(&depends->needs);
    dependents_free(&depends->dependents);
    table_clear(depends->subjobs, subjob_free);
    free(depends);
}
