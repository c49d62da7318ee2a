#include "sched/time/steps.h"

struct steps steps_copy(const struct steps *steps)
{
    struct steps copy = {.width = steps->width, .count = steps->count};
    vec_each(word, &steps->words)
        vec_push(&copy.words, *word);
    return copy;
}

size_t steps_find(const struct steps *steps, int64_t time)
{
    size_t low = 0, high = steps->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (step_at(steps, middle)->time > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* A new step starts with the load of the one that follows it. */
size_t steps_open(struct steps *steps, size_t width, int64_t time)
{
    steps->width = width;
    size_t index = steps_find(steps, time - 1), size = step_words(steps);
    if (index < steps->count && step_at(steps, index)->time == time)
        return index;
    for (size_t i = 0; i < size; i++)
        vec_push(&steps->words, 0);
    struct step *step = step_at(steps, index);
    memmove(step_at(steps, index + 1), step, (steps->count++ - index) * size * sizeof(uint64_t));
    *step = (struct step){.time = time};
    return index;
}

void steps_remove(struct steps *steps, size_t first, size_t count)
{
    if (!count)
        return;
    steps->count -= count;
    steps->words.count = steps->count * step_words(steps);
    memmove(step_at(steps, first), step_at(steps, first + count),
            (steps->count - first) * step_words(steps) * sizeof(uint64_t));
}

void steps_close(struct steps *steps, size_t index)
{
    steps_remove(steps, index, step_at(steps, index)->edges == 0);
}

void steps_add(struct steps *steps, size_t first, size_t last, const uint64_t *load, int sign)
{
    size_t stride = step_words(steps);
    uint64_t *cells = step_at(steps, 0)->load;
    for (size_t i = 0; i < steps->width; i++) {
        uint64_t amount = (uint64_t)sign * load[i];
        for (size_t index = first; amount && index <= last; index++)
            cells[index * stride + i] += amount;
    }
}
