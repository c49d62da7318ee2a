/* What `-L name=` may call a member. It is never a number, so --member takes either. */
#pragma once

#include <string.h>

#include "common/base/text.h"

#define MEMBER_NAME_HINT "a word of up to 64 letters, digits, _, - and ., and not a number"

static inline bool is_member_name(const char *text)
{
    const size_t size = strlen(text), longest = 64;
    return is_word_character(*text) && size <= longest && text_name_span(text, "_-.") == size &&
           strspn(text, "0123456789") < size;
}
