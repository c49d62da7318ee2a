#include "hooks/worker/native.h"

#include "common/base/log.h"
#include "common/pbs/attribute.h"
#include "common/pbs/place.h"
#include "common/pbs/rangeset.h"
#include "common/pbs/select.h"
#include "common/proto/hooks.h"
#include "common/proto/requests.h"
#include "hooks/worker/convert.h"
#include "hooks/worker/watchdog.h"

static const struct conf *cluster;

static PyObject *refuse(PyObject *kind, const struct error *err)
{
    AUTO_REF PyObject *text = text_to_python(err->text);
    PyErr_SetObject(kind, text);
    return NULL;
}

static const char *type_name(enum value_type type)
{
    return type == TYPE_DURATION ? "duration" : type == TYPE_TIME ? "long" : value_type_name(type);
}

/* Puts the type of each resource, built-in ones too, in the place of a message's `definitions`. */
static void resolve_definitions(PyObject *message, const wire_value *definitions)
{
    resource_table table = resources_create();
    resources_update(&table, definitions);
    AUTO_REF PyObject *types = python_must(PyDict_New());
    vec_each(resource, &table) {
        AUTO_REF PyObject *type = python_must(text_to_python(type_name((*resource)->type)));
        PyDict_SetItemString(types, (*resource)->name, type);
    }
    PyDict_SetItemString(message, KEY(hooks_message, definitions), types);
    resources_free(&table);
}

/* By the start of its name. */
static const struct schema *schema_of_event(const char *event)
{
    static const struct {
        const char *prefix;
        const struct schema *schema;
    } kinds[] = {
        {"compile", SCHEMA(compile_event)},      {"queuejob", SCHEMA(arrival_event)},
        {"modifyjob", SCHEMA(change_event)},     {"movejob", SCHEMA(change_event)},
        {"execjob_begin", SCHEMA(launch_event)}, {"execjob_launch", SCHEMA(launch_event)},
        {"execjob_", SCHEMA(ending_event)},      {"exechost_", SCHEMA(host_event)},
        {"periodic", SCHEMA(event_message)},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_starts_with(event, kinds[i].prefix))
            return kinds[i].schema;
    return SCHEMA(job_event);
}

/* A bad frame ends the worker, which its caller takes as a rejection. */
static PyObject *receive_from(int fd)
{
    struct error err;
    AUTO_MESSAGE struct message *message = wire_receive(fd, &err);
    if (!message)
        return refuse(PyExc_ConnectionError, &err);
    const wire_value *body = message->body;
    if (!CHECK_AMONG(message, &err, SCHEMA(hooks_message), SCHEMA(event_message)) ||
        (IS_MESSAGE(message, event_message) &&
         !schema_check(schema_of_event(READ(event_message, body).event), body, &err)))
        log_fatal("cannot use the message %s: %s", message->op, err.text);
    PyObject *fields = value_to_python(body);
    if (fields && IS_MESSAGE(message, hooks_message))
        resolve_definitions(fields, READ(hooks_message, body).definitions);
    return fields;
}

/* Takes (descriptor, op, fields). */
static bool send_frame(PyObject *args, int *fd)
{
    AUTO_WRITER struct writer out = {0};
    const char *op = NULL;
    PyObject *fields = NULL;
    struct error err;
    if (!PyArg_ParseTuple(args, "isO!", fd, &op, &PyDict_Type, &fields))
        return false;
    frame_begin(&out, op);
    PUT_FIELDS(&out, request_header, {.version = WIRE_VERSION});
    if (!put_python_fields(&out, fields))
        return false;
    frame_end(&out);
    return wire_send(*fd, &out, &err) || refuse(PyExc_ConnectionError, &err);
}

static PyObject *native_send(UNUSED PyObject *module, PyObject *args)
{
    int fd = -1;
    return send_frame(args, &fd) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *native_call(UNUSED PyObject *module, PyObject *args)
{
    int fd = -1;
    return send_frame(args, &fd) ? receive_from(fd) : NULL;
}

static PyObject *native_receive(UNUSED PyObject *module, PyObject *args)
{
    int fd = -1;
    return PyArg_ParseTuple(args, "i", &fd) ? receive_from(fd) : NULL;
}

static PyObject *native_connect(UNUSED PyObject *module, UNUSED PyObject *args)
{
    int fd = conf_connect(cluster);
    return fd < 0 ? PyErr_SetFromErrno(PyExc_OSError) : PyLong_FromLong(fd);
}

static PyObject *native_log(UNUSED PyObject *module, PyObject *args)
{
    const char *text = NULL;
    if (!PyArg_ParseTuple(args, "y", &text))
        return NULL;
    log_line("%s", text);
    Py_RETURN_NONE;
}

static PyObject *native_arm(UNUSED PyObject *module, PyObject *args)
{
    long long ask = 0;
    const char *event = NULL, *hook = NULL;
    int alarm = 0;
    if (!PyArg_ParseTuple(args, "Lssi", &ask, &event, &hook, &alarm))
        return NULL;
    watchdog_arm(ask, event, hook, alarm);
    Py_RETURN_NONE;
}

static PyObject *native_disarm(UNUSED PyObject *module, UNUSED PyObject *args)
{
    watchdog_disarm();
    Py_RETURN_NONE;
}

static PyObject *native_parse(UNUSED PyObject *module, PyObject *args)
{
    const char *name = NULL, *text = NULL;
    enum value_type type = TYPE_DURATION;
    int64_t amount = 0;
    if (!PyArg_ParseTuple(args, "ss", &name, &text))
        return NULL;
    if (!text_equal(name, type_name(type)))
        value_type_parse(name, &type);
    if (!value_parse(type, text, &amount))
        return PyErr_Format(PyExc_ValueError, "'%s' is not %s", text, value_type_hint(type));
    AUTO_FREE char *canonical = value_canonical(type, text);
    return Py_BuildValue("(LN)", (long long)amount, text_to_python(canonical));
}

static PyObject *native_attributes(UNUSED PyObject *module, PyObject *args)
{
    const char *name = NULL;
    enum object_kind kind = KIND_JOB;
    if (!PyArg_ParseTuple(args, "s", &name))
        return NULL;
    object_kind_parse(name, &kind);
    struct attribute_table table = attributes_of(kind);
    PyObject *rules = python_must(PyDict_New());
    vec_each(attribute, &table) {
        AUTO_REF PyObject *rule = python_must(Py_BuildValue(
            "(sNz)", attribute->flags & ATTR_RESOURCES ? "resources" : type_name(attribute->type),
            PyBool_FromLong(attribute->set_by != ROLE_NOBODY), attribute->fallback));
        PyDict_SetItemString(rules, attribute->name, rule);
    }
    return rules;
}

static PyObject *native_job_value(UNUSED PyObject *module, PyObject *args)
{
    const char *name = NULL, *text = NULL;
    struct error err;
    if (!PyArg_ParseTuple(args, "sy", &name, &text))
        return NULL;
    AUTO_FREE char *value = attribute_parse(attribute_find(KIND_JOB, name), text, &err);
    return value ? text_to_python(value) : refuse(PyExc_ValueError, &err);
}

static PyObject *native_check_place(UNUSED PyObject *module, PyObject *args)
{
    const char *text = NULL;
    struct place place;
    struct error err;
    if (!PyArg_ParseTuple(args, "s", &text))
        return NULL;
    return place_parse(text, &place, &err) ? Py_NewRef(Py_None) : refuse(PyExc_ValueError, &err);
}

static PyObject *native_split_select(UNUSED PyObject *module, PyObject *args)
{
    AUTO_SELECT select_spec select = {0};
    const char *text = NULL;
    struct error err;
    if (!PyArg_ParseTuple(args, "y", &text))
        return NULL;
    if (!select_parse(text, &select, &err))
        return refuse(PyExc_ValueError, &err);
    PyObject *parts = python_must(PyList_New(0));
    vec_each(chunk, &select) {
        struct chunk bare = *chunk;
        bare.filter = NULL;
        AUTO_FREE char *plain = select_format(&(select_spec){.items = &bare, .count = 1});
        AUTO_REF PyObject *part = python_must(
            Py_BuildValue("(NN)", text_to_python(plain), text_to_python(chunk->filter)));
        PyList_Append(parts, part);
    }
    return parts;
}

static PyObject *native_measure_range(UNUSED PyObject *module, PyObject *args)
{
    AUTO_RANGESET rangeset set = {0};
    const char *text = NULL;
    if (!PyArg_ParseTuple(args, "y", &text))
        return NULL;
    if (!rangeset_parse(text, &set))
        Py_RETURN_NONE;
    return Py_BuildValue("(LL)", (long long)rangeset_next(&set, -1),
                         (long long)rangeset_size(&set));
}

static PyMethodDef functions[] = {
    {"send", native_send, METH_VARARGS, NULL},
    {"call", native_call, METH_VARARGS, NULL},
    {"receive", native_receive, METH_VARARGS, NULL},
    {"connect", native_connect, METH_NOARGS, NULL},
    {"log", native_log, METH_VARARGS, NULL},
    {"arm", native_arm, METH_VARARGS, NULL},
    {"disarm", native_disarm, METH_NOARGS, NULL},
    {"parse", native_parse, METH_VARARGS, NULL},
    {"attributes", native_attributes, METH_VARARGS, NULL},
    {"job_value", native_job_value, METH_VARARGS, NULL},
    {"check_place", native_check_place, METH_VARARGS, NULL},
    {"split_select", native_split_select, METH_VARARGS, NULL},
    {"measure_range", native_measure_range, METH_VARARGS, NULL},
    {0},
};

PyObject *native_create(const struct conf *conf)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "pbs._native", .m_size = -1,
                                     .m_methods = functions};
    cluster = conf;
    PyObject *module = python_must(PyModule_Create(&definition));
    AUTO_REF PyObject *settings = python_must(
        Py_BuildValue("{sNsNsN}", "PBS_HOME", text_to_python(conf->home), "PBS_EXEC",
                      text_to_python(conf->exec), "PBS_SERVER", text_to_python(conf->server)));
    PyModule_AddObjectRef(module, "CONF", settings);
    PyModule_AddIntConstant(module, "ALARM_SIGNAL", ALARM_SIGNAL);
    PyModule_AddIntConstant(module, "E_HOOK", E_HOOK);
    return module;
}
