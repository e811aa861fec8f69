#include "policy/signer.h"

#include "policy/git_trust.h"
#include "policy/trusted_programs.h"

static const struct {
    char name[8], default_program[11], program_keys[32];
} FORMATS[] = {
    [FORMAT_OPENPGP] = {"openpgp", "gpg", "gpg.program gpg.openpgp.program"},
    [FORMAT_X509] = {"x509", "gpgsm", "gpg.x509.program"},
    [FORMAT_SSH] = {"ssh", "ssh-keygen", "gpg.ssh.program"},
};

/* Other variables, such as PYTHONPATH, can load code from the workspace. */
static const char SIGNER_VARIABLES[] =
    "HOME=* USER=* LOGNAME=* LANG=* LANGUAGE=* LC_* TZ=* TERM=* DISPLAY=* WAYLAND_DISPLAY=* "
    "XAUTHORITY=* DBUS_SESSION_BUS_ADDRESS=* XDG_RUNTIME_DIR=* XDG_SESSION_TYPE=* GNUPGHOME=* "
    "GPG_TTY=* PINENTRY_USER_DATA=* SSH_AUTH_SOCK=* SSH_ASKPASS_REQUIRE=* WSL_INTEROP=*";

const char *get_signature_format_name(enum signature_format format)
{
    return FORMATS[format].name;
}

bool is_signing_configured(const struct git_config *config)
{
    LIST_EACH (entry, &config->entries)
        if (text_among(entry->key, "commit.gpgsign tag.gpgsign tag.forcesignannotated "
                                   "log.showsignature merge.verifysignatures")
                ? parse_git_boolean(entry->value)
                : text_among(entry->key, "user.signingkey gpg.ssh.defaultkeycommand") ||
                      (text_among(entry->key, "format.pretty pretty.*") &&
                       strstr(entry->value, "%G")))
            return true;
    return false;
}

static struct strings build_environment(const struct policy *policy,
                                        const struct strings *directories)
{
    struct strings variables = {};
    LIST_ADD(&variables, text_concat("PATH=", directories->count ? strings_join(directories, ":")
                                                                 : "/usr/bin:/bin"));
    const struct strings *lists[] = {&policy->environment.kept, &policy->environment.secret};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        LIST_EACH (variable, lists[i])
            if (text_among(*variable, SIGNER_VARIABLES) ||
                (text_starts(*variable, "SSH_ASKPASS=") &&
                 find_trusted_program(&policy->path_policy, directories,
                                      strchr(*variable, '=') + 1)))
                LIST_ADD(&variables, *variable);
    return variables;
}

static const char *get_identity_part(const struct policy *policy, const struct git_config *config,
                                     const char *variable, const char *name)
{
    const struct path_policy *paths = &policy->path_policy;
    return environment_find(&policy->environment.kept, variable)
               ?: get_trusted_git_setting(paths, config, text_concat("committer.", name))
                      ?: get_trusted_git_setting(paths, config, text_concat("user.", name));
}

/* Without user.signingKey, git names the key by the committer. */
static const char *get_committer(const struct policy *policy, const struct git_config *config)
{
    const char *name = get_identity_part(policy, config, "GIT_COMMITTER_NAME", "name");
    const char *email = get_identity_part(policy, config, "GIT_COMMITTER_EMAIL", "email")
                            ?: environment_find(&policy->environment.kept, "EMAIL");
    return name && email ? text_format("%s <%s>", name, email) : NULL;
}

static void find_ssh_key(const struct path_policy *policy, const struct git_config *config,
                         const struct strings *directories, struct signer *signer)
{
    if (!signer->key) {
        const char *command = get_trusted_git_setting(policy, config, "gpg.ssh.defaultkeycommand");
        struct strings words = text_split(command ?: "", " \t\"'");
        if (words.count && find_trusted_program(policy, directories, words.items[0]))
            signer->default_key_command = command;
    } else if (text_among(signer->key, "key::* ssh-*")) {
        signer->is_literal_key = true;
        signer->key += text_starts(signer->key, "key::") ? strlen("key::") : 0;
    } else {
        const char *path = interpolate_git_path(NULL, signer->key);
        signer->key = path && resolve_trusted_file(policy, path) ? path : NULL;
    }
}

static const char *get_configured_program(const struct git_config *config,
                                          enum signature_format format)
{
    const char *program = FORMATS[format].default_program;
    LIST_EACH (entry, &config->entries)
        if (text_among(entry->key, FORMATS[format].program_keys) &&
            is_git_source_active(config, entry->source))
            program = entry->value;
    return program;
}

struct signer find_signer(const struct policy *policy, const struct git_config *config,
                          enum signature_format format)
{
    const struct path_policy *paths = &policy->path_policy;
    struct strings directories = list_trusted_path_entries(policy);
    struct signer signer = {
        .configured_program = get_configured_program(config, format),
        .key = get_trusted_git_setting(paths, config, "user.signingkey"),
        .environment = build_environment(policy, &directories),
    };
    const char *program = get_trusted_git_setting(paths, config, FORMATS[format].program_keys)
                              ?: FORMATS[format].default_program;
    /* gpg.conf and gpg-agent.conf can name programs. */
    bool has_trusted_home =
        format == FORMAT_SSH || resolve_trusted_file(paths, locate_home_row(paths, ".gnupg"));
    if (has_trusted_home && text_equal(program, signer.configured_program))
        signer.program = find_trusted_program(paths, &directories, program);
    if (format == FORMAT_SSH)
        find_ssh_key(paths, config, &directories, &signer);
    else if (!signer.key)
        signer.key = get_committer(policy, config);
    return signer;
}
