#include "hooks/python.h"

#include <math.h>

#include "hooks/expr/expr.h"
#include "hooks/expr/runtime.h"
#include "hooks/expr/translate.h"

/* For expr_work: each time, and for each byte of the text. */
enum {
    COMPILING = 100000,
    COMPILING_A_BYTE = 3000,
    EVALUATING = 300,
    EVALUATING_A_BYTE = 8,
};

static uint64_t work;

struct expr {
    size_t size; /* of its text */
    PyObject *function, *constants;
    expr_inputs inputs;
    input_classes classes;
    operand_list operands;
    bool is_condition, extended, gives_size;
};

void expr_start(void)
{
    python_start();
    runtime_start();
}

/* Its name has its code, and what the numbers in that stand for. */
static void finish_operand(const struct expr *expr, struct operand *operand, const struct buf *code)
{
    struct buf name = {0};
    buf_add(&name, code->data + operand->code_at, operand->code_size);
    operand->function = runtime_define(name.data);
    vec_each(input, &expr->inputs)
        if (input->in_operand)
            buf_printf(&name, " %td:%zu:%zu", input - expr->inputs.items, input->table, input->key);
    AUTO_REF PyObject *literals = python_must(
        PyList_GetSlice(expr->constants, operand->first_constant, operand->end_constant));
    AUTO_REF PyObject *text = python_must(PyObject_ASCII(literals));
    buf_add_text(&name, PyUnicode_AsUTF8(text));
    operand->name = buf_take(&name);
    classes_finish(&operand->classes, TYPE_FLOAT, expr->constants);
}

static struct expr *compile(const struct source *source, const struct expr_dialect *dialect)
{
    work += COMPILING + COMPILING_A_BYTE * strlen(source->text);
    AUTO_REF PyObject *tree = source_parse(source);
    if (!tree)
        return NULL;
    AUTO_BUF struct buf code = {0};
    struct expr *expr = NEW(struct expr);
    expr->size = strlen(source->text);
    expr->extended = source->extended;
    expr->constants = python_must(PyList_New(0));
    expr->is_condition = dialect->result == EXPR_CONDITION;
    struct translation translation = {
        .source = source,
        .dialect = dialect,
        .code = &code,
        .constants = expr->constants,
        .inputs = &expr->inputs,
        .classes = &expr->classes,
        .operands = &expr->operands,
    };
    if (!translate_expression(&translation, tree)) {
        expr_free(expr);
        return NULL;
    }
    for (size_t i = 0; i < expr->inputs.count; i++)
        classes_finish(&expr->classes.items[i], expr->inputs.items[i].type, expr->constants);
    vec_each(operand, &expr->operands)
        finish_operand(expr, operand, &code);
    expr->gives_size = translation.gives_size;
    expr->function = runtime_define(buf_text(&code));
    return expr;
}

static bool needs_extension(struct source source, const struct expr_dialect *dialect)
{
    source.finds_slips = false;
    struct expr *plain = compile(&source, dialect);
    bool refused = !plain;
    expr_free(plain);
    return refused;
}

struct expr *expr_compile(const char *text, const struct expr_dialect *dialect,
                          enum expr_origin origin, struct error *err)
{
    bool joined = origin == EXPR_ACCEPTED;
    struct source source = {
        .text = text,
        .label = dialect->label,
        .max_size = joined ? 2 * (size_t)EXPR_MAX_SIZE + strlen("(() and ())") : EXPR_MAX_SIZE,
        .max_depth = EXPR_MAX_DEPTH + (joined ? 2 : 0),
        .finds_slips = origin == EXPR_TYPED,
        .err = err,
    };
    source.extended = dialect->result == EXPR_NUMBER && needs_extension(source, dialect);
    return compile(&source, dialect);
}

void expr_free(struct expr *expr)
{
    if (!expr)
        return;
    Py_XDECREF(expr->function);
    Py_XDECREF(expr->constants);
    vec_free(&expr->inputs);
    vec_each(classes, &expr->classes)
        classes_free(classes);
    vec_free(&expr->classes);
    vec_each(operand, &expr->operands) {
        classes_free(&operand->classes);
        Py_XDECREF(operand->function);
        free(operand->name);
    }
    vec_free(&expr->operands);
    free(expr);
}

uint64_t expr_work(void)
{
    return work;
}

const expr_inputs *expr_reads(const struct expr *expr)
{
    return &expr->inputs;
}

bool expr_gives_bytes(const struct expr *expr)
{
    return expr->gives_size;
}

size_t expr_class(const struct expr *expr, size_t input, const struct expr_value *value)
{
    return class_of(&expr->classes.items[input], expr->inputs.items[input].type, value, &work);
}

size_t expr_class_count(const struct expr *expr, size_t input)
{
    return expr->classes.items[input].count;
}

static PyObject *argument(const struct expr *expr, enum value_type type,
                          const struct expr_value *value)
{
    if (expr->extended && type == TYPE_SIZE)
        return python_must(PyFloat_FromDouble((double)value->amount / EXPR_SIZE_UNIT));
    if (expr->extended && value->exact != 0)
        return python_must(PyFloat_FromDouble(value->exact));
    return runtime_value(type, value);
}

/* NULL with an exception pending if it fails. */
static PyObject *call(const struct expr *expr, PyObject *function, const struct expr_value *values)
{
    AUTO_REF PyObject *arguments = python_must(PyTuple_New((Py_ssize_t)expr->inputs.count));
    for (size_t i = 0; i < expr->inputs.count; i++)
        PyTuple_SET_ITEM(arguments, i, argument(expr, expr->inputs.items[i].type, &values[i]));
    PyObject *value = runtime_call(function, arguments, expr->constants);
    work += EVALUATING + EVALUATING_A_BYTE * expr->size + runtime_match_cost();
    return value;
}

size_t expr_operand_count(const struct expr *expr)
{
    return expr->operands.count;
}

const char *expr_operand_name(const struct expr *expr, size_t operand)
{
    return expr->operands.items[operand].name;
}

struct expr_number expr_operand(const struct expr *expr, size_t operand,
                                const struct expr_value *values)
{
    AUTO_REF PyObject *value = call(expr, expr->operands.items[operand].function, values);
    PyErr_Clear();
    return value ? runtime_number(value) : (struct expr_number){.kind = NUMBER_FAILED};
}

size_t expr_operand_class(const struct expr *expr, size_t operand, const struct expr_number *number)
{
    return class_of_number(&expr->operands.items[operand].classes, number, &work);
}

/* One more than for an input, which cannot fail. */
size_t expr_operand_class_count(const struct expr *expr, size_t operand)
{
    size_t count = expr->operands.items[operand].classes.count;
    return count ? count + 1 : 0;
}

bool expr_evaluate(const struct expr *expr, const struct expr_value *values, double *result,
                   struct error *err)
{
    AUTO_REF PyObject *value = call(expr, expr->function, values);
    if (value)
        *result = expr->is_condition ? PyObject_IsTrue(value) : PyFloat_AsDouble(value);
    if (!PyErr_Occurred())
        return !isnan(*result) || fail_plain(err, E_BAD_VALUE, "the result is not a number");
    AUTO_REF PyObject *exception = python_catch();
    AUTO_REF PyObject *text = python_must(PyObject_Str(exception));
    return fail_plain(err, E_BAD_VALUE, "%s", PyUnicode_AsUTF8(text));
}
