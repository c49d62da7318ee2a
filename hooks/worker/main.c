/* pbs_hook_worker runs a site's hooks for the server, an agent, a shepherd or `quiver hook try`.
 * It has their socket as descriptor 3, and ends when that closes. The work is in pbs/_worker.py. */
#include "hooks/worker/native.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/internal_program.h"
#include "common/base/log.h"
#include "hooks/confine.h"
#include "hooks/worker/sources.h"
#include "hooks/worker/template.h"
#include "hooks/worker/watchdog.h"

/* Under AddressSanitizer too, a hook that passes its memory limit gets a MemoryError. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1";
}

static PyObject *package_sources(void)
{
    PyObject *sources = python_must(PyDict_New());
    for (const struct module_source *source = module_sources; source->name; source++) {
        AUTO_REF PyObject *text = python_must(PyUnicode_FromString(source->text));
        PyDict_SetItemString(sources, source->name, text);
    }
    return sources;
}

/* Gives the module pbs._worker. */
static PyObject *load(const struct conf *conf)
{
    python_start();
    AUTO_REF PyObject *sources = package_sources();
    AUTO_REF PyObject *native = native_create(conf);
    AUTO_REF PyObject *globals = python_must(PyDict_New());
    const char *loader = PyUnicode_AsUTF8(PyDict_GetItemString(sources, "_loader"));
    Py_DECREF(python_must(PyRun_String(loader, Py_file_input, globals, globals)));
    return python_must(
        PyObject_CallFunction(PyDict_GetItemString(globals, "load"), "OO", sources, native));
}

/* Returns in the process that is to run hooks. */
static PyObject *start(const struct conf *conf)
{
    if (!template_begin()) {
        watchdog_start();
        return load(conf);
    }
    PyObject *worker = load(conf);
    Py_DECREF(python_must(PyObject_CallMethod(worker, "prepare_template", NULL)));
    PyOS_BeforeFork();
    template_await_caller();
    watchdog_start();
    PyOS_AfterFork_Child();
    return worker;
}

int main(int argc, char **argv)
{
    struct conf conf = {0};
    struct error err;
    if (argc != 2 || fcntl(SERVER_SOCKET, F_SETFD, FD_CLOEXEC) != 0)
        explain_internal_program(
            argv, "pbs_hook_worker: the daemons start this program. See `quiver hook --help`");
    log_open("pbs_hook_worker");
    AUTO_FREE char *path = xasprintf("%s/" CONF_FILE_NAME, argv[1]);
    if (!conf_load_file(&conf, path, &err))
        log_fatal("%s", err.text);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    python_must(PyObject_CallMethod(start(&conf), "serve", "i", SERVER_SOCKET));
    _exit(0);
}
