#include "lint/disposable.h"

#include "base/path.h"
#include "lint/extractors/extractor.h"

static const char *get_no_missing_feature(enum sandbox_profile)
{
    return NULL;
}

void make_policy_disposable(struct policy *policy)
{
    policy->path_policy = (struct path_policy){.home = "/root",
                                               .cwd = UNKNOWN_DIRECTORY,
                                               .state = "/root/.local/state/gatedsh",
                                               .is_disposable = true};
    LIST_ADD(&policy->path_policy.temp, "/tmp");
    policy->get_missing_feature = get_no_missing_feature;
}

static const char *get_program_name(const struct invocation *invocation)
{
    return invocation ? path_base(value_start(&invocation->words.items[0])) : "";
}

/* A known word after the program's name matches one of `globs`. */
static bool has_argument(const struct invocation *invocation, const char *globs)
{
    for (size_t i = 1; invocation && i < invocation->words.count; i++)
        if (value_is_known(&invocation->words.items[i]) &&
            text_among(invocation->words.items[i].text, globs))
            return true;
    return false;
}

static bool creates_repository(const struct subcommand *subcommand)
{
    LIST_EACH (invocation, &subcommand->invocations)
        if (text_equal(get_program_name(*invocation), "git") &&
            has_argument(*invocation, "clone init"))
            return true;
    return false;
}

/* Its output goes to a pipe, a substitution or a file, and so not to the build's log. */
static bool is_output_captured(const struct subcommand *subcommand, const char *text)
{
    LIST_EACH (effect, &subcommand->effects)
        if ((*effect)->kind == EFFECT_WRITE && !(*effect)->by &&
            (*effect)->class.region != REGION_STREAM)
            return true;
    const char *next = text + strnlen(text, subcommand->span.end);
    next += strspn(next, " \t\\");
    next += next[0] == '\n' && next[-1] == '\\' ? strspn(next, " \t\n") : 0;
    bool is_substituted =
        subcommand->span.start >= 2 && strncmp(text + subcommand->span.start - 2, "$(", 2) == 0;
    return is_substituted || *next == '`' || (next[0] == '|' && next[1] != '|');
}

struct waiver_context {
    const char *text;
    const struct subcommand *subcommand;
    bool has_new_repository; /* this or an earlier subcommand creates one */
};

static bool is_hazard_waived(const struct effect *effect, const struct waiver_context *context)
{
    const char *program = get_program_name(effect->by);
    switch (effect->hazard) {
    case HAZARD_PRIVILEGE:
        /* The command that these start is analyzed in turn. */
        return text_among(program, "sudo sudo-rs doas su runuser gosu su-exec");
    case HAZARD_SETUID:
        /* A capability is what replaces root in an image, and setgid marks a shared directory. */
        return text_equal(program, "setcap") ||
               (has_argument(effect->by, "g+*s* g=*s* 27* 027* 37* 037*") &&
                !has_argument(effect->by, "*u+*s* *u=*s* *a+*s*"));
    case HAZARD_RESET_HARD:
    case HAZARD_GIT_CLEAN:
    case HAZARD_GIT_DISCARD:
    case HAZARD_BRANCH_FORCE_DELETE:
        return context->has_new_repository;
    case HAZARD_DISK_FORMAT:
        /* A swap file or a disk image is an ordinary file. */
        return effect->by && values_all_known(&effect->by->words) &&
               text_among(program, "mkswap mkfs* mke2fs parted sfdisk sgdisk") &&
               !has_argument(effect->by, "*/dev/*");
    case HAZARD_WINDOWS_DELETE:
        return !has_argument(effect->by, "*: *:/ *:\\ / /root");
    case HAZARD_TOKEN_PRINT:
        return is_output_captured(context->subcommand, context->text);
    case HAZARD_DATA_LOSS:
        /* The volumes are those of the runner's own daemon. */
        return text_among(program, "docker docker-compose podman") &&
               !strstr(context->text, "DOCKER_HOST") &&
               !has_argument(effect->by, "-H --host* --context*");
    case HAZARD_RISKY_VARIABLE:
    case HAZARD_GIT_PROGRAM_SETTING:
    case HAZARD_DEV_TCP:
    case HAZARD_SELF_APPROVAL:
        return true;
    default:
        return false;
    }
}

/* A build installs its own keys, so only a read that can print or upload one is guarded. */
static bool exposes_credential(const struct effect *effect)
{
    return effect->kind == EFFECT_READ && effect->class.sensitivity == SENSITIVITY_CREDENTIAL &&
           !text_among(effect->path, "*/known_hosts* */.ssh/config */authorized_keys /etc/*") &&
           text_among(get_program_name(effect->by),
                      "cat head tail base64 xxd od strings curl wget nc ncat tar zip");
}

/* The file set of `find` accounts only for its tests on names. */
static bool is_filtered_by_find(const struct invocation *invocation)
{
    for (; invocation; invocation = invocation->wrapper)
        if (text_equal(get_program_name(invocation), "find") &&
            has_argument(invocation, "-perm -empty -xtype l"))
            return true;
    return false;
}

static void waive_path_guards(const struct path_policy *path_policy, struct effect *effect)
{
    if (!exposes_credential(effect))
        effect->class.sensitivity = SENSITIVITY_NONE;
    if (!effect->path)
        return;
    effect->contents_only |= effect->kind == EFFECT_DELETE && is_filtered_by_find(effect->by);
    bool deletes_root = effect->kind == EFFECT_DELETE && effect->recursive &&
                        !effect->contents_only && is_root_path(path_policy, effect->path);
    bool is_device = is_device_region(effect->class.region) && effect->kind != EFFECT_DELETE &&
                     !text_among(get_program_name(effect->by), "mkdir mknod chmod chown chgrp ln");
    if (!deletes_root && !is_device && effect->class.region != REGION_STREAM)
        effect->class.region = REGION_TEMP;
}

void waive_machine_guards(const struct path_policy *path_policy, const struct effects *effects,
                          const char *text)
{
    struct waiver_context context = {.text = text};
    LIST_EACH (subcommand, &effects->subcommands) {
        context.subcommand = *subcommand;
        context.has_new_repository |= creates_repository(*subcommand);
        LIST_EACH (each, &(*subcommand)->effects) {
            struct effect *effect = *each;
            if (effect->kind == EFFECT_HAZARD && is_hazard_waived(effect, &context))
                effect->kind = EFFECT_SYSTEM;
            waive_path_guards(path_policy, effect);
        }
    }
}
