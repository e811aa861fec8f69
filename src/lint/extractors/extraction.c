#include "lint/extractors/extraction.h"

#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "base/saved_text.h"

#include <errno.h>

/* Expansion may cost this much, plus a multiple of the size of the source. */
constexpr size_t BASE_WORK_LIMIT = 4 << 20;
constexpr size_t WORK_LIMIT_FACTOR = 4;
constexpr size_t RECORD_WORK = 32;

static const char *read_source_text(const struct lint_input *input, struct buffer *content)
{
    input->before_read(input->context);
    if (!file_read_descriptor(input->descriptor, MAX_SOURCE_SIZE, content))
        return errno == EFBIG ? "the file is larger than the limit of 8 MiB" : strerror(errno);
    const char *text = buffer_text(content);
    if (strlen(text) != content->length || saved_text_problem(text, content->length))
        return saved_text_problem(text, content->length) ?: "the file contains a NUL byte";
    for (const char *found = strchr(text, '\r'); found; found = strchr(found + 1, '\r'))
        if (found[1] != '\n' && !strchr(text, '\n'))
            return "the lines end in a carriage return; save the file with LF or CRLF line ends";
    return NULL;
}

bool extract_from_source(const struct lint_input *input,
                         void (*extract)(struct extraction *extraction))
{
    struct buffer content = {0};
    const char *error_message = read_source_text(input, &content);
    if (error_message) {
        input->before_message(input->context);
        complain("%s: %s", input->name, error_message);
        return false;
    }
    size_t start = saved_text_mark_length(content.data, content.length);
    struct extraction extraction = {
        .input = input,
        .source = create_source(content.data + start, content.length - start),
        .text = {.data = content.data + start, .length = content.length - start},
    };
    extract(&extraction);
    return true;
}

void report_syntax_error(const struct extraction *extraction, size_t offset, const char *message)
{
    const struct lint_input *input = extraction->input;
    input->on_invalid_record(input->context, locate_offset(extraction->source, offset).line,
                             message);
}

void abort_extraction(struct extraction *extraction, size_t offset, const char *message)
{
    if (!extraction->is_aborted)
        report_syntax_error(extraction, offset, message);
    extraction->is_aborted = true;
}

bool charge_work(struct extraction *extraction, size_t amount, size_t offset)
{
    size_t limit = BASE_WORK_LIMIT + WORK_LIMIT_FACTOR * extraction->source->length;
    extraction->work += amount;
    if (extraction->work > limit && !extraction->is_aborted)
        abort_extraction(extraction, offset,
                         text_format("aliases, references or variables expand to more than the "
                                     "limit of %zu bytes",
                                     limit));
    return !extraction->is_aborted;
}

/* Every shell splits such text into the same commands and words. */
static bool has_only_plain_words(const char *text)
{
    return !strpbrk(text, "$`\\(){}<>^%!");
}

void emit_script(struct extraction *extraction, struct slice script, size_t offset,
                 struct run_context context)
{
    size_t end = script.end;
    script = trim_slice(script);
    /* The line may be continued onto a blank one. */
    if (script.end > script.start && script.end < end && get_byte(script, script.end - 1) == '\\')
        script.end++;
    if (script.start == script.end ||
        !charge_work(extraction, RECORD_WORK + script.end - script.start, offset))
        return;
    const struct arena_mark mark = arena_mark();
    struct mapped_text text = {0};
    append_slice(&text, script);
    if (context.interpreter && text_among(context.interpreter, OTHER_SHELLS) &&
        has_only_plain_words(text.data))
        context.interpreter = NULL;
    const struct lint_record record = {
        .text = text.data,
        .length = text.length,
        .line = locate_offset(extraction->source, offset).line,
        .is_script = true,
        .embedding = &(struct embedding){extraction->source, &text, offset, context},
    };
    extraction->input->on_record(extraction->input->context, &record);
    arena_release(mark);
}

const char *get_interpreter_name(const char *command_line)
{
    struct strings words = text_split(text_lower(command_line), " \t\r\"'");
    LIST_EACH (word, &words) {
        const char *base_name = path_base(strrchr(*word, '\\') ? strrchr(*word, '\\') + 1 : *word);
        char *name =
            text_copy(base_name, strlen(base_name) - (text_ends(base_name, ".exe") ? 4 : 0));
        if (**word != '-' && !strchr(*word, '=') &&
            !text_among(name, "env sudo busybox with-contenv command exec"))
            return name;
    }
    return "sh";
}

const char *get_foreign_interpreter(const char *name)
{
    return text_among(name, "sh bash dash ash ksh mksh zsh bats msys2 wsl-bash") ? NULL : name;
}

static void append_argument(struct mapped_text *script, const struct argument *argument)
{
    struct slice text = argument->text;
    struct span origin = get_origin(text);
    if (script->length)
        append_separator(script, " ");
    bool is_plain = text.start < text.end &&
                    find_bytes(text, text.start, " \t\r\n'\"\\$`;&|<>(){}[]*?~#!") == text.end;
    if (argument->is_operator || is_plain) {
        append_slice(script, text);
        return;
    }
    append_generated(script, "'", origin);
    while (text.start < text.end) {
        size_t quote = find_bytes(text, text.start, "'");
        append_slice(script, slice_range(text, text.start, quote));
        if (quote < text.end)
            append_separator(script, "'\\''");
        text.start = quote + 1;
    }
    append_separator(script, "'");
}

/* `[SHELL] [OPTION...] -c SCRIPT`. Without a SHELL, the image's entrypoint is taken for one. */
static bool is_shell_invocation(const struct argument_vector *arguments)
{
    if (arguments->count < 2)
        return false;
    const char *program = copy_slice(arguments->items[0].text);
    const char *option = copy_slice(arguments->items[arguments->count - 2].text);
    if (*option != '-' || option[1] == '-' || !strchr(option, 'c'))
        return false;
    if (*program == '-')
        return arguments->count == 2 && strchr(copy_slice(arguments->items[1].text), ' ');
    for (size_t i = 1; i + 2 < arguments->count; i++)
        if (!text_among(copy_slice(arguments->items[i].text), "-* pipefail"))
            return false;
    return !get_foreign_interpreter(path_base(program));
}

void emit_arguments(struct extraction *extraction, const struct argument_vector *arguments,
                    struct run_context context)
{
    context.interpreter = NULL;
    /* As a script of its own, each command in it has its own position. */
    if (is_shell_invocation(arguments)) {
        emit_script(extraction, arguments->items[arguments->count - 1].text, arguments->offset,
                    context);
        return;
    }
    struct mapped_text script = {0};
    LIST_EACH (argument, arguments) {
        if (!charge_work(extraction, argument->text.end - argument->text.start, arguments->offset))
            return;
        append_argument(&script, argument);
    }
    emit_script(extraction, slice_whole(&script), arguments->offset, context);
}

void emit_container_command(struct extraction *extraction, const struct argument_vector *entrypoint,
                            const struct argument_vector *command, struct run_context context)
{
    struct argument_vector joined = {.offset = (command->count ? command : entrypoint)->offset};
    LIST_EACH (argument, entrypoint)
        LIST_ADD(&joined, *argument);
    LIST_EACH (argument, command)
        LIST_ADD(&joined, *argument);
    emit_arguments(extraction, &joined, context);
    /* An entrypoint such as tini or docker-entrypoint.sh runs its arguments as a command. */
    if (entrypoint->count && command->count && !is_shell_invocation(&joined))
        emit_arguments(extraction, command, context);
}

struct run_context change_run_directory(struct run_context context, const char *directory)
{
    if (strchr(directory, '$') || strstr(directory, TEMPLATE_PLACEHOLDER))
        directory = context.is_disposable ? UNKNOWN_DIRECTORY : "unknown-directory";
    directory = context.directory ? path_join(context.directory, directory) : directory;
    context.directory = strlen(directory) < PATH_MAX ? directory : NULL;
    return context;
}

json_t *take_json_value(struct slice *rest, struct mapped_text **text)
{
    constexpr size_t FLAGS = JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL;
    size_t start = skip_bytes(*rest, rest->start, " \t\r\n");
    json_error_t error;
    json_t *value = start < rest->end
                        ? json_loadb(rest->text->data + start, rest->end - start, FLAGS, &error)
                        : NULL;
    if (!value)
        return NULL;
    size_t end = start + (size_t)error.position;
    if (text && json_is_string(value))
        *text =
            map_decoded_text(slice_range(*rest, start + 1, end - 1), '"', json_string_value(value));
    rest->start = skip_bytes(*rest, end, " \t\r\n");
    return value;
}
