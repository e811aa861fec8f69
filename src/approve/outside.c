#include "approve/outside.h"

#include "base/file.h"
#include "base/path.h"
#include "base/subprocess.h"

#include <errno.h>
#include <unistd.h>

enum { PROTOCOL_VERSION = 1, REPLY_MAX = 64 * 1024 };

/* The program is not confined, so it must find nothing that a command could have planted. */
static struct strings trusted_directories(const struct policy *policy)
{
    const char *path = environment_find(&policy->environment.kept, "PATH") ?: "/usr/bin:/bin";
    struct strings all = text_split(path, ":"), trusted = {0};
    LIST_EACH (directory, &all) {
        const char *real = path_resolve("/", *directory, PATH_FOLLOW, NULL);
        bool plantable =
            !real || get_path_region(&policy->path_policy, real) >= REGION_WRITABLE ||
            get_path_region(&policy->path_policy, path_clean(*directory)) >= REGION_WRITABLE;
        if (!plantable)
            LIST_ADD(&trusted, *directory);
    }
    return trusted;
}

static const char *find_program(const char *name, const struct strings *directories)
{
    if (strchr(name, '/'))
        return name;
    LIST_EACH (directory, directories) {
        const char *path = path_join(*directory, name);
        if (access(path, X_OK) == 0 && !file_is_directory(path))
            return path;
    }
    return NULL;
}

/* It is the user's own program, and a dialog needs XAUTHORITY and DBUS_SESSION_BUS_ADDRESS. */
static struct strings variables_for(const struct environment *environment, const char *path)
{
    struct strings variables = {0};
    LIST_ADD(&variables, text_concat("PATH=", *path ? path : "/usr/bin:/bin"));
    LIST_EACH (variable, &environment->kept)
        if (!text_starts(*variable, "PATH="))
            LIST_ADD(&variables, *variable);
    LIST_EACH (variable, &environment->secret)
        LIST_ADD(&variables, *variable);
    return variables;
}

static struct subprocess_result run_program(const struct policy *policy,
                                            const struct strings *program,
                                            const struct buffer *message, long timeout_ms)
{
    struct strings directories = trusted_directories(policy);
    const char *path = find_program(program->items[0], &directories);
    if (!path)
        return (struct subprocess_result){SUBPROCESS_SPAWN_FAILED, .code = ENOENT};
    return run_subprocess(&(struct subprocess_options){
        .path = path,
        .arguments = *program,
        .environment = variables_for(&policy->environment, strings_join(&directories, ":")),
        /* Interpreters load code from their working directory, as `python3 -m` does. */
        .cwd = "/",
        .input = message->data,
        .input_length = message->length,
        .timeout_ms = timeout_ms,
        .max_output_size = REPLY_MAX,
    });
}

/* Completes "the program ...". NULL if it exited with status 0. */
static const char *describe_failure(const struct subprocess_result *result, const char *name)
{
    switch (result->outcome) {
    case SUBPROCESS_SPAWN_FAILED:
        return text_format("could not be started (%s: %s)", name, strerror(result->code));
    case SUBPROCESS_SIGNALED:
        return text_format("was ended by signal %d", result->code);
    case SUBPROCESS_TIMED_OUT:
        return "did not answer in time";
    case SUBPROCESS_OUTPUT_TOO_LARGE:
        return "printed too much";
    case SUBPROCESS_EXITED:
        break;
    }
    return result->code ? text_format("exited with status %d", result->code) : NULL;
}

struct json_writer begin_program_message(const char *event)
{
    struct json_writer message = {.output = NEW(struct buffer)};
    begin_json_object(&message, NULL);
    write_json_integer(&message, "version", PROTOCOL_VERSION);
    write_json_string(&message, "event", event);
    return message;
}

struct reply call_program(const struct policy *policy, const struct strings *program,
                          struct json_writer *message, long timeout_ms)
{
    end_json_object(message);
    end_json_line(message);
    struct subprocess_result result = run_program(policy, program, message->output, timeout_ms);
    struct reply reply = {.failure = describe_failure(&result, program->items[0])};
    if (reply.failure)
        return reply;
    const char *text = buffer_text(&result.stdout_data), *error_message = NULL;
    if (strspn(text, " \t\r\n") == result.stdout_data.length)
        return (struct reply){.failure = "printed nothing", .is_silence = true};
    reply.value = parse_json(text, result.stdout_data.length, &error_message);
    if (!reply.value)
        reply.failure = text_format("printed invalid JSON (%s)", error_message);
    return reply;
}
