#include "config/grant.h"

#include "base/buffer.h"

bool create_grant(const char *section, const char *workspace, const char *key, const char *word,
                  struct grant *grant)
{
    if (!workspace || !text_is_visible(workspace) || !text_is_visible(word))
        return false;
    struct buffer value = {};
    buffer_add_shell_word(&value, word);
    *grant = (struct grant){format_workspace_section(section, workspace), key, value.data};
    const char *text = text_format("[%s]\n%s", grant->section, format_grant_line(grant));
    return !config_check("grant", text, strlen(text)).count;
}

void add_grant_once(struct grants *grants, struct grant grant)
{
    LIST_EACH (other, grants)
        if (text_equal(other->section, grant.section) && text_equal(other->key, grant.key) &&
            text_equal(other->value, grant.value))
            return;
    LIST_ADD(grants, grant);
}

bool creates_granted_directory(const struct grant *grant)
{
    return text_equal(grant->key, "write") &&
           (text_ends(grant->value, "/") || text_ends(grant->value, "/'"));
}

const char *format_grant_line(const struct grant *grant)
{
    return text_format("%s = %s", grant->key, grant->value);
}

struct strings format_grants(const struct grants *grants)
{
    struct strings sections = {}, lines = {};
    LIST_EACH (grant, grants)
        strings_add_once(&sections, grant->section);
    LIST_EACH (section, &sections) {
        LIST_ADD(&lines, text_format("[%s]", *section));
        LIST_EACH (grant, grants)
            if (text_equal(grant->section, *section))
                LIST_ADD(&lines, format_grant_line(grant));
    }
    return lines;
}
