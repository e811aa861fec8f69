#include "hosts/adapters/host_arguments.h"

#include "base/file.h"
#include "base/path.h"

#include <stdlib.h>
#include <unistd.h>

constexpr size_t PROC_FILE_SIZE_MAX = 8 << 20;
constexpr int SHELL_DEPTH_MAX = 4;

static struct buffer read_proc_file(const char *pid_text, const char *name)
{
    struct buffer content = {0};
    const char *path = path_join(text_concat("/proc/", pid_text), name);
    return file_read(path, PROC_FILE_SIZE_MAX, &content) ? content : (struct buffer){0};
}

static struct strings read_process_arguments(const char *pid_text)
{
    struct buffer content = read_proc_file(pid_text, "cmdline");
    struct strings arguments = {0};
    for (size_t offset = 0; offset < content.length; offset += strlen(content.data + offset) + 1)
        LIST_ADD(&arguments, content.data + offset);
    return arguments;
}

/* Returns NULL if the process is gone. The line is "PID (NAME) STATE PPID ...". */
static const char *read_parent_pid(const char *pid_text)
{
    struct buffer content = read_proc_file(pid_text, "stat");
    const char *name_end = strrchr(buffer_text(&content), ')');
    struct strings fields = text_split(name_end ? name_end + 1 : "", " ");
    return fields.count > 1 ? fields.items[1] : NULL;
}

static struct strings find_host_arguments(const char *pid_text)
{
    if (pid_text && text_is_digits(pid_text))
        return read_process_arguments(pid_text);
    pid_text = text_format("%d", (int)getppid());
    for (int depth = 0; pid_text && depth < SHELL_DEPTH_MAX; depth++) {
        struct strings arguments = read_process_arguments(pid_text);
        if (!arguments.count || !text_among(path_base(arguments.items[0]), "sh bash dash zsh"))
            return arguments;
        pid_text = read_parent_pid(pid_text);
    }
    return (struct strings){0};
}

struct strings read_host_arguments(const char *pid_text)
{
    /* A process has one host. The copy is on the heap, since the fuzzer releases the arena. */
    static struct strings arguments;
    if (arguments.count)
        return arguments;
    struct strings found = find_host_arguments(pid_text);
    if (!found.count)
        return found;
    arguments.items = (const char **)calloc(found.count + 1, sizeof(*arguments.items));
    if (!arguments.items)
        fail_out_of_memory();
    LIST_EACH (argument, &found) {
        const char *copy = strdup(*argument);
        if (!copy)
            fail_out_of_memory();
        arguments.items[arguments.count++] = copy;
    }
    return arguments;
}

static struct strings collect_option_values(const struct strings *arguments, const char *names,
                                            bool is_variadic)
{
    struct strings values = {0};
    bool is_selected = false;
    LIST_EACH (argument, arguments) {
        const char *value = *argument;
        if (*value == '-') {
            size_t name_length = strcspn(value, "=");
            is_selected = text_among(text_copy(value, name_length), names);
            value += name_length + (value[name_length] == '=');
        }
        if (is_selected && *value) {
            LIST_ADD(&values, value);
            is_selected = is_variadic;
        }
    }
    return values;
}

struct strings get_option_values(const struct strings *arguments, const char *names)
{
    return collect_option_values(arguments, names, true);
}

struct strings get_single_option_values(const struct strings *arguments, const char *names)
{
    return collect_option_values(arguments, names, false);
}

struct strings split_rule_lists(const struct strings *values)
{
    struct strings rules = {0};
    LIST_EACH (value, values) {
        for (const char *at = *value; *(at += strspn(at, ", "));) {
            const char *start = at;
            for (int depth = 0; *at && (depth > 0 || !char_in(*at, ", ")); at++)
                depth += (*at == '(') - (*at == ')');
            LIST_ADD(&rules, text_copy(start, (size_t)(at - start)));
        }
    }
    return rules;
}
