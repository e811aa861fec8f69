#include "policy/remote_hosts.h"

#include "policy/git_needs.h"
#include "policy/grants.h"
#include "policy/narrowest_grant.h"
#include "policy/rules.h"

struct destinations {
    LIST_OF(struct destination);
    bool uses_ssh;
    bool has_local_path; /* a git remote that is not on another machine */
};

/* git reads [USER@]HOST:PATH as an SSH URL, unless a slash comes before the colon. */
static const char *convert_scp_syntax(const char *url)
{
    size_t length = strcspn(url, ":/");
    return url[length] == ':' && url[length + 1] != ':' && !strstr(url, "://")
               ? text_concat("ssh://", text_copy(url, length))
               : url;
}

static struct destinations find_destinations(const struct policy *policy,
                                             const struct remote_use *remote)
{
    struct destinations destinations = {};
    struct strings urls = remote->urls;
    if (remote->is_git && !urls.count)
        urls = text_split("origin", " ");
    LIST_EACH (text, &urls) {
        const char *resolved =
            remote->is_git ? convert_scp_syntax(resolve_git_remote(&policy->path_policy,
                                                                   remote->repository, *text))
                           : *text;
        destinations.uses_ssh |= text_starts(resolved, "ssh://");
        struct url url;
        if (parse_url(resolved, &url) && url.destination.endpoint.port)
            LIST_ADD(&destinations, url.destination);
        else
            destinations.has_local_path |= remote->is_git;
    }
    return destinations;
}

/*
 * An install runs the packages' own code, which gets a registry token only by an allow rule.
 * Without the token it would fail, or silently use another registry.
 */
static bool lacks_token(const struct policy *policy, const struct invocation *invocation)
{
    if (!invocation->runs_unknown || rules_allowing(policy, invocation))
        return false;
    LIST_EACH (variable, &policy->environment.secret)
        if (text_among(text_copy(*variable, strcspn(*variable, "=")),
                       record_text(invocation->record->client)))
            return true;
    return false;
}

static bool can_confine_download(const struct policy *policy, const struct invocation *invocation)
{
    return is_download(invocation) && policy->config.mode == MODE_AUTO &&
           !rules_exclude_from_sandbox(policy, invocation) && !lacks_token(policy, invocation);
}

bool is_allowed_download(const struct policy *policy, const struct invocation *invocation)
{
    /* Until [network] allows a host, an allow rule stands for the whole network. */
    if (!can_confine_download(policy, invocation) ||
        (!allows_any_host(&policy->config.network) && rules_allowing(policy, invocation)))
        return false;
    struct destinations destinations = find_destinations(policy, invocation->remote);
    LIST_EACH (destination, &destinations)
        if (get_host_access(&policy->config.network, destination) != HOST_ALLOWED)
            return false;
    return !destinations.has_local_path;
}

bool is_plain_pull(const struct policy *policy, const struct effects *effects,
                   const struct invocation *invocation)
{
    if (!can_confine_download(policy, invocation) || !invocation->remote->repository ||
        invocation->has_odd_prefix || rules_allowing(policy, invocation) ||
        !invocation_has(invocation, EFFECT_REPO_WRITE, EFFECT_REPO_WRITE))
        return false;
    LIST_EACH (name, &invocation->remote->urls)
        if (strpbrk(*name, ":/"))
            return false;
    return !exposes_credentials(policy, effects);
}

void add_remote_hosts(const struct policy *policy, const struct invocation *invocation,
                      struct strings *patterns)
{
    struct destinations destinations = find_destinations(policy, invocation->remote);
    LIST_EACH (destination, &destinations) {
        const char *pattern = suggest_allow_pattern(&policy->config.network, destination);
        if (pattern)
            strings_add_once(patterns, pattern);
    }
}

bool needs_git_credentials(const struct policy *policy, const struct invocation *invocation)
{
    const struct remote_use *remote = invocation->remote;
    return remote->is_git && (invocation_has(invocation, EFFECT_REPO_READ, EFFECT_REPO_CONFIG) ||
                              find_destinations(policy, remote).uses_ssh);
}

bool suggest_host_grants(const struct policy *policy, const struct invocation *invocation,
                         struct grants *grants)
{
    if (!can_confine_download(policy, invocation))
        return false;
    struct destinations destinations = find_destinations(policy, invocation->remote);
    struct grants needed = {};
    LIST_EACH (destination, &destinations) {
        struct grant grant;
        if (get_host_access(&policy->config.network, destination) == HOST_ALLOWED)
            continue;
        if (!create_host_grant(policy, destination, &grant))
            return false;
        LIST_ADD(&needed, grant);
    }
    LIST_EACH (grant, &needed)
        add_grant_once(grants, *grant);
    return needed.count;
}

const char *get_download_advice(const struct policy *policy, const struct invocation *invocation)
{
    if (!is_download(invocation) || policy->config.mode != MODE_AUTO ||
        invocation->remote->is_git || invocation->remote->urls.count)
        return nullptr;
    return lacks_token(policy, invocation)
               ? "only an allow rule gives it the registry's token, which its scripts could read"
               : nullptr;
}

bool find_denied_host(const struct policy *policy, const struct invocation *invocation,
                      struct finding *finding)
{
    if (!policy->config.network.deny.count || !invocation->remote)
        return false;
    struct destinations destinations = find_destinations(policy, invocation->remote);
    LIST_EACH (destination, &destinations) {
        if (get_host_access(&policy->config.network, destination) != HOST_DENIED)
            continue;
        *finding = create_finding(
            FINDING_DENIED_HOST,
            text_format("connects to %s, which [network] denies", format_destination(destination)));
        return true;
    }
    return false;
}
