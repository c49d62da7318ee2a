#include "cmds/jobs/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

static const int session_signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGWINCH};

static struct winsize window_size(void)
{
    struct winsize size = {0};
    ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
    return size;
}

bool terminal_is_present(void)
{
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
}

void terminal_describe(struct buf *variables)
{
    struct winsize size = window_size();
    buf_printf(variables, "PBS_O_WINDOW=%ux%u%c", size.ws_row, size.ws_col, '\0');
    if (getenv("TERM"))
        buf_printf(variables, "TERM=%s%c", getenv("TERM"), '\0');
}

int terminal_catch_signals(void)
{
    return remote_catch_signals(session_signals, COUNT_OF(session_signals));
}

void terminal_release_signals(int signals)
{
    sigset_t caught = signals_not_ignored(session_signals, COUNT_OF(session_signals));
    close(signals);
    sigprocmask(SIG_UNBLOCK, &caught, NULL);
}

/* From here on, Ctrl-C and the like are the job's to interpret. */
static void lend(struct terminal *terminal)
{
    tcgetattr(STDIN_FILENO, &terminal->modes);
    struct termios raw = terminal->modes;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
    terminal->remote->relay.files[STDIN_FILENO] = STDIN_FILENO;
    terminal->lent = true;
}

bool terminal_follow(struct terminal *terminal, int signal_number)
{
    struct remote *remote = terminal->remote;
    if (remote->connections && !terminal->lent)
        lend(terminal);
    if (signal_number == SIGWINCH || terminal->sized_connection != remote->connections) {
        struct winsize size = window_size();
        STDIO_RELAY_NOTE(&remote->relay, stdio_resize, {size.ws_row, size.ws_col});
        terminal->sized_connection = remote->connections;
    }
    return !terminal->lent || remote->over || isatty(STDIN_FILENO);
}

void terminal_take_back(const struct terminal *terminal)
{
    if (terminal->lent)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &terminal->modes);
}
