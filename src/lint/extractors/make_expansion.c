#include "lint/extractors/make_expansion.h"

#include "base/json.h"

#include <ctype.h>

constexpr size_t MAX_DEPTH = 64;

struct slices {
    LIST_OF(struct slice);
};

struct expansion {
    struct make_expander *expander;
    struct mapped_text *output;
    size_t offset;
    enum make_text_kind kind;
    struct slices parameters;  /* of the enclosing $(call), expanded; the first is the name */
    const char *loop_variable; /* of the enclosing $(foreach), or NULL */
    bool is_in_variable;       /* whose $(shell) calls were emitted at its definition */
};

static void expand_text(struct expansion expansion, struct slice text);

struct make_variable *get_make_variable(struct make_expander *expander, const char *name,
                                        bool creates)
{
    const json_t *index = json_object_get(expander->variable_indexes, name);
    if (index || !creates)
        return index ? expander->variables.items[json_integer_value(index)] : NULL;
    json_object_set_new_nocheck(expander->variable_indexes, name,
                                json_integer((json_int_t)expander->variables.count));
    LIST_ADD(&expander->variables, NEW(struct make_variable));
    return expander->variables.items[expander->variables.count - 1];
}

/* The index after the reference whose `$` is at `index`; text.end + 1 if it is unterminated. */
static size_t find_reference_end(struct slice text, size_t index)
{
    char opening = get_byte(text, ++index), closing = opening == '(' ? ')' : '}';
    if (!char_in(opening, "({"))
        return index + (index < text.end);
    for (size_t depth = 0; index < text.end; index++) {
        depth += get_byte(text, index) == opening;
        if (get_byte(text, index) == closing && --depth == 0)
            break;
    }
    return index + 1;
}

size_t find_outside_references(struct slice text, size_t index, const char *set)
{
    while (index < text.end && !char_in(get_byte(text, index), set))
        index = get_byte(text, index) == '$' ? find_reference_end(text, index) : index + 1;
    return index < text.end ? index : text.end;
}

/* The last of `max_count` arguments takes the remaining commas. */
static struct slices split_arguments(struct slice text, size_t max_count)
{
    struct slices arguments = {0};
    size_t depth = 0;
    for (size_t i = text.start; arguments.count + 1 < max_count &&
                                (i = find_outside_references(text, i, "(),")) < text.end;
         i++) {
        char byte = get_byte(text, i);
        depth += byte == '(';
        depth -= byte == ')' && depth;
        if (byte == ',' && !depth) {
            LIST_ADD(&arguments, slice_range(text, text.start, i));
            text.start = i + 1;
        }
    }
    LIST_ADD(&arguments, text);
    return arguments;
}

static struct slice expand_separately(struct expansion expansion, struct slice text,
                                      enum make_text_kind kind)
{
    expansion.output = NEW(struct mapped_text);
    expansion.kind = kind;
    expand_text(expansion, text);
    return slice_whole(expansion.output);
}

static bool is_at_command_start(const struct expansion *expansion)
{
    const struct mapped_text *output = expansion->output;
    size_t index = output->length;
    while (index && char_in(output->data[index - 1], " \t@-+"))
        index--;
    if (index > 1 && output->data[index - 1] == '\n' && output->data[index - 2] == '\\')
        return false;
    return expansion->kind == MAKE_COMMAND && (!index || char_in(output->data[index - 1], "\n;&|"));
}

static const char *get_builtin_value(const char *name)
{
    static const char values[][2][8] = {{"MAKE", "make"},   {"RM", "rm -f"}, {"CC", "cc"},
                                        {"CXX", "g++"},     {"AR", "ar"},    {"SHELL", "sh"},
                                        {"HOME", "${HOME}"}};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (text_equal(name, values[i][0]))
            return values[i][1];
    return NULL;
}

/* False if the value is unknown. */
static bool expand_variable(struct expansion expansion, const char *name, struct span origin)
{
    size_t index =
        strlen(name) == 1 && isdigit((unsigned char)*name) ? (size_t)(*name - '0') : SIZE_MAX;
    if (expansion.parameters.items && index < expansion.parameters.count) {
        struct slice parameter = expansion.parameters.items[index];
        append_generated(expansion.output, copy_slice(parameter), origin);
        return charge_work(expansion.expander->extraction, parameter.end, expansion.offset);
    }
    struct make_variable *variable = get_make_variable(expansion.expander, name, false);
    if (!variable) {
        append_generated(expansion.output, get_builtin_value(name) ?: "", origin);
        return get_builtin_value(name);
    }
    if (variable->has_prefix_value && !variable->has_other_value && is_at_command_start(&expansion))
        return true;
    /* An empty value, as of DESTDIR, is there to be overridden. */
    if (variable->definition_count != 1 || variable->is_uncertain || variable->is_expanding ||
        variable->value.start == variable->value.end || text_same(name, expansion.loop_variable))
        return false;
    size_t start = expansion.output->length;
    variable->is_expanding = true;
    expansion.is_in_variable = !variable->is_multiline;
    expand_text(expansion, variable->value);
    variable->is_expanding = false;
    for (size_t i = start; !variable->is_multiline && i < expansion.output->length; i++)
        expansion.output->origins[i] = origin;
    return true;
}

static bool expand_call(struct expansion expansion, struct slice text, struct span origin)
{
    struct slices arguments = split_arguments(text, SIZE_MAX);
    LIST_EACH (argument, &arguments)
        *argument = expand_separately(expansion, *argument, MAKE_VALUE);
    expansion.parameters = arguments;
    return expand_variable(expansion, copy_slice(trim_slice(arguments.items[0])), origin);
}

/* Either branch of $(if) may be taken, so at the start of a command each is a line of its own. */
static bool expand_conditional(struct expansion expansion, struct slice text, bool is_whole_line)
{
    struct slices arguments = split_arguments(text, 3);
    bool is_inlined =
        is_whole_line && (is_at_command_start(&expansion) || expansion.kind == MAKE_STATEMENT);
    for (size_t i = 0; i < arguments.count; i++) {
        if (!i || !is_inlined) {
            expand_separately(expansion, arguments.items[i], MAKE_VALUE);
            continue;
        }
        expand_text(expansion, arguments.items[i]);
        append_separator(expansion.output, "\n");
    }
    return is_inlined;
}

/* False if the result is unknown. */
static bool expand_function(struct expansion expansion, const char *name, struct slice arguments,
                            struct span origin, bool ends_command)
{
    struct make_expander *expander = expansion.expander;
    if (text_equal(name, "shell")) {
        if (!expansion.is_in_variable || expansion.parameters.count)
            emit_script(expander->extraction, expand_separately(expansion, arguments, MAKE_COMMAND),
                        expansion.offset, expander->context);
        return false;
    }
    if (text_equal(name, "eval")) {
        expander->evaluate(expander, expand_separately(expansion, arguments, MAKE_STATEMENT));
        return true;
    }
    if (text_equal(name, "call"))
        return expand_call(expansion, arguments, origin);
    if (text_equal(name, "if"))
        return expand_conditional(expansion, arguments, ends_command);
    if (text_equal(name, "strip")) {
        expand_text(expansion, trim_slice(arguments));
        return true;
    }
    struct slices parts = split_arguments(arguments, 3);
    if (text_equal(name, "foreach") && parts.count == 3) {
        expand_separately(expansion, parts.items[1], MAKE_VALUE);
        expansion.loop_variable = copy_slice(trim_slice(parts.items[0]));
        expand_text(expansion, parts.items[2]);
        return true;
    }
    expand_separately(expansion, arguments, MAKE_VALUE);
    return text_among(name, "info warning error");
}

/* `reference` starts with `$`, and `rest` follows it. */
static void expand_reference(struct expansion expansion, struct slice reference, struct slice rest)
{
    struct span origin = get_origin(reference);
    bool has_brackets = char_in(get_byte(reference, reference.start + 1), "({");
    struct slice body =
        slice_range(reference, reference.start + 1 + has_brackets, reference.end - has_brackets);
    size_t name_end = find_bytes(body, body.start, " \t\\$:");
    const char *name = copy_slice(slice_range(body, body.start, name_end));
    bool is_known = false;
    if (name_end == body.end) {
        is_known = expand_variable(expansion, name, origin);
    } else if (char_in(get_byte(body, name_end), " \t\\")) {
        size_t next = skip_bytes(rest, rest.start, " \t");
        body.start = skip_bytes(body, name_end, " \t");
        is_known = expand_function(expansion, name, body, origin,
                                   next == rest.end || get_byte(rest, next) == '\n');
    } else {
        expand_separately(expansion, body, MAKE_VALUE);
    }
    if (is_known)
        return;
    /* As in `$(Q)rm`, such a variable is usually a prefix, which must not hide the program. */
    bool is_prefix =
        is_at_command_start(&expansion) && (islower((unsigned char)get_byte(rest, rest.start)) ||
                                            has_prefix_at(rest, rest.start, "$("));
    append_placeholder(expansion.output, origin);
    if (is_prefix)
        append_generated(expansion.output, "; ", origin);
}

static void expand_text(struct expansion expansion, struct slice text)
{
    struct make_expander *expander = expansion.expander;
    constexpr size_t CALL_WORK = 4;
    if (!charge_work(expander->extraction, CALL_WORK + text.end - text.start, expansion.offset))
        return;
    if (expander->depth >= MAX_DEPTH) {
        abort_extraction(expander->extraction, expansion.offset,
                         "references are nested more than 64 levels deep");
        return;
    }
    expander->depth++;
    for (size_t dollar; (dollar = find_bytes(text, text.start, "$")) + 1 < text.end;) {
        size_t end = find_reference_end(text, dollar);
        if (end > text.end) {
            /* In a value, make fails only if it is expanded. */
            if (expansion.kind != MAKE_VALUE)
                report_syntax_error(expander->extraction, expansion.offset,
                                    "a variable reference or function call is not terminated");
            break;
        }
        bool is_escape = get_byte(text, dollar + 1) == '$';
        append_slice(expansion.output, slice_range(text, text.start, dollar + is_escape));
        text.start = end;
        if (!is_escape)
            expand_reference(expansion, slice_range(text, dollar, end), text);
    }
    append_slice(expansion.output, text);
    expander->depth--;
}

struct slice expand_make_text(struct make_expander *expander, struct slice text, size_t offset,
                              enum make_text_kind kind)
{
    return expand_separately((struct expansion){.expander = expander, .offset = offset}, text,
                             kind);
}
