#include "cmds/status/flags.h"

#include <string.h>

void flags_add(struct flags *flags, int letter)
{
    if (!strchr(flags->letters, letter))
        flags->letters[strlen(flags->letters)] = (char)letter;
}

bool flags_any(const struct flags *flags, const char *letters)
{
    return strpbrk(flags->letters, letters) != NULL;
}

bool flags_several(const struct flags *flags, const char *letters)
{
    const char *first = strpbrk(flags->letters, letters);
    return first && strpbrk(first + 1, letters);
}
