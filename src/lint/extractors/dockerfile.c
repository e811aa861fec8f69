/* Dockerfiles, as BuildKit parses them. */

#include "base/json.h"
#include "lint/extractors/formats.h"

struct build_stage {
    struct run_context context;
    struct argument_vector entrypoint, command; /* in exec form; emitted when the stage ends */
};

struct dockerfile {
    struct extraction *extraction;
    struct slice rest;
    char escape;
    struct build_stage stage;
    const char *stage_name;
    json_t *stage_indexes; /* into `contexts`, by name */
    struct {
        LIST_OF(struct run_context);
    } contexts;
};

struct heredoc {
    struct slice word; /* <<NAME */
    struct slice body, terminator;
    bool strips_tabs;
};

struct heredocs {
    LIST_OF(struct heredoc);
};

/* Directives are the comments of the form `# key=value` that precede all other lines. */
static char read_escape_directive(struct slice rest)
{
    while (rest.start < rest.end) {
        struct strings words = text_split(text_lower(copy_slice(take_line(&rest))), " \t");
        const char *directive = strings_join(&words, "");
        if (text_among(directive, "#escape=` #escape=\\"))
            return directive[strlen("#escape=")];
        if (!text_among(directive, "#syntax=* #check=*"))
            break;
    }
    return '\\';
}

/* Joins continued lines. Comments and blank lines among them are dropped. */
static struct slice take_instruction(struct dockerfile *file)
{
    struct mapped_text *instruction = NEW(struct mapped_text);
    while (file->rest.start < file->rest.end) {
        struct slice line = take_line(&file->rest), trimmed = trim_slice(line);
        if (trimmed.start == trimmed.end || get_byte(trimmed, trimmed.start) == '#')
            continue;
        bool is_continued =
            get_byte(line, trimmed.end - 1) == file->escape &&
            (trimmed.end - 1 == line.start || get_byte(line, trimmed.end - 2) != file->escape);
        append_slice(instruction, slice_range(line, line.start, trimmed.end - is_continued));
        if (!is_continued)
            break;
    }
    return trim_slice(slice_whole(instruction));
}

/* The end of the word at `index`. Blanks inside quotes do not end it. */
static size_t find_word_end(struct slice text, size_t index)
{
    for (char quote = 0; index < text.end; index++) {
        char byte = get_byte(text, index);
        if (byte == '\\' && quote != '\'')
            index++;
        else if (quote ? byte == quote : char_in(byte, "'\""))
            quote = (char)(quote ? 0 : byte);
        else if (!quote && char_in(byte, " \t"))
            return index;
    }
    return text.end;
}

static void skip_flags(struct slice *arguments)
{
    while (has_prefix_at(*arguments, arguments->start, "--"))
        arguments->start =
            skip_bytes(*arguments, find_word_end(*arguments, arguments->start), " \t");
}

static const char *remove_quotes(struct slice text)
{
    struct strings pieces = text_split(copy_slice(text), "'\"\\");
    return strings_join(&pieces, "");
}

static bool take_heredoc_body(struct dockerfile *file, const char *name, struct heredoc *heredoc)
{
    for (struct slice rest = file->rest; rest.start < rest.end;) {
        struct slice line = heredoc->terminator = take_line(&rest);
        if (!charge_work(file->extraction, rest.start - line.start, get_origin(line).start))
            break;
        size_t start = heredoc->strips_tabs ? skip_bytes(line, line.start, "\t") : line.start;
        if (line.end - start == strlen(name) && has_prefix_at(line, start, name)) {
            heredoc->body = slice_range(rest, file->rest.start, line.start);
            file->rest = rest;
            return true;
        }
    }
    return false;
}

static struct heredocs take_heredocs(struct dockerfile *file, struct slice arguments)
{
    struct heredocs heredocs = {0};
    for (size_t start = arguments.start, end; start < arguments.end;
         start = skip_bytes(arguments, end, " \t")) {
        end = find_word_end(arguments, start);
        size_t index = skip_bytes(arguments, start, "0123456789");
        if (!has_prefix_at(arguments, index, "<<"))
            continue;
        struct heredoc heredoc = {.strips_tabs = get_byte(arguments, index + 2) == '-'};
        index += strlen("<<") + heredoc.strips_tabs;
        /* A detached `<<` may also be a shift operator. */
        bool is_detached = index == end;
        if (is_detached) {
            index = skip_bytes(arguments, index, " \t");
            end = find_word_end(arguments, index);
        }
        heredoc.word = slice_range(arguments, start, end);
        const char *name = remove_quotes(slice_range(arguments, index, end));
        if (!*name || strchr(name, '<'))
            continue;
        if (take_heredoc_body(file, name, &heredoc)) {
            LIST_ADD(&heredocs, heredoc);
        } else if (!is_detached) {
            report_syntax_error(file->extraction, get_origin(heredoc.word).start,
                                text_format("the heredoc %.80s has no terminator, which is a line "
                                            "with that name alone and no blanks",
                                            name));
            /* The rest of the file is its body. */
            file->rest.start = file->rest.end;
        }
    }
    return heredocs;
}

static void append_heredoc_body(struct mapped_text *script, const struct heredoc *heredoc)
{
    for (struct slice rest = heredoc->body; rest.start < rest.end;) {
        struct slice line = take_line(&rest);
        if (heredoc->strips_tabs)
            line.start = skip_bytes(line, line.start, "\t");
        append_slice(script, line);
        append_generated(script, "\n", get_origin(slice_range(line, line.end, line.end)));
    }
}

/* Emits a heredoc that is a script by itself. With `requires_shebang`, other content is data. */
static void emit_heredoc(struct dockerfile *file, const struct heredoc *heredoc, size_t offset,
                         bool requires_shebang)
{
    struct mapped_text script = {0};
    append_heredoc_body(&script, heredoc);
    struct run_context context = file->stage.context;
    struct slice rest = slice_whole(&script);
    const char *first_line = copy_slice(take_line(&rest));
    bool has_shebang = text_starts(first_line, "#!");
    if (has_shebang)
        context.interpreter = get_foreign_interpreter(get_interpreter_name(first_line + 2));
    if (!requires_shebang || (has_shebang && !context.interpreter))
        emit_script(file->extraction, slice_whole(&script), offset, context);
}

/* False unless `text` is a JSON array of strings. */
static bool parse_exec_form(struct slice text, struct argument_vector *arguments)
{
    if (get_byte(text, text.start) != '[')
        return false;
    text.start = skip_bytes(text, text.start + 1, " \t");
    while (get_byte(text, text.start) != ']') {
        if (arguments->count && get_byte(text, text.start++) != ',')
            return false;
        struct mapped_text *word = NULL;
        if (!take_json_value(&text, &word) || !word)
            return false;
        LIST_ADD(arguments, {.text = slice_whole(word)});
    }
    return text.start + 1 == text.end;
}

static void extract_command(struct dockerfile *file, struct slice arguments, size_t offset,
                            bool allows_heredocs)
{
    struct argument_vector vector = {.offset = offset};
    if (parse_exec_form(arguments, &vector)) {
        emit_arguments(file->extraction, &vector, file->stage.context);
        return;
    }
    struct heredocs heredocs =
        allows_heredocs ? take_heredocs(file, arguments) : (struct heredocs){};
    if (heredocs.count == 1 && heredocs.items->word.start == arguments.start &&
        heredocs.items->word.end == arguments.end) {
        emit_heredoc(file, heredocs.items, offset, false);
        return;
    }
    struct mapped_text script = {0};
    append_slice(&script, arguments);
    LIST_EACH (heredoc, &heredocs) {
        append_separator(&script, "\n");
        append_heredoc_body(&script, heredoc);
        append_slice(&script, heredoc->terminator);
    }
    emit_script(file->extraction, slice_whole(&script), offset, file->stage.context);
}

static void emit_stage_command(struct dockerfile *file)
{
    struct build_stage *stage = &file->stage;
    emit_container_command(file->extraction, &stage->entrypoint, &stage->command, stage->context);
    stage->entrypoint = stage->command = (struct argument_vector){};
}

/* ENTRYPOINT and CMD in exec form make one command, so they are held until the stage ends. */
static void extract_stage_command(struct dockerfile *file, struct argument_vector *held,
                                  struct slice arguments, size_t offset)
{
    struct argument_vector vector = {.offset = offset};
    if (!parse_exec_form(arguments, &vector)) {
        extract_command(file, arguments, offset, false);
        return;
    }
    emit_arguments(file->extraction, held, file->stage.context);
    *held = vector;
}

static void start_stage(struct dockerfile *file, struct slice arguments)
{
    emit_stage_command(file);
    if (file->stage_name) {
        json_object_set_new_nocheck(file->stage_indexes, file->stage_name,
                                    json_integer((json_int_t)file->contexts.count));
        LIST_ADD(&file->contexts, file->stage.context);
    }
    const char *image = text_lower(copy_slice(take_word(&arguments)));
    take_word(&arguments);
    file->stage_name = text_lower(copy_slice(take_word(&arguments)));
    const json_t *index = json_object_get(file->stage_indexes, image);
    bool is_windows = text_among(image, "*servercore* *nanoserver* *microsoft.com/windows*");
    file->stage.context = index ? file->contexts.items[json_integer_value(index)]
                                : (struct run_context){.is_disposable = true,
                                                       .interpreter = is_windows ? "cmd" : NULL};
}

static void set_shell(struct dockerfile *file, struct slice arguments, size_t offset)
{
    struct argument_vector vector = {0};
    if (!parse_exec_form(arguments, &vector) || !vector.count) {
        report_syntax_error(file->extraction, offset, "SHELL requires a JSON array of strings");
        return;
    }
    const char *name = get_interpreter_name(copy_slice(vector.items[0].text));
    /* A wrapper such as `conda run` or `scl enable` passes the text on to a shell. */
    file->stage.context.interpreter =
        text_among(name, OTHER_SHELLS " " SCRIPT_INTERPRETERS) ? name : NULL;
}

static const char *take_keyword(struct slice *arguments)
{
    const char *keyword = text_lower(copy_slice(take_word(arguments)));
    skip_flags(arguments);
    return keyword;
}

/* False if the keyword is not an instruction. */
static bool extract_instruction(struct dockerfile *file, struct slice arguments)
{
    size_t offset = get_origin(arguments).start;
    const char *keyword = take_keyword(&arguments);
    if (text_equal(keyword, "onbuild"))
        keyword = take_keyword(&arguments);
    if (text_equal(keyword, "from")) {
        start_stage(file, arguments);
    } else if (text_equal(keyword, "run")) {
        extract_command(file, arguments, offset, true);
    } else if (text_equal(keyword, "cmd")) {
        extract_stage_command(file, &file->stage.command, arguments, offset);
    } else if (text_equal(keyword, "entrypoint")) {
        extract_stage_command(file, &file->stage.entrypoint, arguments, offset);
    } else if (text_equal(keyword, "healthcheck")) {
        const char *type = take_keyword(&arguments);
        if (!text_among(type, "cmd none"))
            report_syntax_error(file->extraction, offset, "HEALTHCHECK requires CMD or NONE");
        extract_command(file, arguments, offset, false);
    } else if (text_equal(keyword, "shell")) {
        set_shell(file, arguments, offset);
    } else if (text_equal(keyword, "workdir")) {
        file->stage.context = change_run_directory(file->stage.context, remove_quotes(arguments));
    } else if (text_among(keyword, "copy add")) {
        struct heredocs heredocs = take_heredocs(file, arguments);
        LIST_EACH (heredoc, &heredocs)
            emit_heredoc(file, heredoc, offset, true);
    } else {
        return text_among(keyword, "arg env expose label maintainer stopsignal user volume");
    }
    return true;
}

void extract_inline_dockerfile(struct extraction *extraction, struct slice text)
{
    struct dockerfile file = {.extraction = extraction,
                              .rest = text,
                              .escape = read_escape_directive(text),
                              .stage.context.is_disposable = true,
                              .stage_indexes = json_object()};
    while (file.rest.start < file.rest.end) {
        struct slice instruction = take_instruction(&file);
        if (instruction.start == instruction.end || extract_instruction(&file, instruction))
            continue;
        size_t offset = get_origin(instruction).start;
        report_syntax_error(extraction, offset,
                            text_format("expected a Dockerfile instruction, found \"%.80s\"",
                                        copy_slice(take_word(&instruction))));
    }
    emit_stage_command(&file);
}

void extract_dockerfile(struct extraction *extraction)
{
    extract_inline_dockerfile(extraction, slice_whole(&extraction->text));
}
