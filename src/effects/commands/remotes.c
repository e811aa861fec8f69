/* The remote hosts that a client's words name, and whether it only downloads from them. */

#include "effects/commands/call.h"
#include "effects/files/paths.h"
#include "network/destination.h"

/* The known start of `word`, if that holds the whole host; otherwise NULL. */
static const char *get_url_start(const struct value *word)
{
    const char *text = value_start(word), *separator = strstr(text, "://");
    const char *authority = separator ? separator + strlen("://") : text;
    return value_is_known(word) || strpbrk(authority, "/?#") ? text : nullptr;
}

static bool add_http_url(struct remote_use *remote, const struct value *word)
{
    const char *text = get_url_start(word);
    struct url url;
    if (text && !strstr(text, "://"))
        text = text_concat("http://", text);
    if (!text || !parse_url(text, &url))
        return false;
    LIST_ADD(&remote->urls, text);
    return text_among(url.scheme, "http https");
}

static bool add_client_urls(const struct call *call, struct remote_use *remote)
{
    bool is_complete = true;
    LIST_EACH (given, &call->scan.options)
        if (given->value_count && option_has_mark(given, "url"))
            is_complete &= add_http_url(remote, &given->values[0]);
    LIST_EACH (operand, &call->scan.operands)
        is_complete &= add_http_url(remote, operand);
    return is_complete;
}

static bool add_git_remotes(const struct call *call, struct remote_use *remote)
{
    bool is_complete = true;
    remote->repository = repository_here(&call->context);
    LIST_EACH (use, &call->uses) {
        if (use->role != ROLE_GIT_REMOTE && use->role != ROLE_GIT_URL)
            continue;
        is_complete &= value_is_known(&use->value);
        if (value_is_known(&use->value))
            LIST_ADD(&remote->urls, use->value.text);
    }
    return is_complete;
}

/* As in `pkg@git+https://host/r` and `--registry=https://host`. */
static void add_embedded_urls(const struct call *call, struct remote_use *remote)
{
    LIST_EACH (word, &call->context.by->words) {
        const char *text = get_url_start(word), *start = text ? strstr(text, "://") : nullptr;
        while (start && start > text && !char_in(start[-1], "=@ "))
            start--;
        if (start)
            LIST_ADD(&remote->urls, start);
    }
}

void record_remote_use(const struct call *call)
{
    struct invocation *invocation = call->context.by;
    struct remote_use *remote = invocation->remote = NEW(struct remote_use);
    remote->is_git = text_equal(record_text(invocation->record->name), "git");
    bool is_complete = true;
    if (remote->is_git)
        is_complete = add_git_remotes(call, remote);
    else if (call_does(call, ACTION_URL_CLIENT))
        is_complete = add_client_urls(call, remote);
    else
        add_embedded_urls(call, remote);
    remote->is_download = is_complete && call_does(call, ACTION_DOWNLOAD) &&
                          !call_does(call, ACTION_NETWORK) && !scan_find(&call->scan, "reroutes");
}
