#include "policy/derived_paths.h"

#include "policy/settings_grants.h"
#include "policy/signer.h"
#include "policy/tool_state.h"
#include "policy/toolchain_paths.h"

/* A company's proxy or registry often has a certificate that is trusted only through these. */
static const char CERTIFICATE_VARIABLES[] =
    "SSL_CERT_FILE=/* SSL_CERT_DIR=/* CURL_CA_BUNDLE=/* REQUESTS_CA_BUNDLE=/* PIP_CERT=/* "
    "NODE_EXTRA_CA_CERTS=/* GIT_SSL_CAINFO=/* CARGO_HTTP_CAINFO=/* npm_config_cafile=/*";

static void add_certificate_files(const struct policy *policy, struct strings *paths)
{
    LIST_EACH (variable, &policy->environment.kept) {
        const char *path = text_among(*variable, CERTIFICATE_VARIABLES)
                               ? resolve_trusted_path(&policy->path_policy, strchr(*variable, '/'))
                               : nullptr;
        if (path && !is_root_path(&policy->path_policy, path))
            strings_add_once(paths, path);
    }
}

struct strings derive_readable_paths(const struct policy *policy, const struct command_needs *needs)
{
    struct strings paths = {};
    if (needs->rows[NEED_TOOLCHAINS]) {
        add_toolchain_paths(policy, needs, &paths);
        add_inherited_settings(&policy->path_policy, &paths);
    }
    if (needs->runs_unknown_programs)
        add_certificate_files(policy, &paths);
    LIST_EACH (path, &needs->git.readable)
        LIST_ADD(&paths, *path);
    return paths;
}

static bool reads_toolchain(const struct path_policy *policy, const struct command_needs *needs)
{
    LIST_EACH (path, &needs->read_paths)
        if (get_path_region(policy, *path) == REGION_CACHE)
            return true;
    return false;
}

void add_derived_grants(const struct policy *policy, const struct command_needs *needs,
                        struct sandbox_plan *plan)
{
    if (needs->rows[NEED_TOOLCHAINS] || reads_toolchain(&policy->path_policy, needs))
        add_settings_grants(policy, !needs->rows[NEED_TOOLCHAINS], plan);
    if (plan->profile == SANDBOX_READ_ONLY) {
        /* The clean filter stores each file that it hashes, and stops if it cannot set the mode. */
        LIST_EACH (directory, &needs->lfs_directories)
            LIST_ADD(&plan->entries, {*directory, ACCESS_WRITE, .ignores_link = true});
    }
    plan->git_config = needs->git_config;
    if (plan->profile != SANDBOX_WORKSPACE)
        return;
    add_lock_files(&policy->path_policy, plan);
    add_pre_commit_store(&policy->path_policy, plan);
    if (needs->uses_signatures || is_signing_configured(needs->git_config))
        plan->signing_config = needs->git_config;
}
