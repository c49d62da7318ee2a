#include "common/base/error.h"

#include <errno.h>

/* Blanks at the end of a phrase are PBS's own. */
static const struct {
    enum error_code code;
    const char *phrase;
} phrases[] = {
    {E_UNKNOWN_JOB, "Unknown Job Id"},
    {E_UNDEFINED_ATTRIBUTE, "Undefined attribute "},
    {E_READ_ONLY, "Cannot set attribute, read only or insufficient permission "},
    {E_INVALID_REQUEST, "Invalid request"},
    {E_UNAUTHORIZED, "Unauthorized Request "},
    {E_BAD_HOST, "Access from host not allowed, or unknown host"},
    {E_SYSTEM, "System error"},
    {E_UNKNOWN_SIGNAL, "Unknown/illegal signal name"},
    {E_BAD_VALUE, "Illegal attribute or resource value"},
    {E_RUNNING, "Cannot modify attribute while job running "},
    {E_BAD_STATE, "Request invalid for state of job"},
    {E_UNKNOWN_QUEUE, "Unknown queue"},
    {E_QUEUE_DISABLED, "Queue is not enabled"},
    {E_QUEUE_ACCESS, "Access to queue is denied"},
    {E_BAD_USER, "Bad UID for job execution"},
    {E_QUEUE_EXISTS, "Queue already exists"},
    {E_BUSY, "Cannot delete busy object"},
    {E_QUEUE_NAME, "Queue name too long"},
    {E_NOT_SUPPORTED, "No support for requested service"},
    {E_QUEUE_INCOMPLETE, "Cannot enable queue, incomplete definition"},
    {E_PROTOCOL, "Protocol error"},
    {E_UNKNOWN_RESOURCE, "Unknown resource"},
    {E_EXCEEDS_LIMITS, "Job violates queue and/or server resource limits"},
    {E_NO_DEFAULT_QUEUE, "No default queue specified"},
    {E_NOT_RERUNNABLE, "job is not rerunnable"},
    {E_NO_ROUTE, "Job rejected by all possible destinations"},
    {E_NO_AGENT, "Execution server is not reachable"},
    {E_NO_RESOURCES, "Resource temporarily unavailable"},
    {E_BAD_GROUP, "Bad GID for job execution"},
    {E_RESOURCE_EXISTS, "Duplicate entry in list "},
    {E_BAD_DEPENDENCY, "Invalid Job Dependency"},
    {E_UNKNOWN_NODE, "Unknown node "},
    {E_NODE_EXISTS, "Node name already exists"},
    {E_BAD_NODE_STATE, "Illegal value for node state"},
    {E_UNKNOWN_RESERVATION, "Unknown Reservation Id"},
    {E_BAD_TIME, "Bad time specification(s)"},
    {E_ARRAY_TOO_LARGE, "Array job exceeds server or queue size limit"},
    {E_NOT_FOR_SELECT, "Resource invalid in \"select\" specification"},
    {E_BESIDE_SELECT, "\"-lresource=\" cannot be used with \"select\" or \"place\", resource is"},
    {E_NODES_BESIDE_SELECT, "Cannot be used with select or place"},
    {E_PLACE_ALONE, "Cannot have \"place\" without \"select\""},
    {E_TWICE_IN_CHUNK,
     "duplicated resource within a section of a select specification, resource is"},
    {E_HOOK, "Request rejected by a hook"},
    {E_NO_ELIGIBLE_TIME, "Cannot set attribute when eligible_time_enable is OFF"},
    {E_FINISHED, "Job has finished"},
    {E_NO_HISTORY, "PBS is not configured to maintain job history"},
    {E_MIXED_LIMITS, "Cannot mix old and new style queue/run limit enforcement types"},
    {E_SUBJOB_FINISHED, "Request invalid for finished array subjob"},
    {E_RESOURCE_BUSY, "Resource busy on job"},
    {E_WRONG_RESUME, "Job can not be resumed with the requested resume signal"},
    {E_SOFT_SHRINKS, "soft_walltime is not supported with Shrink to Fit jobs"},
    {E_NOT_ARRAY, "Attribute has to be set on an array job"},
};

const char *error_phrase(enum error_code code)
{
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (phrases[i].code == code)
            return phrases[i].phrase;
    return "Error";
}

PRINTF_LIKE(2, 0) static void append(struct error *err, const char *format, va_list args)
{
    size_t used = strlen(err->text);
    vsnprintf(err->text + used, sizeof err->text - used, format, args);
}

void error_set(struct error *err, enum error_code code, const char *opening, const char *format,
               ...)
{
    /* Built apart, so that the arguments may quote the error that they replace. */
    struct error fresh = {.code = code};
    va_list args;
    error_append(&fresh, "%s", opening);
    va_start(args, format);
    append(&fresh, format, args);
    va_end(args);
    *err = fresh;
}

void error_set_errno(struct error *err, const char *format, ...)
{
    int cause = errno;
    va_list args;
    *err = (struct error){.code = E_SYSTEM};
    va_start(args, format);
    append(err, format, args);
    va_end(args);
    error_append(err, ": %s", strerror(cause));
    errno = cause;
}

void error_append(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    append(err, format, args);
    va_end(args);
}
