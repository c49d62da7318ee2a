/* The files of the pbs package, which the build embeds. */
#pragma once

struct module_source {
    const char *name, *text;
};

/* Ends with a NULL name. */
extern const struct module_source module_sources[];
