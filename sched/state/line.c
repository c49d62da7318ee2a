#include "sched/state/line.h"

#include <assert.h>

#include "sched/state/batch.h"

enum {
    BLOCK_SIZE = 256
};

typedef bool is_before(const struct member *member, const struct line_key *key);

static bool before_by_turn(const struct member *member, const struct line_key *key)
{
    return turn_before(&member->item.turn, &key->turn);
}

static bool before_by_owner(const struct member *member, const struct line_key *key)
{
    const struct candidate *job = member->candidate;
    if (job->identity.owner != key->owner)
        return (uintptr_t)job->identity.owner < (uintptr_t)key->owner;
    if (job->priority != key->priority && turns_are_level(&member->item.turn, &key->turn))
        return job->priority > key->priority;
    return before_by_turn(member, key);
}

/* Past the last member, that is the end of the last block. */
static struct line_walk seek(const line_list *list, is_before *before, struct line_key key)
{
    struct line_walk walk = {.list = list};
    if (!list->count)
        return walk;
    for (size_t high = list->count - 1; walk.block < high;) {
        size_t middle = (walk.block + high) / 2;
        if (before(list->items[middle + 1].items[0], &key))
            walk.block = middle + 1;
        else
            high = middle;
    }
    const line_block *block = &list->items[walk.block];
    for (size_t high = block->count; walk.at < high;) {
        size_t middle = (walk.at + high) / 2;
        if (before(block->items[middle], &key))
            walk.at = middle + 1;
        else
            high = middle;
    }
    return walk;
}

struct member *line_next(struct line_walk *walk)
{
    for (; walk->block < walk->list->count; walk->block++, walk->at = 0)
        if (walk->at < walk->list->items[walk->block].count)
            return walk->list->items[walk->block].items[walk->at++];
    return NULL;
}

struct line_walk line_by_turn(const struct line *line, const struct turn *from)
{
    return from ? seek(&line->by_turn, before_by_turn, (struct line_key){.turn = *from})
                : (struct line_walk){.list = &line->by_turn};
}

struct line_walk line_by_owner(const struct line *line, struct line_key from)
{
    return seek(&line->by_owner, before_by_owner, from);
}

const struct member *line_last(const struct line *line)
{
    if (!line->by_turn.count)
        return NULL;
    const line_block *block = &line->by_turn.items[line->by_turn.count - 1];
    return block->items[block->count - 1];
}

static struct line_key key_of(const struct member *member)
{
    const struct candidate *job = member->candidate;
    return (struct line_key){job->identity.owner, job->priority, member->item.turn};
}

static void split(line_list *list, size_t index)
{
    line_block *full = &list->items[index], rest = {0};
    for (size_t i = BLOCK_SIZE / 2; i < full->count; i++)
        vec_push(&rest, full->items[i]);
    full->count = BLOCK_SIZE / 2;
    vec_insert(list, index + 1, rest);
}

static void list_add(line_list *list, is_before *before, struct member *member)
{
    struct line_walk walk = seek(list, before, key_of(member));
    if (!list->count)
        vec_push(list, (line_block){0});
    line_block *block = &list->items[walk.block];
    vec_insert(block, walk.at, member);
    if (block->count == BLOCK_SIZE)
        split(list, walk.block);
}

/* A job that is both a candidate and upcoming has the same turn twice. */
static void list_remove(line_list *list, is_before *before, const struct member *member)
{
    struct line_walk walk = seek(list, before, key_of(member));
    for (const struct member *found = NULL; found != member;) {
        found = line_next(&walk);
        assert(found);
    }
    line_block *block = &list->items[walk.block];
    vec_remove(block, walk.at - 1);
    if (block->count)
        return;
    vec_free(block);
    vec_remove(list, walk.block);
    if (!list->count)
        vec_free(list);
}

static void add_member(struct line *line, struct member *member)
{
    list_add(&line->by_turn, before_by_turn, member);
    list_add(&line->by_owner, before_by_owner, member);
}

static void remove_member(struct line *line, const struct member *member)
{
    list_remove(&line->by_turn, before_by_turn, member);
    list_remove(&line->by_owner, before_by_owner, member);
}

void line_add(struct line *line, struct candidate *job)
{
    if (job->in_line)
        return;
    job->in_line = true;
    member_each(member, job)
        add_member(line, member);
}

/* The same for members that are level, and close for those that are nearly so. */
static uint64_t group_of(const struct turn *turn)
{
    uint64_t bits = 0;
    memcpy(&bits, &turn->score, sizeof bits);
    return !bits && turn->level && turn->level->key_count ? (uint64_t)turn->level->keys[0] : ~bits;
}

void line_add_all(struct line *line, const candidate_list *jobs)
{
    item_batch batch = {0};
    vec_each(job, jobs) {
        (*job)->in_line = true;
        member_each(member, *job)
            vec_push(&batch, (struct batch_item){group_of(&member->item.turn),
                                                 (uint64_t)member->item.turn.rank, member});
    }
    batch_sort(&batch);
    vec_each(item, &batch) {
        struct member *member = item->thing;
        list_add(&line->by_turn, before_by_turn, member);
        item->group = (uintptr_t)member->candidate->identity.owner;
        item->place = (uint64_t)(item - batch.items);
    }
    batch_sort(&batch);
    vec_each(item, &batch)
        list_add(&line->by_owner, before_by_owner, item->thing);
    vec_free(&batch);
}

static void list_clear(line_list *list)
{
    vec_each(block, list)
        vec_free(block);
    vec_free(list);
}

void line_clear(struct line *line)
{
    struct line_walk walk = line_by_turn(line, NULL);
    for (struct member *member = NULL; (member = line_next(&walk));)
        member->candidate->in_line = false;
    list_clear(&line->by_turn);
    list_clear(&line->by_owner);
}

void line_remove(struct line *line, struct candidate *job)
{
    if (!job->in_line)
        return;
    job->in_line = false;
    member_each(member, job)
        remove_member(line, member);
}

void line_set_rank(struct line *line, struct member *member, int64_t rank)
{
    if (member->candidate->in_line)
        remove_member(line, member);
    member->item.turn.rank = rank;
    if (member->candidate->in_line)
        add_member(line, member);
}
