/* A code for programs and a sentence for people. The codes are PBS's, since scripts read them
 * from exit statuses, and a sentence opens with the phrase that PBS uses for its code. */
#pragma once

#include <stdbool.h>

#include "common/base/mem.h"

enum error_code {
    E_NONE = 0,
    E_UNKNOWN_JOB = 15001,
    E_UNDEFINED_ATTRIBUTE = 15002,
    E_READ_ONLY = 15003,
    E_INVALID_REQUEST = 15004,
    E_UNAUTHORIZED = 15007,
    E_BAD_HOST = 15008,
    E_SYSTEM = 15010,
    E_UNKNOWN_SIGNAL = 15013,
    E_BAD_VALUE = 15014,
    E_RUNNING = 15015,
    E_BAD_STATE = 15016,
    E_UNKNOWN_QUEUE = 15018,
    E_QUEUE_DISABLED = 15021,
    E_QUEUE_ACCESS = 15022,
    E_BAD_USER = 15023,
    E_QUEUE_EXISTS = 15025,
    E_BUSY = 15027,
    E_QUEUE_NAME = 15028,
    E_NOT_SUPPORTED = 15029,
    E_QUEUE_INCOMPLETE = 15030,
    E_PROTOCOL = 15031,
    E_UNKNOWN_RESOURCE = 15035,
    E_EXCEEDS_LIMITS = 15036,
    E_NO_DEFAULT_QUEUE = 15037,
    E_NOT_RERUNNABLE = 15038,
    E_NO_ROUTE = 15039,
    E_NO_AGENT = 15041,
    E_NO_RESOURCES = 15044,
    E_BAD_GROUP = 15045,
    E_RESOURCE_EXISTS = 15055,
    E_BAD_DEPENDENCY = 15054,
    E_UNKNOWN_NODE = 15062,
    E_NODE_EXISTS = 15066,
    E_BAD_NODE_STATE = 15067,
    E_UNKNOWN_RESERVATION = 15084,
    E_BAD_TIME = 15086,
    E_ARRAY_TOO_LARGE = 15107,
    E_NOT_FOR_SELECT = 15108,
    E_BESIDE_SELECT = 15109,
    E_NODES_BESIDE_SELECT = 15110,
    E_PLACE_ALONE = 15111,
    E_TWICE_IN_CHUNK = 15116,
    E_HOOK = 15136,
    E_NO_ELIGIBLE_TIME = 15138,
    E_FINISHED = 15139,
    E_NO_HISTORY = 15140,
    E_MIXED_LIMITS = 15141,
    E_JOB_COUNT_LIMIT = 15142,
    E_RESOURCE_LIMIT = 15143,
    E_SUBJOB_FINISHED = 15159,
    E_RESOURCE_BUSY = 15174,
    E_WRONG_RESUME = 15177,
    E_SOFT_SHRINKS = 15180,
    E_NOT_ARRAY = 15231,
};

struct error {
    enum error_code code;
    char text[3200]; /* a hook's message may be that long */
};

const char *error_phrase(enum error_code code);

/* These three fill `err` and evaluate to false, so that a check can `return fail(...)`. */

/* The text is the format alone. */
#define fail_plain(err, code, ...) (error_set(err, code, "", __VA_ARGS__), false)

/* The text is the code's phrase, directly followed by the format: " ncpus: ..." or ": ...". */
#define fail_with(err, code, ...) (error_set(err, code, error_phrase(code), __VA_ARGS__), false)

/* The text is the code's phrase alone. */
#define fail_code(err, code) fail_with(err, code, "%s", "")

/* E_SYSTEM, with the format followed by errno's text. */
#define fail_errno(err, ...) (error_set_errno(err, __VA_ARGS__), false)

void error_set(struct error *err, enum error_code code, const char *opening, const char *format,
               ...) PRINTF_LIKE(4, 5);
void error_set_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Context goes at the end, because scripts look for the opening phrase. */
void error_append(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
