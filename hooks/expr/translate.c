#include "hooks/expr/translate.h"

#include "hooks/expr/calls.h"
#include "hooks/expr/runtime.h"

enum {
    MAX_OPERANDS = 4
};

struct spelling {
    const char *kind, *text;
};

static const struct spelling operators[] = {
    {"Add", "+"},        {"Sub", "-"},  {"Mult", "*"}, {"Div", "/"},  {"FloorDiv", "//"},
    {"Mod", "%"},        {"UAdd", "+"}, {"USub", "-"}, {"Eq", "=="},  {"NotEq", "!="},
    {"Lt", "<"},         {"LtE", "<="}, {"Gt", ">"},   {"GtE", ">="}, {"In", "in"},
    {"NotIn", "not in"}, {NULL, NULL},
};

static const struct spelling refusals[] = {
    {"Pow", "** is not allowed"},
    {"LShift", "shifts are not allowed"},
    {"RShift", "shifts are not allowed"},
    {"BitAnd", "& is not allowed; write 'and'"},
    {"BitOr", "| is not allowed; write 'or'"},
    {"BitXor", "^ is not allowed"},
    {"Invert", "~ is not allowed; write 'not'"},
    {"MatMult", "@ is not allowed"},
    {"Is", "'is' is not allowed; write =="},
    {"IsNot", "'is not' is not allowed; write !="},
    {"Attribute", "attributes are not allowed"},
    {"Lambda", "lambdas are not allowed"},
    {"JoinedStr", "f-strings are not allowed"},
    {"NamedExpr", ":= is not allowed"},
    {"Dict", "dictionaries are not allowed"},
    {"Starred", "unpacking with * is not allowed"},
    {"ListComp", "comprehensions are not allowed"},
    {"SetComp", "comprehensions are not allowed"},
    {"DictComp", "comprehensions are not allowed"},
    {"GeneratorExp", "comprehensions are not allowed"},
    {NULL, NULL},
};

/* The name of a node's class, such as "BinOp". */
static const char *node_kind(PyObject *node)
{
    const char *name = Py_TYPE(node)->tp_name, *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

/* Borrowed from the node. */
static PyObject *node_field(PyObject *node, const char *name)
{
    AUTO_REF PyObject *field = python_must(PyObject_GetAttrString(node, name));
    return field;
}

static const char *node_text(PyObject *node, const char *name)
{
    return PyUnicode_AsUTF8(node_field(node, name));
}

static bool node_is(PyObject *node, const char *kind)
{
    return text_equal(node_kind(node), kind);
}

static const char *spelling_of(const struct spelling *table, PyObject *node)
{
    while (table->kind && !node_is(node, table->kind))
        table++;
    return table->text;
}

static bool refuse_node(const struct translation *translation, size_t at, PyObject *node)
{
    const char *refusal = spelling_of(refusals, node);
    return refuse(translation->source, at, "%s", refusal ? refusal : "this is not allowed");
}

/* The tree gives an operator no column, but it is the last thing before its right operand. */
static size_t operator_offset(const struct source *source, PyObject *right)
{
    size_t at = source_offset(source, right);
    while (at > 0 && strchr(" \t\r\n(", source->text[at - 1]))
        at--;
    while (at > 0 && strchr("*<>&|^@", source->text[at - 1]))
        at--;
    return at;
}

static void emit(struct translation *translation, const char *code)
{
    buf_add_text(translation->code, code);
}

/* Translates `node` as a new part of `parent`, which owns it. NULL if it is refused. */
static struct term *translate_part(struct translation *translation, struct term *parent,
                                   PyObject *node);

/* Translates each node of a list, with `separator` between them in the code. */
static bool translate_parts(struct translation *translation, struct term *parent, PyObject *nodes,
                            const char *separator)
{
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(nodes); i++) {
        emit(translation, i ? separator : "");
        if (!translate_part(translation, parent, PyList_GET_ITEM(nodes, i)))
            return false;
    }
    return true;
}

static struct term *translate_field(struct translation *translation, struct term *parent,
                                    PyObject *node, const char *name)
{
    return translate_part(translation, parent, node_field(node, name));
}

/* Takes over the reference to `value`. */
static bool add_literal(struct translation *translation, struct term *term, enum term_type type,
                        PyObject *value)
{
    AUTO_REF PyObject *owned = python_must(value);
    term->type = type;
    term->form = FORM_LITERAL;
    if (type == TERM_NUMBER)
        term->magnitude = PyFloat_AsDouble(owned);
    term->constants = translation->constants;
    term->constant = PyList_GET_SIZE(translation->constants);
    if (PyList_Append(translation->constants, owned) < 0)
        python_must(NULL);
    buf_printf(translation->code, "c[%zd]", term->constant);
    return true;
}

/* NULL unless the node is a string that C can hold. */
static const char *string_constant(PyObject *node)
{
    PyObject *value = node_is(node, "Constant") ? node_field(node, "value") : Py_None;
    Py_ssize_t size = 0;
    const char *text = PyUnicode_Check(value) ? PyUnicode_AsUTF8AndSize(value, &size) : NULL;
    PyErr_Clear();
    return text && strlen(text) == (size_t)size ? text : NULL;
}

static bool translate_constant(struct translation *translation, struct term *term, PyObject *node)
{
    PyObject *value = node_field(node, "value");
    const char *text = string_constant(node);
    if (text)
        return add_literal(translation, term, TERM_STRING, runtime_string(text));
    if (PyBool_Check(value))
        return add_literal(translation, term, TERM_BOOLEAN, Py_NewRef(value));
    if (runtime_is_too_large(value))
        return refuse(translation->source, term->at, "this number is too large");
    if (PyLong_Check(value) || PyFloat_Check(value))
        return add_literal(translation, term, TERM_NUMBER, Py_NewRef(value));
    if (value == Py_None)
        return refuse(translation->source, term->at,
                      "nothing equals None; to test for an unset value, write 'not NAME'");
    return refuse(translation->source, term->at,
                  "a literal must be a number, a size, plain text, True or False");
}

static enum term_type type_of_input(const struct source *source, enum value_type type)
{
    switch (type) {
    case TYPE_STRING:
        return TERM_STRING;
    case TYPE_STRING_ARRAY:
        return TERM_STRING_ARRAY;
    case TYPE_BOOLEAN:
        return TERM_BOOLEAN;
    case TYPE_SIZE:
        return source->extended ? TERM_NUMBER : TERM_SIZE;
    default:
        return TERM_NUMBER;
    }
}

static bool add_input(struct translation *translation, struct term *term, size_t table,
                      const char *name, size_t name_at)
{
    struct expr_input input = {.table = table};
    struct error err;
    if (!translation->dialect->resolve(translation->dialect->context, name, &input, &err)) {
        source_error(translation->source, name_at, err.code, "%s", err.text);
        return false;
    }
    expr_inputs *inputs = translation->inputs;
    size_t slot = 0;
    while (slot < inputs->count &&
           (inputs->items[slot].table != table || inputs->items[slot].key != input.key))
        slot++;
    if (slot == inputs->count) {
        vec_push(inputs, input);
        vec_push(translation->classes, (struct classes){0});
    }
    translation->classes->items[slot].other_uses++;
    term->input = slot;
    term->type = type_of_input(translation->source, input.type);
    term->form = FORM_NAME;
    translation->names_read++;
    buf_printf(translation->code, "v[%zu]", slot);
    return true;
}

static bool find_table(const struct expr_dialect *dialect, PyObject *node, size_t *table)
{
    for (*table = 0; node_is(node, "Name") && dialect->tables[*table]; (*table)++)
        if (text_equal(dialect->tables[*table], node_text(node, "id")))
            return true;
    return false;
}

/* False if no size or duration is written there. */
static bool translate_amount(struct translation *translation, struct term *term)
{
    const struct source *source = translation->source;
    int64_t bytes = 0, seconds = 0;
    bool is_size = source_size_at(source, term->at, &bytes);
    bool is_duration = source_duration_at(source, term->at, &seconds);
    if (is_size && is_duration)
        translation->ambiguous_at = term->at + 1;
    if (!source->extended)
        return is_size && add_literal(translation, term, TERM_SIZE, PyLong_FromLongLong(bytes));
    double amount = is_duration ? (double)seconds : (double)bytes / EXPR_SIZE_UNIT;
    return (is_size || is_duration) &&
           add_literal(translation, term, TERM_NUMBER, PyFloat_FromDouble(amount));
}

static bool translate_name(struct translation *translation, struct term *term, PyObject *node)
{
    const char *name = node_text(node, "id");
    size_t table = 0;
    if (translate_amount(translation, term))
        return true;
    if (find_table(translation->dialect, node, &table))
        return refuse(translation->source, term->at, "name a resource, as in %s['ncpus']", name);
    if (add_input(translation, term, 0, name, term->at))
        return true;
    if (text_equal(name, "true") || text_equal(name, "false"))
        return refuse(translation->source, term->at, "write True and False with a capital");
    return false;
}

static bool translate_subscript(struct translation *translation, struct term *term, PyObject *node)
{
    PyObject *key = node_field(node, "slice");
    size_t table = 0, key_at = source_offset(translation->source, key);
    if (!find_table(translation->dialect, node_field(node, "value"), &table)) {
        AUTO_BUF struct buf names = {0};
        for (const char *const *name = translation->dialect->tables; *name; name++)
            buf_printf(&names, "%s%s", names.size ? ", " : " except after ", *name);
        return refuse(translation->source, term->at, "[...] is not allowed%s", buf_text(&names));
    }
    const char *name = string_constant(key);
    if (!name)
        return refuse(translation->source, key_at, "put a resource's name here, in quotes");
    return add_input(translation, term, table, name, key_at);
}

static bool translate_display(struct translation *translation, struct term *term, PyObject *node)
{
    static const char *const brackets[] = {
        [TERM_TUPLE] = "()", [TERM_LIST] = "[]", [TERM_SET] = "{}"};
    term->form = FORM_DISPLAY;
    term->type = TERM_TUPLE;
    if (!node_is(node, "Tuple"))
        term->type = node_is(node, "List") ? TERM_LIST : TERM_SET;
    buf_add_char(translation->code, brackets[term->type][0]);
    if (!translate_parts(translation, term, node_field(node, "elts"), ","))
        return false;
    buf_printf(translation->code, "%s%c", term->parts.count ? "," : "", brackets[term->type][1]);
    return true;
}

/* Those of a name or an operand, or NULL. */
static struct classes *classes_of(const struct translation *translation, const struct term *term)
{
    if (term->operand)
        return &translation->operands->items[term->operand - 1].classes;
    return term->form == FORM_NAME ? &translation->classes->items[term->input] : NULL;
}

/* See classes_add. */
static void probe(struct translation *translation, const struct term *term, enum probe_kind kind,
                  const struct term *other, bool several)
{
    if (classes_of(translation, term))
        classes_add(classes_of(translation, term), kind, other, several);
}

static void probe_call(struct translation *translation, const struct term *call, const char *name)
{
    static const char *const names[] = {
        [PROBE_PREFIX] = "startswith", [PROBE_SUFFIX] = "endswith", [PROBE_GLOB] = "match"};
    struct term *const *arguments = call->parts.items;
    for (size_t kind = 0; kind < COUNT_OF(names); kind++)
        if (names[kind] && text_equal(names[kind], name))
            probe(translation, arguments[0], kind, arguments[1], arguments[1]->type == TERM_TUPLE);
}

static void probe_comparison(struct translation *translation, const struct term *left,
                             const char *symbol, const struct term *right)
{
    bool within = strstr(symbol, "in");
    enum probe_kind kind = strpbrk(symbol, "<>") ? PROBE_ORDER : PROBE_EQUALITY;
    probe(translation, left, kind, right, within);
    probe(translation, right, within ? PROBE_SUBSTRING : kind, left, false);
}

static bool translate_call(struct translation *translation, struct term *term, PyObject *node)
{
    PyObject *function = node_field(node, "func"), *arguments = node_field(node, "args");
    bool is_method = node_is(function, "Attribute");
    const struct callable *callable =
        is_method || node_is(function, "Name")
            ? callable_find(node_text(function, is_method ? "attr" : "id"), is_method)
            : NULL;
    bool extended = translation->source->extended;
    if (!callable || (callable_is_extended(callable) && !extended))
        return refuse(translation->source, term->at,
                      "this call is not allowed; there are %smin, max, abs, len and match, and the "
                      "string methods startswith, endswith and lower",
                      extended ? "sqrt, pow, exp, log, log2, log10, ceil, floor, int, " : "");
    size_t count = (size_t)PyList_GET_SIZE(arguments);
    if (count < callable->least || count > callable->most ||
        PyList_GET_SIZE(node_field(node, "keywords")) > 0)
        return refuse(translation->source, term->at, "wrong arguments; write %s", callable->usage);
    buf_printf(translation->code, "%s(", callable->name);
    if (callable->is_method) {
        if (!translate_part(translation, term, node_field(function, "value")))
            return false;
        buf_add_char(translation->code, ',');
    }
    if (!translate_parts(translation, term, arguments, ","))
        return false;
    buf_add_char(translation->code, ')');
    probe_call(translation, term, callable->name);
    return callable->check(translation->source, term, callable);
}

static bool translate_and_or(struct translation *translation, struct term *term, PyObject *node)
{
    term->joined_by = node_is(node_field(node, "op"), "And") ? JOINED_BY_AND : JOINED_BY_OR;
    const char *word = term->joined_by == JOINED_BY_AND ? " and " : " or ";
    term->form = FORM_CHOICE;
    if (!translate_parts(translation, term, node_field(node, "values"), word))
        return false;
    settle_choice(term);
    return check_operands(translation->source, term);
}

static bool translate_if(struct translation *translation, struct term *term, PyObject *node)
{
    term->form = FORM_CHOICE;
    if (!translate_field(translation, term, node, "body"))
        return false;
    emit(translation, " if ");
    struct term *test = translate_field(translation, term, node, "test");
    if (!test || !check_condition(translation->source, test))
        return false;
    /* The parts of a choice are what it may yield, which the test is not. */
    term_free(term->parts.items[--term->parts.count]);
    emit(translation, " else ");
    if (!translate_field(translation, term, node, "orelse"))
        return false;
    settle_choice(term);
    return true;
}

static bool translate_unary(struct translation *translation, struct term *term, PyObject *node)
{
    PyObject *operation = node_field(node, "op");
    bool negation = node_is(operation, "Not");
    const char *symbol = negation ? "not " : spelling_of(operators, operation);
    if (!symbol)
        return refuse_node(translation, term->at, operation);
    emit(translation, symbol);
    const struct term *operand = translate_field(translation, term, node, "operand");
    term->type = TERM_BOOLEAN;
    return operand && (negation ? check_condition(translation->source, operand)
                                : check_arithmetic(translation->source, term, symbol));
}

static bool translate_binary(struct translation *translation, struct term *term, PyObject *node)
{
    PyObject *operation = node_field(node, "op"), *right = node_field(node, "right");
    bool power = translation->source->extended && node_is(operation, "Pow");
    const char *symbol = power ? "**" : spelling_of(operators, operation);
    if (!symbol)
        return refuse_node(translation, operator_offset(translation->source, right), operation);
    const char *call = power ? "pow(" : *symbol == '*' ? "multiply(" : "";
    emit(translation, call);
    if (!translate_field(translation, term, node, "left"))
        return false;
    emit(translation, *call ? "," : symbol);
    if (!translate_part(translation, term, right))
        return false;
    emit(translation, *call ? ")" : "");
    return check_arithmetic(translation->source, term, symbol);
}

/* It has no condition in it, and so no probe and no operand. */
static bool is_arithmetic(const struct term *term)
{
    vec_each(part, &term->parts)
        if (!is_arithmetic(*part))
            return false;
    return term->form != FORM_CHOICE && term->type != TERM_BOOLEAN;
}

static void note_inputs_of_operand(struct translation *translation, const struct term *term)
{
    vec_each(part, &term->parts)
        note_inputs_of_operand(translation, *part);
    if (term->form != FORM_NAME)
        return;
    translation->inputs->items[term->input].in_operand = true;
    classes_of(translation, term)->other_uses--;
}

/* Of a comparison. */
static struct term *translate_side(struct translation *translation, struct term *comparison,
                                   PyObject *node)
{
    struct operand operand = {.code_at = translation->code->size,
                              .first_constant = PyList_GET_SIZE(translation->constants),
                              .classes.other_uses = 1};
    struct term *side = translate_part(translation, comparison, node);
    if (!side || side->form != FORM_COMPUTED || !side->varies || !term_is_numeric(side) ||
        !is_arithmetic(side) || translation->operands->count == MAX_OPERANDS)
        return side;
    operand.code_size = translation->code->size - operand.code_at;
    operand.end_constant = PyList_GET_SIZE(translation->constants);
    note_inputs_of_operand(translation, side);
    vec_push(translation->operands, operand);
    side->operand = translation->operands->count;
    return side;
}

static bool translate_comparison(struct translation *translation, struct term *term, PyObject *node)
{
    PyObject *operations = node_field(node, "ops"), *operands = node_field(node, "comparators");
    struct term *left = translate_side(translation, term, node_field(node, "left"));
    term->type = TERM_BOOLEAN;
    for (Py_ssize_t i = 0; left && i < PyList_GET_SIZE(operations); i++) {
        PyObject *operation = PyList_GET_ITEM(operations, i);
        const char *symbol = spelling_of(operators, operation);
        if (!symbol)
            return refuse_node(translation, left->at, operation);
        buf_printf(translation->code, " %s ", symbol);
        struct term *right = translate_side(translation, term, PyList_GET_ITEM(operands, i));
        if (!right || !(strstr(symbol, "in") ? check_membership(translation->source, left, right)
                                             : check_comparable(translation->source, left, right)))
            return false;
        /* What is in the middle of a chain is used twice. */
        if (i > 0 && classes_of(translation, left))
            classes_of(translation, left)->other_uses++;
        probe_comparison(translation, left, symbol, right);
        left = right;
    }
    return left != NULL;
}

static const struct {
    const char *kind;
    bool (*translate)(struct translation *translation, struct term *term, PyObject *node);
    bool needs_parentheses;
} allowed[] = {
    {"Constant", translate_constant, false},
    {"Name", translate_name, false},
    {"Subscript", translate_subscript, false},
    {"Tuple", translate_display, false},
    {"List", translate_display, false},
    {"Set", translate_display, false},
    {"Call", translate_call, false},
    {"BoolOp", translate_and_or, true},
    {"IfExp", translate_if, true},
    {"UnaryOp", translate_unary, true},
    {"BinOp", translate_binary, true},
    {"Compare", translate_comparison, true},
};

static bool translate_node(struct translation *translation, struct term *term, PyObject *node)
{
    if (translation->depth > translation->source->max_depth)
        return refuse_depth(translation->source, term->at);
    for (size_t i = 0; i < COUNT_OF(allowed); i++) {
        if (!node_is(node, allowed[i].kind))
            continue;
        emit(translation, allowed[i].needs_parentheses ? "(" : "");
        bool valid = allowed[i].translate(translation, term, node);
        emit(translation, allowed[i].needs_parentheses ? ")" : "");
        return valid;
    }
    return refuse_node(translation, term->at, node);
}

static struct term *translate_part(struct translation *translation, struct term *parent,
                                   PyObject *node)
{
    struct term *term = NEW(struct term);
    term->at = source_offset(translation->source, node);
    vec_push(&parent->parts, term);
    term->magnitude = 1;
    size_t names_before = translation->names_read;
    translation->depth++;
    bool valid = translate_node(translation, term, node);
    translation->depth--;
    term->varies = translation->names_read > names_before;
    return valid ? term : NULL;
}

static bool check_result(const struct translation *translation, const struct term *term)
{
    const struct source *source = translation->source;
    if (translation->dialect->result == EXPR_NUMBER)
        return term_is_numeric(term) ||
               refuse(source, term->at, "it must give a number, not %s", term_noun(term));
    if ((term->type == TERM_NUMBER || term->type == TERM_SIZE) && term->form != FORM_CHOICE)
        return refuse(source, term->at,
                      "it is only %s, not a condition; in a shell, quote any < or >",
                      term_noun(term));
    return check_condition(source, term);
}

/* In a formula that reads no size, 90m is minutes, which takes the extended language. */
static bool check_ambiguity(const struct translation *translation)
{
    bool reads_size = false;
    vec_each(input, translation->inputs)
        reads_size |= input->type == TYPE_SIZE;
    return !translation->ambiguous_at || translation->dialect->result != EXPR_NUMBER ||
           reads_size != translation->source->extended ||
           refuse(translation->source, translation->ambiguous_at - 1,
                  "this could be a size or a duration; write it as in 90mb or 00:90:00");
}

bool translate_expression(struct translation *translation, PyObject *tree)
{
    struct term *root = NEW(struct term);
    const struct term *term = translate_part(translation, root, tree);
    bool valid = term && check_result(translation, term) && check_ambiguity(translation);
    translation->gives_size = valid && term->type == TERM_SIZE;
    term_free(root);
    return valid;
}
