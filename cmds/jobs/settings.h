/* NAME=VALUE pairs in the order in which they were first given. Names ignore letter case. Zeroed
 * is empty. */
#pragma once

#include "common/wire.h"

/* Far more than any job has, and few enough to search one by one. */
enum {
    MAX_SETTINGS = 1000
};

struct setting {
    char *name;
    char *value; /* NULL for a name without `=` */
};

typedef VEC(struct setting) settings;

#define AUTO_SETTINGS __attribute__((cleanup(settings_free)))

/* NULL if unset. */
const struct setting *settings_find(const settings *list, const char *name);
const char *settings_get(const settings *list, const char *name);

/* Copies both. `value` may be the one that it replaces. */
void settings_set(settings *list, const char *name, const char *value);

/* Removes a name, and hands its value to the caller. NULL if unset. */
char *settings_take(settings *list, const char *name);

/* Sets everything that `over` has. */
void settings_overlay(settings *list, const settings *over);
void settings_free(settings *list);

void put_settings(struct writer *out, const char *key, const settings *list);

/* The length of the resource's or attribute's name with which `text` begins. */
size_t setting_name_span(const char *text);
