#include "server/admit/walltime.h"

#include "common/pbs/duration.h"
#include "common/pbs/signals.h"
#include "server/model/object.h"

bool walltime_is_given(const props *asked)
{
    const char *walltime = props_get(asked, "walltime"), *most = props_get(asked, "max_walltime");
    return (walltime && *walltime) || (most && *most);
}

void walltime_warn(struct request *request, const props *asked)
{
    static const char *const limits[] = {"walltime", "max_walltime", "cput"};
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (text_equal(props_get(asked, limits[i]), "00:00:00"))
            request_warn(request,
                         "warning: %s=0 ends the job as soon as it starts. To set no limit, leave "
                         "it out",
                         limits[i]);
    const char *walltime = props_get(asked, "walltime"), *most = props_get(asked, "max_walltime");
    if (walltime && most && *walltime && *most && walltime != most)
        request_warn(request, "%s",
                     props_get(asked, "min_walltime")
                         ? "max_walltime takes the place of walltime"
                         : "walltime takes the place of max_walltime, which has no min_walltime");
}

bool walltime_settle_bounds(const props *asked, const char *longest, props *list, struct error *err)
{
    const char *least = props_get(list, "min_walltime"), *most = props_get(asked, "max_walltime");
    if (!least) {
        if (most && !props_get(asked, "walltime"))
            props_set(list, "walltime", most);
        return true;
    }
    const char *bounds[] = {most, props_get(asked, "walltime"), props_get(list, "max_walltime"),
                            longest};
    for (size_t i = 0; !most && i < COUNT_OF(bounds); i++)
        most = bounds[i];
    props_set(list, "max_walltime", most);
    props_set(list, "walltime", NULL);
    if (most && most != longest &&
        value_amount(TYPE_DURATION, least) > value_amount(TYPE_DURATION, most))
        return fail_with(err, E_BAD_VALUE,
                         " Resource_List.min_walltime: %s is longer than the max_walltime of %s",
                         least, most);
    return true;
}

bool soft_walltime_check(const char *text, struct error *err)
{
    int64_t seconds = 0;
    return !value_parse(TYPE_DURATION, text, &seconds) || seconds > 0 ||
           fail_with(err, E_BAD_VALUE, " soft_walltime: expected a second or more");
}

static bool soft_walltime_suits(const props *list, const char *soft, struct error *err)
{
    const char *hard = props_get(list, "walltime");
    if (props_get(list, "min_walltime"))
        return fail_code(err, E_SOFT_SHRINKS);
    if (hard && value_amount(TYPE_DURATION, soft) > value_amount(TYPE_DURATION, hard))
        return fail_with(err, E_BAD_VALUE,
                         " Resource_List.soft_walltime: %s is longer than the walltime of %s", soft,
                         hard);
    return soft_walltime_check(soft, err);
}

bool walltime_settle_soft(const props *asked, props *list, struct error *err)
{
    const char *soft = props_get(list, "soft_walltime");
    struct error ignored;
    if (soft && props_get(asked, "soft_walltime"))
        return soft_walltime_suits(list, soft, err);
    if (soft && !soft_walltime_suits(list, soft, &ignored))
        props_set(list, "soft_walltime", NULL);
    return true;
}

struct shape *shape_for_run(struct server *server, struct shape *shape, int64_t seconds)
{
    if (!props_get(&shape->resources, "min_walltime"))
        return shape_hold(shape);
    AUTO_PROPS props resources = props_copy(&shape->resources);
    if (seconds > 0)
        props_set(&resources, "walltime", duration_format(seconds).text);
    else
        props_set(&resources, "walltime", props_get(&resources, "max_walltime"));
    return shape_make(server, shape->queue, &shape->asked, &resources, shape->select);
}

bool walltime_suits_signal(const struct server *server, const char *signal,
                           const struct shape *shape, struct error *err)
{
    struct warning warning;
    if (!warning_parse(signal, &warning))
        return true;
    const char *least = props_get(&shape->resources, "min_walltime");
    least = least ? least : props_get(&shape->resources, "walltime");
    if (!least && queue_routes(queue_find(server, shape->queue)))
        return true;
    return value_amount(TYPE_DURATION, least) > warning.lead ||
           fail_with(err, E_BAD_VALUE, " signal: %.80s needs a walltime of more than %s", signal,
                     duration_format(warning.lead).text);
}

bool walltime_suits_pick(const char *pick, const struct shape *shape, struct error *err)
{
    bool compares = text_equal(pick, "earliest_finish") || text_equal(pick, "least_delay");
    return !compares || props_get(&shape->resources, "walltime") ||
           props_get(&shape->resources, "min_walltime") ||
           props_get(&shape->resources, "soft_walltime") ||
           fail_with(err, E_BAD_VALUE, " job_set_pick: %s needs a walltime for every member", pick);
}
