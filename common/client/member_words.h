/* The words of -L that are no resources: name= and v=. And --member, which names a member. */
#pragma once

#include "common/client/settings.h"
#include "common/proto/schema.h"

/* Checks one setting of a -L, and adds it to those of its member. */
bool member_words_add(settings *member, const struct setting *given, struct error *err);

/* Each v= of the member, by the variable's name. The last of a name stands. */
settings member_variables(const settings *member);

/* Reads the number or the name that follows --member. `*name` borrows `text`. */
bool member_option_parse(const char *text, struct maybe_int *number, const char **name,
                         struct error *err);
