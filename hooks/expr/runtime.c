#include "hooks/expr/runtime.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>

#define DIGITS "0123456789"

enum {
    /* For all the match() calls of one evaluation. Each costs its two lengths multiplied. */
    MATCH_BUDGET = 1 << 18,

    /* Of the lambdas that are kept to be shared: how many, and the size of their code. */
    MAX_LAMBDAS = 1024,
    MAX_SHARED_SIZE = 1024,
};

static PyObject *string_type, *unset_type, *globals;
static PyObject *lambdas; /* recent ones, by their code */
static size_t match_budget;

/* Strings. */

/* Compares runs of digits as numbers, and moves past them if they are equal. */
static int compare_numbers(const char **a, const char **b)
{
    *a += strspn(*a, "0");
    *b += strspn(*b, "0");
    size_t a_size = strspn(*a, DIGITS), b_size = strspn(*b, DIGITS);
    if (a_size != b_size)
        return a_size < b_size ? -1 : 1;
    int order = strncmp(*a, *b, a_size);
    *a += a_size;
    *b += b_size;
    return order;
}

/* Not strverscmp, which takes the 09 of "n09" for a fraction. */
int runtime_compare_strings(const char *left, const char *right)
{
    const char *a = left, *b = right;
    int order = 0;
    while (order == 0 && (*a || *b)) {
        if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b))
            order = compare_numbers(&a, &b);
        else
            order = (unsigned char)*a++ - (unsigned char)*b++;
    }
    return order ? order : strcmp(left, right);
}

static PyObject *string_compare(PyObject *self, PyObject *other, int operation)
{
    if (operation == Py_EQ || operation == Py_NE || !PyUnicode_Check(other))
        return PyUnicode_RichCompare(self, other, operation);
    int order = runtime_compare_strings(PyUnicode_AsUTF8(self), PyUnicode_AsUTF8(other));
    Py_RETURN_RICHCOMPARE(order, 0, operation);
}

static Py_hash_t string_hash(PyObject *self)
{
    return PyUnicode_Type.tp_hash(self);
}

static int string_contains(PyObject *self, PyObject *part)
{
    return PyUnicode_Check(part) ? PyUnicode_Contains(self, part) : 0;
}

static PyType_Slot string_slots[] = {
    {Py_tp_richcompare, string_compare},
    {Py_tp_hash, string_hash},
    {Py_sq_contains, string_contains},
    {0, NULL},
};

PyObject *runtime_string(const char *text)
{
    AUTO_REF PyObject *plain =
        python_must(PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace"));
    return python_must(PyObject_CallOneArg(string_type, plain));
}

/* The unset value. What is computed from it is unset too, and not an error, so that the other
 * branch of an `or` still counts. */

static bool is_unset(PyObject *value)
{
    return (PyObject *)Py_TYPE(value) == unset_type;
}

/* Always a new one: `in` takes an object to equal itself. */
static PyObject *new_unset(void)
{
    return python_must(PyObject_CallNoArgs(unset_type));
}

static PyObject *unset_compare(UNUSED PyObject *self, UNUSED PyObject *other, int operation)
{
    return PyBool_FromLong(operation == Py_NE);
}

static PyObject *unset_unary(UNUSED PyObject *self)
{
    return new_unset();
}

static PyObject *unset_binary(UNUSED PyObject *left, UNUSED PyObject *right)
{
    return new_unset();
}

static Py_ssize_t unset_zero(UNUSED PyObject *self)
{
    return 0;
}

static int unset_contains(UNUSED PyObject *self, UNUSED PyObject *item)
{
    return 0;
}

static PyType_Slot unset_slots[] = {
    {Py_tp_richcompare, unset_compare}, {Py_tp_hash, unset_zero},
    {Py_sq_length, unset_zero},         {Py_sq_contains, unset_contains},
    {Py_nb_add, unset_binary},          {Py_nb_subtract, unset_binary},
    {Py_nb_multiply, unset_binary},     {Py_nb_true_divide, unset_binary},
    {Py_nb_floor_divide, unset_binary}, {Py_nb_remainder, unset_binary},
    {Py_nb_negative, unset_unary},      {Py_nb_positive, unset_unary},
    {Py_nb_absolute, unset_unary},      {0, NULL},
};

/* Functions. The translator has checked the number and the types of their arguments. */

#define ARGUMENT(index) PyTuple_GET_ITEM(arguments, index)

bool runtime_is_too_large(PyObject *number)
{
    int overflow = 0;
    if (PyLong_Check(number))
        PyLong_AsLongLongAndOverflow(number, &overflow);
    return overflow != 0;
}

/* Only a product can make an integer grow quickly, so a large one becomes a float. */
static PyObject *call_multiply(UNUSED PyObject *self, PyObject *arguments)
{
    AUTO_REF PyObject *product = PyNumber_Multiply(ARGUMENT(0), ARGUMENT(1));
    return product && runtime_is_too_large(product) ? PyNumber_Float(product) : Py_XNewRef(product);
}

static PyObject *extreme(PyObject *arguments, int beats)
{
    AUTO_REF PyObject *values =
        python_must(PySequence_Tuple(PyTuple_GET_SIZE(arguments) == 1 ? ARGUMENT(0) : arguments));
    PyObject *best = PyTuple_GET_ITEM(values, 0);
    for (Py_ssize_t i = 1; i < PyTuple_GET_SIZE(values); i++) {
        PyObject *value = PyTuple_GET_ITEM(values, i);
        int better = is_unset(value) ? 1 : PyObject_RichCompareBool(value, best, beats);
        if (better < 0)
            return NULL;
        if (better)
            best = value;
    }
    return Py_NewRef(best);
}

static PyObject *call_min(UNUSED PyObject *self, PyObject *arguments)
{
    return extreme(arguments, Py_LT);
}

static PyObject *call_max(UNUSED PyObject *self, PyObject *arguments)
{
    return extreme(arguments, Py_GT);
}

static PyObject *call_abs(UNUSED PyObject *self, PyObject *number)
{
    return PyNumber_Absolute(number);
}

static PyObject *call_len(UNUSED PyObject *self, PyObject *value)
{
    Py_ssize_t length = PyObject_Length(value);
    return length < 0 ? NULL : PyLong_FromSsize_t(length);
}

static PyObject *call_match(UNUSED PyObject *self, PyObject *arguments)
{
    if (!PyUnicode_Check(ARGUMENT(0)) || !PyUnicode_Check(ARGUMENT(1)))
        Py_RETURN_FALSE;
    const char *value = PyUnicode_AsUTF8(ARGUMENT(0)), *pattern = PyUnicode_AsUTF8(ARGUMENT(1));
    size_t cost = strlen(value) * strlen(pattern);
    if (cost > match_budget)
        return PyErr_Format(PyExc_ValueError, "match() was given too much text");
    match_budget -= cost;
    return PyBool_FromLong(fnmatch(pattern, value, 0) == 0);
}

/* `end` is -1 for the start of the string and 1 for its end. */
static bool has_affix(PyObject *value, PyObject *affix, int end)
{
    if (!PyTuple_Check(affix))
        return PyUnicode_Check(value) && PyUnicode_Check(affix) &&
               PyUnicode_Tailmatch(value, affix, 0, PY_SSIZE_T_MAX, end) == 1;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(affix); i++)
        if (has_affix(value, PyTuple_GET_ITEM(affix, i), end))
            return true;
    return false;
}

static PyObject *call_startswith(UNUSED PyObject *self, PyObject *arguments)
{
    return PyBool_FromLong(has_affix(ARGUMENT(0), ARGUMENT(1), -1));
}

static PyObject *call_endswith(UNUSED PyObject *self, PyObject *arguments)
{
    return PyBool_FromLong(has_affix(ARGUMENT(0), ARGUMENT(1), 1));
}

static PyObject *call_lower(UNUSED PyObject *self, PyObject *value)
{
    if (!PyUnicode_Check(value))
        return new_unset();
    AUTO_REF PyObject *plain = python_must(PyObject_CallMethod(value, "lower", NULL));
    return PyObject_CallOneArg(string_type, plain);
}

/* These work on doubles, so that none can take long. */

static PyObject *finite_number(const char *name, double result)
{
    if (PyErr_Occurred())
        return NULL;
    return isfinite(result) ? PyFloat_FromDouble(result)
                            : PyErr_Format(PyExc_ValueError, "%s gives no finite number", name);
}

static PyObject *call_pow(UNUSED PyObject *self, PyObject *arguments)
{
    return finite_number("a power",
                         pow(PyFloat_AsDouble(ARGUMENT(0)), PyFloat_AsDouble(ARGUMENT(1))));
}

static PyObject *call_log(UNUSED PyObject *self, PyObject *arguments)
{
    double divisor = PyTuple_GET_SIZE(arguments) > 1 ? log(PyFloat_AsDouble(ARGUMENT(1))) : 1;
    return finite_number("log",
                         isfinite(divisor) ? log(PyFloat_AsDouble(ARGUMENT(0))) / divisor : NAN);
}

#define DEFINE_CALL(name, function)                                                                \
    static PyObject *call_##name(UNUSED PyObject *self, PyObject *number)                          \
    {                                                                                              \
        return finite_number(#name, function(PyFloat_AsDouble(number)));                           \
    }

DEFINE_CALL(sqrt, sqrt)
DEFINE_CALL(exp, exp)
DEFINE_CALL(log2, log2)
DEFINE_CALL(log10, log10)
DEFINE_CALL(ceil, ceil)
DEFINE_CALL(floor, floor)
DEFINE_CALL(int, trunc)

static PyMethodDef functions[] = {
    {"multiply", call_multiply, METH_VARARGS, NULL},
    {"min", call_min, METH_VARARGS, NULL},
    {"max", call_max, METH_VARARGS, NULL},
    {"abs", call_abs, METH_O, NULL},
    {"len", call_len, METH_O, NULL},
    {"match", call_match, METH_VARARGS, NULL},
    {"startswith", call_startswith, METH_VARARGS, NULL},
    {"endswith", call_endswith, METH_VARARGS, NULL},
    {"lower", call_lower, METH_O, NULL},
    {"pow", call_pow, METH_VARARGS, NULL},
    {"log", call_log, METH_VARARGS, NULL},
    {"sqrt", call_sqrt, METH_O, NULL},
    {"exp", call_exp, METH_O, NULL},
    {"log2", call_log2, METH_O, NULL},
    {"log10", call_log10, METH_O, NULL},
    {"ceil", call_ceil, METH_O, NULL},
    {"floor", call_floor, METH_O, NULL},
    {"int", call_int, METH_O, NULL},
};

void runtime_start(void)
{
    static PyType_Spec string_spec = {.name = "quiver.string", .slots = string_slots};
    static PyType_Spec unset_spec = {.name = "quiver.unset", .slots = unset_slots};
    string_type = python_must(PyType_FromSpecWithBases(&string_spec, (PyObject *)&PyUnicode_Type));
    unset_type = python_must(PyType_FromSpec(&unset_spec));
    lambdas = python_must(PyDict_New());
    globals = python_must(Py_BuildValue("{s:{}}", "__builtins__"));
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        AUTO_REF PyObject *function = python_must(PyCFunction_New(&functions[i], NULL));
        if (PyDict_SetItemString(globals, functions[i].ml_name, function) < 0)
            python_must(NULL);
    }
}

PyObject *runtime_define(const char *body)
{
    AUTO_FREE char *code = xasprintf("lambda v, c: %s", body);
    PyObject *lambda = PyDict_GetItemString(lambdas, code);
    if (lambda)
        return Py_NewRef(lambda);
    if (PyDict_Size(lambdas) == MAX_LAMBDAS)
        PyDict_Clear(lambdas);
    lambda = python_must(PyRun_String(code, Py_eval_input, globals, globals));
    if (strlen(code) <= MAX_SHARED_SIZE && PyDict_SetItemString(lambdas, code, lambda) < 0)
        python_must(NULL);
    return lambda;
}

PyObject *runtime_call(PyObject *function, PyObject *inputs, PyObject *constants)
{
    match_budget = MATCH_BUDGET;
    return PyObject_CallFunctionObjArgs(function, inputs, constants, NULL);
}

size_t runtime_match_cost(void)
{
    return MATCH_BUDGET - match_budget;
}

static PyObject *string_array(const char *text)
{
    AUTO_STRINGS strings items = text_split(text, ',');
    PyObject *array = python_must(PyTuple_New((Py_ssize_t)items.count));
    for (size_t i = 0; i < items.count; i++)
        PyTuple_SET_ITEM(array, i, runtime_string(items.items[i]));
    return array;
}

PyObject *runtime_value(enum value_type type, const struct expr_value *value)
{
    /* As in select, a boolean that is not set is False. */
    if (!value->set)
        return type == TYPE_BOOLEAN ? Py_NewRef(Py_False) : new_unset();
    switch (type) {
    case TYPE_STRING:
        return runtime_string(value->text);
    case TYPE_STRING_ARRAY:
        return string_array(value->text);
    case TYPE_BOOLEAN:
        return PyBool_FromLong(value->amount != 0);
    case TYPE_FLOAT:
        return python_must(PyFloat_FromDouble((double)value->amount / FLOAT_SCALE));
    default:
        return python_must(PyLong_FromLongLong(value->amount));
    }
}

struct expr_number runtime_number(PyObject *value)
{
    if (PyFloat_Check(value) && !isnan(PyFloat_AsDouble(value)))
        return (struct expr_number){NUMBER_REAL, .real = PyFloat_AsDouble(value)};
    if (PyLong_Check(value) && !runtime_is_too_large(value))
        return (struct expr_number){NUMBER_WHOLE, .whole = PyLong_AsLongLong(value)};
    return (struct expr_number){.kind = is_unset(value) ? NUMBER_UNSET : NUMBER_OTHER};
}
