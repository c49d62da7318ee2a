#include "cmds/admin/command.h"
#include "cmds/admin/quoting.h"
#include "cmds/admin/script.h"
#include "tests/fuzz/fuzz.h"

static void check_quoting(const char *value)
{
    AUTO_BUF struct buf quoted = {0};
    quoting_write(&quoted, value);
    const char *cursor = buf_text(&quoted), *why = NULL;
    AUTO_FREE char *read = quoting_read(&cursor, &why);
    assert(text_equal(read, value) && !*cursor);
}

FUZZ_TEXT(text)
{
    struct script script = {.input = fmemopen(text, strlen(text), "r"), .quotes_span_lines = true};
    for (struct statement statement; script_next(&script, &statement); free(statement.text)) {
        AUTO_COMMAND struct command command = {0};
        struct mistake mistake;
        if (!command_parse(statement.text, &command, &mistake))
            assert(mistake.column <= strlen(statement.text));
    }
    fclose(script.input);
    script_free(&script);
    check_quoting(text);
}
