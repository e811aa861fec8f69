#include "approve/save_rules.h"

#include "approve/store.h"
#include "base/file.h"
#include "base/path.h"
#include "base/saved_text.h"
#include "secrets/redact.h"

#include <errno.h>
#include <unistd.h>

enum { CONFIG_SIZE_MAX = 16 << 20 };

static bool is_literal_rule(const char *rule)
{
    struct strings words;
    return !strpbrk(rule, "*~\r\n") && !config_split_rule(rule, NULL, &words) &&
           text_equal(strings_join(&words, " "), rule);
}

/* It knows the credentials in the request's text and arguments. */
static struct redactor create_request_redactor(const struct policy *policy,
                                               const struct request *request)
{
    struct redactor redactor = redactor_for(&policy->environment, request->text);
    const char *arguments = request->arguments.count ? words_quoted(&request->arguments) : "";
    redact_source(&redactor, request->text, request->length);
    redact_source(&redactor, arguments, strlen(arguments));
    return redactor;
}

struct strings rules_fit_to_save(const struct policy *policy, const struct request *request,
                                 const struct strings *suggestions)
{
    struct strings fit = {0};
    struct redactor redactor = create_request_redactor(policy, request);
    LIST_EACH (rule, suggestions)
        if (is_literal_rule(*rule) && text_is_visible(*rule) &&
            text_equal(redact_derived(&redactor, *rule), *rule))
            LIST_ADD(&fit, *rule);
    return fit;
}

struct grants select_savable_grants(const struct policy *policy, const struct request *request,
                                    const struct grants *grants)
{
    if (!grants->count)
        return *grants;
    struct redactor redactor = create_request_redactor(policy, request);
    LIST_EACH (grant, grants)
        if (!text_equal(redact_derived(&redactor, grant->value), grant->value))
            return (struct grants){};
    return *grants;
}

bool rules_can_be_saved(const struct policy *policy)
{
    const char *workspace = policy->path_policy.workspace, *file = policy->config.user_file;
    return workspace && text_is_visible(workspace) && file && utf8_is_valid(file, strlen(file));
}

/* The last section with a given header. */
struct section {
    size_t end; /* of its last line that is no comment, before the line break; 0 if there is none */
    struct strings lines;
};

static struct section find_section(const char *text, const char *header)
{
    struct section section = {0};
    bool inside = false;
    for (const char *at = text + saved_text_mark_length(text, strlen(text)); *at;) {
        at += strspn(at, " \t\r\n");
        size_t length = strcspn(at, "\r\n");
        const char *line = text_copy(at, length);
        at += length;
        if (line[saved_text_mark_length(line, length)] == '[')
            inside = text_equal(line, header);
        if (inside && *line && !char_in(*line, "#;")) {
            section.end = (size_t)(at - text);
            LIST_ADD(&section.lines, line);
        }
    }
    return section;
}

const char *read_user_config(const struct config *config)
{
    struct buffer text = {};
    return config->user_file && file_read(config->user_file, CONFIG_SIZE_MAX, &text)
               ? buffer_text(&text)
               : "";
}

struct grants select_unsaved_grants(const char *config_text, const struct grants *grants)
{
    struct grants unsaved = {};
    LIST_EACH (grant, grants) {
        struct section section = find_section(config_text, text_format("[%s]", grant->section));
        if (!strings_have(&section.lines, format_grant_line(grant)))
            LIST_ADD(&unsaved, *grant);
    }
    return unsaved;
}

static const char *insert_grant(const char *text, const struct grant *grant)
{
    const char *header = text_format("[%s]", grant->section), *line = format_grant_line(grant);
    const char *first_break = text + strcspn(text, "\r\n");
    const char *eol = *first_break != '\r' ? "\n" : first_break[1] == '\n' ? "\r\n" : "\r";
    struct section section = find_section(text, header);
    struct buffer out = {0};
    buffer_add_bytes(&out, text, section.end ?: strlen(text));
    if (out.length && !section.end)
        buffer_format(&out, "%s%s", char_in(out.data[out.length - 1], "\r\n") ? "" : eol, eol);
    if (!section.end)
        buffer_add(&out, header);
    if (!strings_have(&section.lines, line))
        buffer_format(&out, "%s%s", eol, line);
    buffer_add(&out, section.end && text[section.end] ? text + section.end : eol);
    return out.data;
}

static bool save_locked(const char *file, const struct grants *grants)
{
    struct buffer old = {0};
    /* A rename would replace even a file that its owner has made read-only. */
    if (file_exists(file) && (access(file, W_OK) != 0 || !file_read(file, CONFIG_SIZE_MAX, &old)))
        return false;
    const char *new = buffer_text(&old);
    LIST_EACH (grant, grants)
        new = insert_grant(new, grant);
    if (strlen(old.data) != old.length || config_check(file, new, strlen(new)).count) {
        errno = EINVAL;
        return false;
    }
    return file_replace(file, new, strlen(new), 0600);
}

bool save_grants(const char *file, const struct grants *grants)
{
    const char *real = path_resolve("/", file, PATH_FOLLOW, NULL);
    errno = EINVAL;
    /* The folder is what is locked, because each save puts another file in the old one's place. */
    int lock = real ? store_lock(path_parent(real)) : -1;
    if (lock < 0)
        return false;
    bool saved = save_locked(real, grants);
    close(lock);
    return saved;
}
