#include "hooks/worker/convert.h"

#define RAW_BYTES "surrogateescape"

PyObject *text_to_python(const char *text)
{
    if (!text)
        Py_RETURN_NONE;
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), RAW_BYTES);
}

static PyObject *list_to_python(wire_list items)
{
    AUTO_REF PyObject *list = PyList_New(0);
    wire_each(item, items) {
        AUTO_REF PyObject *value = list ? value_to_python(item) : NULL;
        if (!value || PyList_Append(list, value) < 0)
            return NULL;
    }
    return Py_XNewRef(list);
}

static PyObject *map_to_python(wire_map pairs)
{
    AUTO_REF PyObject *dict = PyDict_New();
    wire_each(pair, pairs) {
        AUTO_REF PyObject *key = dict ? text_to_python(wire_key(pair)) : NULL;
        AUTO_REF PyObject *value = key ? value_to_python(&pair->val) : NULL;
        if (!value || PyDict_SetItem(dict, key, value) < 0)
            return NULL;
    }
    return Py_XNewRef(dict);
}

PyObject *value_to_python(const wire_value *value)
{
    int64_t seconds = 0;
    switch (value->type) {
    case MSGPACK_OBJECT_MAP:
        return map_to_python(as_map(value));
    case MSGPACK_OBJECT_ARRAY:
        return list_to_python(as_list(value));
    case MSGPACK_OBJECT_BIN:
        return PyBytes_FromStringAndSize(as_bytes(value).data, (Py_ssize_t)as_bytes(value).size);
    case MSGPACK_OBJECT_BOOLEAN:
        return PyBool_FromLong(as_bool(value));
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        return PyLong_FromLongLong(as_int(value, 0));
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        return PyFloat_FromDouble(as_float(value, 0));
    default:
        return as_time(value, &seconds) ? PyLong_FromLongLong(seconds)
                                        : text_to_python(as_str(value));
    }
}

/* As bytes without a NUL. */
static PyObject *encode(PyObject *text)
{
    AUTO_REF PyObject *bytes = PyUnicode_AsEncodedString(text, "utf-8", RAW_BYTES);
    char *data = NULL;
    return bytes && PyBytes_AsStringAndSize(bytes, &data, NULL) == 0 ? Py_NewRef(bytes) : NULL;
}

static bool put_python(struct writer *out, const char *key, PyObject *value)
{
    bool done = true;
    if (PyDict_Check(value)) {
        put_map(out, key);
        done = put_python_fields(out, value);
        put_end(out);
    } else if (PyList_Check(value)) {
        put_list(out, key);
        for (Py_ssize_t i = 0; done && i < PyList_GET_SIZE(value); i++)
            done = put_python(out, NULL, PyList_GET_ITEM(value, i));
        put_end(out);
    } else if (value == Py_None) {
        put_nil(out, key);
    } else if (PyBool_Check(value)) {
        put_bool(out, key, value == Py_True);
    } else if (PyLong_Check(value)) {
        put_int(out, key, PyLong_AsLongLong(value));
        done = !PyErr_Occurred();
    } else {
        AUTO_REF PyObject *text = encode(value);
        put_str(out, key, text ? PyBytes_AS_STRING(text) : NULL);
        done = text != NULL;
    }
    return done;
}

bool put_python_fields(struct writer *out, PyObject *fields)
{
    PyObject *name = NULL, *value = NULL;
    for (Py_ssize_t at = 0; PyDict_Next(fields, &at, &name, &value);) {
        AUTO_REF PyObject *key = encode(name);
        if (!key || !put_python(out, PyBytes_AS_STRING(key), value))
            return false;
    }
    return true;
}
