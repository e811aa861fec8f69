/*
 * Makefiles, as GNU make parses them. The first pass collects the variables and statements, since a
 * recipe can use a variable that is defined after it. Both branches of a conditional count.
 */

#include "base/json.h"
#include "base/path.h"
#include "lint/extractors/formats.h"
#include "lint/extractors/make_expansion.h"

enum statement_kind : uint8_t {
    STATEMENT_EXPRESSION, /* runs only its $(shell) calls */
    STATEMENT_SHELL,      /* the value of a != assignment */
    STATEMENT_FIRST_RECIPE_LINE,
    STATEMENT_RECIPE_LINE,
};

struct statement {
    enum statement_kind kind;
    struct slice text;
};

struct makefile {
    struct make_expander expander; /* first, so that `evaluate` can cast its argument */
    char recipe_prefix;
    bool is_one_shell;
};

/* The file itself, or the argument of one $(eval). */
struct make_parser {
    struct makefile *file;
    struct slice rest;
    bool is_evaluated;
    bool is_in_rule, has_recipe;
    LIST_OF(struct statement);
};

static bool is_continued(struct slice line)
{
    size_t index = line.end;
    while (index > line.start && get_byte(line, index - 1) == '\\')
        index--;
    return (line.end - index) % 2;
}

/* Joins continued lines with a space or, in a recipe, keeps the continuations for the shell. */
static struct slice take_logical_line(struct make_parser *parser, bool is_recipe)
{
    struct slice line = take_line(&parser->rest);
    if (!is_continued(line))
        return line;
    struct mapped_text *joined = NEW(struct mapped_text);
    while (is_continued(line) && parser->rest.start < parser->rest.end) {
        append_slice(joined, slice_range(line, line.start, line.end - !is_recipe));
        append_generated(joined, is_recipe ? "\n" : " ",
                         get_origin(slice_range(line, line.end - 1, line.end)));
        line = take_line(&parser->rest);
        if (is_recipe)
            line.start += get_byte(line, line.start) == parser->file->recipe_prefix;
        else
            line.start = skip_bytes(line, line.start, " \t");
    }
    append_slice(joined, slice_range(line, line.start, line.end - is_continued(line)));
    return slice_whole(joined);
}

static struct slice remove_comment(struct slice line)
{
    size_t index = find_outside_references(line, line.start, "#\\");
    while (get_byte(line, index) == '\\')
        index = find_outside_references(line, index + 2, "#\\");
    return trim_slice(slice_range(line, line.start, index));
}

/* Outside a recipe, `\#` is a literal `#`. */
static struct slice unescape_value(struct slice value)
{
    if (find_bytes(value, value.start, "#") == value.end)
        return value;
    struct mapped_text *output = NEW(struct mapped_text);
    for (size_t i = value.start; i < value.end; i++)
        if (!has_prefix_at(value, i, "\\#"))
            append_slice(output, slice_range(value, i, i + 1));
    return slice_whole(output);
}

static void add_expression(struct make_parser *parser, struct slice text)
{
    const char *content = copy_slice(text);
    if (strstr(content, "shell") || strstr(content, "eval") || strstr(content, "call"))
        LIST_ADD(parser, {STATEMENT_EXPRESSION, text});
}

static void add_recipe_line(struct make_parser *parser, struct slice text)
{
    LIST_ADD(parser,
             {parser->has_recipe ? STATEMENT_RECIPE_LINE : STATEMENT_FIRST_RECIPE_LINE, text});
    parser->has_recipe = true;
}

struct assignment {
    struct slice name, value;
    char type; /* the byte before `=` if it is one of `:?+!`; otherwise `=` */
};

static bool parse_assignment(struct slice line, struct assignment *assignment)
{
    size_t end = find_outside_references(line, line.start, ":=;");
    size_t equals = skip_bytes(line, end, ":");
    if (get_byte(line, equals) != '=')
        return false;
    end -= end == equals && end > line.start && char_in(get_byte(line, end - 1), "?+!");
    *assignment = (struct assignment){trim_slice(slice_range(line, line.start, end)),
                                      trim_slice(slice_range(line, equals + 1, line.end)),
                                      get_byte(line, end)};
    return find_outside_references(assignment->name, assignment->name.start, " \t") ==
           assignment->name.end;
}

static struct make_variable *define_variable(struct make_parser *parser,
                                             struct assignment assignment, bool is_per_target)
{
    const char *name = copy_slice(assignment.name);
    struct slice value = assignment.value;
    struct make_variable *variable = get_make_variable(&parser->file->expander, name, true);
    variable->value = value;
    variable->definition_count++;
    variable->is_uncertain |=
        is_per_target || parser->is_evaluated || char_in(assignment.type, "+!");
    bool is_prefix = skip_bytes(value, value.start, "@-+") == value.end;
    variable->has_other_value |= !is_prefix;
    variable->has_prefix_value |= is_prefix && value.start < value.end;
    if (text_equal(name, ".RECIPEPREFIX"))
        parser->file->recipe_prefix = (char)(get_byte(value, value.start) ?: '\t');
    /* As in `.RECIPEPREFIX +=`, which appends a space to the empty value. */
    if (text_equal(name, ".RECIPEPREFIX") && assignment.type == '+' && value.start == value.end)
        parser->file->recipe_prefix = ' ';
    return variable;
}

static void add_assignment(struct make_parser *parser, struct assignment assignment,
                           bool is_per_target)
{
    assignment.value = unescape_value(assignment.value);
    /* A default that is an absolute path, as of PREFIX, is there to be overridden. */
    define_variable(parser, assignment, is_per_target)->is_uncertain |=
        assignment.type == '?' && get_byte(assignment.value, assignment.value.start) == '/';
    add_expression(parser, assignment.name);
    if (assignment.type == '!')
        LIST_ADD(parser, {STATEMENT_SHELL, assignment.value});
    else
        add_expression(parser, assignment.value);
}

static void report_line(const struct make_parser *parser, struct slice line, const char *message)
{
    /* Placeholders stand for unknown syntax in the argument of $(eval). */
    if (!parser->is_evaluated)
        report_syntax_error(parser->file->expander.extraction, get_origin(line).start, message);
}

static void parse_define(struct make_parser *parser, struct slice header)
{
    struct assignment assignment;
    if (!parse_assignment(header, &assignment))
        assignment = (struct assignment){.name = header, .type = '='};
    struct mapped_text *body = NEW(struct mapped_text);
    for (size_t depth = 1; parser->rest.start < parser->rest.end;) {
        struct slice line = take_line(&parser->rest), words = remove_comment(line);
        const char *keyword = copy_slice(take_word(&words));
        if (get_byte(line, line.start) != parser->file->recipe_prefix) {
            depth += text_equal(keyword, "define");
            depth -= text_equal(keyword, "endef");
        }
        if (!depth) {
            assignment.value = slice_range(slice_whole(body), 0, body->length - (body->length > 0));
            define_variable(parser, assignment, false)->is_multiline = true;
            LIST_ADD(parser, {assignment.type == '!' ? STATEMENT_SHELL : STATEMENT_EXPRESSION,
                              assignment.value});
            return;
        }
        append_slice(body, line);
        append_generated(body, "\n", get_origin(slice_range(line, line.end, line.end)));
    }
    report_line(parser, header, "define has no endef");
}

/* Handles an assignment or a `define` after any modifiers. False if `line` is neither. */
static bool parse_definition(struct make_parser *parser, struct slice line, bool is_per_target)
{
    constexpr size_t MAX_MODIFIER_COUNT = 4;
    for (size_t i = 0; i <= MAX_MODIFIER_COUNT; i++) {
        struct assignment assignment;
        if (parse_assignment(line, &assignment)) {
            add_assignment(parser, assignment, is_per_target);
            return true;
        }
        const char *keyword = copy_slice(take_word(&line));
        if (text_equal(keyword, "define") && !is_per_target) {
            parse_define(parser, line);
            return true;
        }
        if (!text_among(keyword, "export override private"))
            break;
    }
    return false;
}

/* `line` has no comment; `raw_line` has it, since `#` is not special in an inline recipe. */
static bool parse_rule(struct make_parser *parser, struct slice line, struct slice raw_line)
{
    size_t colon = find_outside_references(line, line.start, ":;");
    if (get_byte(line, colon) != ':')
        return false;
    struct slice targets = slice_range(line, line.start, colon);
    add_expression(parser, targets);
    while (targets.start < targets.end)
        parser->file->is_one_shell |= text_equal(copy_slice(take_word(&targets)), ".ONESHELL");
    line.start = skip_bytes(line, colon, ": \t");
    parser->has_recipe = false;
    parser->is_in_rule = !parse_definition(parser, line, true);
    if (!parser->is_in_rule)
        return true;
    size_t semicolon = find_outside_references(line, line.start, ";");
    add_expression(parser, slice_range(line, line.start, semicolon));
    if (semicolon < line.end)
        add_recipe_line(parser, slice_range(raw_line, semicolon + 1, raw_line.end));
    return true;
}

static bool has_only_references(struct slice line)
{
    while (get_byte(line, line.start) == '$') {
        line.start = skip_bytes(line, find_outside_references(line, line.start, " \t"), " \t");
    }
    return line.start == line.end || get_byte(line, line.start) == ';';
}

/* False if `raw_line` is not a statement. */
static bool parse_statement(struct make_parser *parser, struct slice raw_line, bool is_indented)
{
    struct slice line = remove_comment(raw_line);
    if (line.start == line.end)
        return true;
    if (parse_definition(parser, line, false)) {
        parser->is_in_rule = false;
        return true;
    }
    const char *keyword =
        copy_slice(slice_range(line, line.start, find_bytes(line, line.start, " \t(")));
    if (text_among(keyword, "ifeq ifneq ifdef ifndef else endif")) {
        add_expression(parser, line);
        return true;
    }
    if (!text_among(keyword, "include -include sinclude export unexport undefine vpath load -load "
                             "override")) {
        if (!is_indented && parse_rule(parser, line, raw_line))
            return true;
        if (!has_only_references(line))
            return false;
    }
    /* Such a line can expand to a rule. */
    parser->is_in_rule = *keyword == '$' && !is_indented;
    parser->has_recipe = false;
    add_expression(parser, line);
    return true;
}

static void parse_lines(struct make_parser *parser)
{
    while (parser->rest.start < parser->rest.end) {
        bool has_prefix = get_byte(parser->rest, parser->rest.start) == parser->file->recipe_prefix;
        bool is_recipe = has_prefix && parser->is_in_rule;
        parser->rest.start += has_prefix;
        struct slice line = take_logical_line(parser, is_recipe);
        if (!is_recipe && parse_statement(parser, line, has_prefix))
            continue;
        /* Outside a rule, it may belong to one in another branch of a conditional. */
        if (has_prefix)
            add_recipe_line(parser, line);
        else if (char_in(get_byte(line, line.start), ".!"))
            report_line(parser, line, "directives of BSD make and NMAKE are not supported");
        else
            report_line(parser, line,
                        "expected a rule, an assignment or a directive of GNU make; a recipe line "
                        "starts with a tab");
    }
}

/* Make splits an expanded recipe line at each newline that is not continued. */
static struct slice take_command(struct slice *rest)
{
    size_t start = skip_bytes(*rest, rest->start, " \t@-+");
    rest->start = start;
    struct slice line = take_line(rest);
    while (is_continued(line) && rest->start < rest->end)
        line = take_line(rest);
    return slice_range(line, start, is_continued(line) ? rest->end : line.end);
}

static void emit_statements(const struct make_parser *parser)
{
    struct make_expander *expander = &parser->file->expander;
    struct mapped_text script = {0};
    size_t script_offset = 0;
    for (size_t i = 0; i < parser->count; i++) {
        const struct statement *statement = &parser->items[i];
        size_t offset = get_origin(statement->text).start;
        if (statement->kind == STATEMENT_FIRST_RECIPE_LINE) {
            emit_script(expander->extraction, slice_whole(&script), script_offset,
                        expander->context);
            script = (struct mapped_text){};
        }
        struct slice text =
            expand_make_text(expander, statement->text, offset,
                             statement->kind == STATEMENT_EXPRESSION ? MAKE_VALUE : MAKE_COMMAND);
        if (statement->kind == STATEMENT_SHELL)
            emit_script(expander->extraction, text, offset, expander->context);
        while (statement->kind >= STATEMENT_FIRST_RECIPE_LINE && text.start < text.end) {
            struct slice command = take_command(&text);
            if (parser->file->is_one_shell && command.start < command.end) {
                script_offset = script.length ? script_offset : offset;
                append_slice(&script, command);
                append_separator(&script, "\n");
            } else if (get_byte(command, command.start) != '#') {
                emit_script(expander->extraction, command, offset, expander->context);
            }
        }
    }
    emit_script(expander->extraction, slice_whole(&script), script_offset, expander->context);
}

static void evaluate_text(struct make_expander *expander, struct slice text)
{
    struct make_parser parser = {(struct makefile *)expander, text, .is_evaluated = true};
    parse_lines(&parser);
    emit_statements(&parser);
}

static void select_shell(struct make_expander *expander)
{
    const struct make_variable *shell = get_make_variable(expander, "SHELL", false);
    const struct make_variable *flags = get_make_variable(expander, ".SHELLFLAGS", false);
    const char *name = shell && shell->definition_count == 1 && !shell->is_uncertain
                           ? get_interpreter_name(copy_slice(shell->value))
                           : "sh";
    if (text_among(name, SCRIPT_INTERPRETERS))
        expander->context.interpreter = name;
    struct strings words = text_split(flags ? copy_slice(flags->value) : "", " \t");
    LIST_EACH (word, &words)
        expander->context.exits_on_error |=
            text_equal(*word, "errexit") ||
            (**word == '-' && (*word)[1] != '-' && strchr(*word, 'e'));
}

void extract_makefile(struct extraction *extraction)
{
    struct makefile file = {
        .expander = {.extraction = extraction,
                     .variable_indexes = json_object(),
                     /* An included file runs in the directory of the file that includes it. */
                     .context.is_beside_file = text_among(
                         text_lower(path_base(extraction->input->name)), "*makefile makefile.*"),
                     .evaluate = evaluate_text},
        .recipe_prefix = '\t',
    };
    struct make_parser parser = {.file = &file, .rest = slice_whole(&extraction->text)};
    parse_lines(&parser);
    select_shell(&file.expander);
    emit_statements(&parser);
}
