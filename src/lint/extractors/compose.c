/* The commands of a Compose file's services. */

#include "lint/extractors/formats.h"
#include "lint/extractors/yaml_formats.h"

#include <ctype.h>

/* The end of `$NAME` or `${...}` at `index`; `index` itself if there is none. */
static size_t find_variable_end(struct slice text, size_t index)
{
    size_t end = index + 1;
    if (get_byte(text, end) == '{') {
        for (size_t depth = 0; end < text.end; end++) {
            depth += get_byte(text, end) == '{';
            if (get_byte(text, end) == '}' && --depth == 0)
                return end + 1;
        }
        return SIZE_MAX;
    }
    while (isalpha((unsigned char)get_byte(text, end)) || get_byte(text, end) == '_' ||
           (end > index + 1 && isdigit((unsigned char)get_byte(text, end))))
        end++;
    return end > index + 1 ? end : index;
}

/* Compose substitutes variables before any shell sees the text. `$$` is a literal `$`. */
static struct slice interpolate(struct extraction *extraction, struct yaml_entry entry)
{
    struct slice text = map_scalar(extraction, require_type(extraction, entry, TREE_SCALAR));
    struct mapped_text *output = NEW(struct mapped_text);
    for (size_t dollar; (dollar = find_bytes(text, text.start, "$")) < text.end;) {
        size_t end = find_variable_end(text, dollar);
        if (end == SIZE_MAX) {
            report_syntax_error(extraction, entry.offset, "the variable reference ${ has no }");
            break;
        }
        append_slice(output, slice_range(text, text.start, dollar + (end == dollar)));
        if (end > dollar)
            append_placeholder(output, get_origin(slice_range(text, dollar, end)));
        text.start = end > dollar ? end : dollar + 1 + (get_byte(text, dollar + 1) == '$');
    }
    append_slice(output, text);
    return slice_whole(output);
}

/* Removes one word from `*rest`, without its quotes and escapes. False if a quote is open. */
static bool take_shell_word(struct slice *rest, struct mapped_text *word)
{
    char quote = 0;
    for (; rest->start < rest->end; rest->start++) {
        char byte = get_byte(*rest, rest->start);
        if (!quote && char_in(byte, " \t\r\n;&|"))
            break;
        if (quote ? byte == quote : char_in(byte, "'\"")) {
            quote = (char)(quote ? 0 : byte);
            continue;
        }
        rest->start += byte == '\\' && quote != '\'' && rest->start + 1 < rest->end;
        append_slice(word, slice_range(*rest, rest->start, rest->start + 1));
    }
    return !quote;
}

/* Compose splits a string into words. Operators stay, since an entrypoint may give them to sh. */
static struct argument_vector read_arguments(struct extraction *extraction, struct yaml_entry entry)
{
    struct argument_vector arguments = {.offset = entry.offset};
    if (entry.value->type == TREE_SEQUENCE) {
        const struct yaml_node *items = require_type(extraction, entry, TREE_SEQUENCE);
        LIST_EACH (item, items)
            LIST_ADD(&arguments, {.text = interpolate(extraction, *item)});
        return arguments;
    }
    for (struct slice rest = trim_slice(interpolate(extraction, entry)); rest.start < rest.end;
         rest = trim_slice(rest)) {
        size_t operator_end = skip_bytes(rest, rest.start, ";&|");
        if (operator_end > rest.start) {
            LIST_ADD(&arguments, {slice_range(rest, rest.start, operator_end), true});
            rest.start = operator_end;
            continue;
        }
        struct mapped_text *word = NEW(struct mapped_text);
        if (!take_shell_word(&rest, word))
            report_syntax_error(extraction, entry.offset,
                                text_format("the value of %s has an unclosed quote", entry.key));
        LIST_ADD(&arguments, {.text = slice_whole(word)});
    }
    return arguments;
}

static void extract_health_check(struct extraction *extraction, struct yaml_entry test,
                                 struct run_context context)
{
    if (test.value->type != TREE_SEQUENCE) {
        emit_script(extraction, interpolate(extraction, test), test.offset, context);
        return;
    }
    struct argument_vector arguments = read_arguments(extraction, test);
    const char *type = arguments.count ? copy_slice(arguments.items[0].text) : "NONE";
    if (text_equal(type, "CMD-SHELL")) {
        for (size_t i = 1; i < arguments.count; i++)
            emit_script(extraction, arguments.items[i].text, test.offset, context);
    } else if (text_equal(type, "CMD")) {
        arguments.items++;
        arguments.count--;
        emit_arguments(extraction, &arguments, context);
    } else if (!text_equal(type, "NONE")) {
        report_syntax_error(extraction, test.offset,
                            "a healthcheck's test list must start with CMD, CMD-SHELL or NONE");
    }
}

static void extract_hook(struct extraction *extraction, const struct yaml_node *hook,
                         struct run_context context)
{
    if (!charge_work(extraction, 1 + hook->count, 0))
        return;
    struct argument_vector command = read_arguments(extraction, find_entry(hook, "command"));
    emit_arguments(extraction, &command, context);
}

static void extract_service(struct extraction *extraction, const struct yaml_node *service)
{
    struct run_context context = {.is_disposable = true};
    if (has_value(service, "working_dir"))
        context = change_run_directory(context, get_value(service, "working_dir")->text);
    struct yaml_entry dockerfile = find_entry(get_value(service, "build"), "dockerfile_inline");
    extract_inline_dockerfile(extraction, interpolate(extraction, dockerfile));
    struct argument_vector entrypoint =
        read_arguments(extraction, find_entry(service, "entrypoint"));
    struct argument_vector command = read_arguments(extraction, find_entry(service, "command"));
    emit_container_command(extraction, &entrypoint, &command, context);
    extract_health_check(extraction, find_entry(get_value(service, "healthcheck"), "test"),
                         context);
    LIST_EACH (entry, service)
        if (text_among(entry->key, "pre_start post_start pre_stop"))
            LIST_EACH (hook, entry->value)
                extract_hook(extraction, hook->value, context);
    const struct yaml_node *rules = get_value(get_value(service, "develop"), "watch");
    LIST_EACH (rule, rules)
        extract_hook(extraction, get_value(rule->value, "exec"), context);
}

static bool is_service(const struct yaml_entry *entry)
{
    return entry->key && (has_value(entry->value, "image") || has_value(entry->value, "build"));
}

bool is_compose_document(const struct yaml_node *root)
{
    const struct yaml_node *services = get_value(root, "services");
    LIST_EACH (service, services)
        if (is_service(service))
            return true;
    return false;
}

void extract_compose_document(struct extraction *extraction, struct yaml_entry document)
{
    const struct yaml_node *root = require_type(extraction, document, TREE_MAPPING);
    bool has_services = has_value(root, "services");
    LIST_EACH (entry, root) {
        if (text_equal(entry->key, "services")) {
            const struct yaml_node *services = require_type(extraction, *entry, TREE_MAPPING);
            LIST_EACH (service, services)
                extract_service(extraction, require_type(extraction, *service, TREE_MAPPING));
        } else if (text_among(entry->key, "version name include networks volumes configs secrets "
                                          "models x-*")) {
            continue;
        } else if (!has_services && is_service(entry)) {
            /* Version 1 has the services at the top level. */
            extract_service(extraction, require_type(extraction, *entry, TREE_MAPPING));
        } else {
            report_syntax_error(extraction, entry->offset,
                                text_format("%.80s is not a top-level key of Compose", entry->key));
        }
    }
}
