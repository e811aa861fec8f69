/* What a variable holds, and which ones steer the shell or the programs that it starts. */

#include "effects/model/variables.h"
#include "effects/model/notes.h"
#include "programs/variables.h"

#include <ctype.h>

enum { BINDINGS_MAX = 256 };

/* bash keeps these itself. Assigning to one can do anything from nothing to running code. */
static const char NUMERIC[] = "RANDOM SRANDOM SECONDS LINENO PPID UID EUID BASHPID EPOCHSECONDS "
                              "SHLVL OPTIND OPTERR HISTCMD PIPESTATUS";
static const char DYNAMIC[] = "_ BASH BASH_* BASHOPTS SHELLOPTS FUNCNAME GROUPS DIRSTACK COMP_* "
                              "EPOCHREALTIME PS1 PS2 PS4";
/* bash supplies these when the environment does not. */
static const char SUPPLIED[] = "HOSTNAME HOSTTYPE MACHTYPE OSTYPE SHELL TERM OLDPWD OPTARG REPLY "
                               "MAPFILE LINES COLUMNS GATEDSH_*";

static const char PAGERS[] = "PAGER GIT_PAGER GH_PAGER MANPAGER AWS_PAGER SYSTEMD_PAGER BAT_PAGER";
static const char EDITORS[] = "EDITOR VISUAL GIT_EDITOR GIT_SEQUENCE_EDITOR";
static const char HARMLESS[] =
    "PWD OLDPWD PATH IFS TZ TERM COLORTERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR "
    "CLICOLOR_FORCE LS_COLORS GREP_COLORS GREP_COLOR JQ_COLORS TIME_STYLE TIMEFORMAT CI DEBUG "
    "VERBOSE "
    "NODE_ENV RAILS_ENV RUST_LOG RUST_BACKTRACE CARGO_TERM_COLOR GOOS GOARCH CGO_ENABLED "
    "GO111MODULE "
    "PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED PYTHONIOENCODING DEBIAN_FRONTEND "
    "GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS GIT_AUTHOR_* GIT_COMMITTER_* GH_PROMPT_DISABLED "
    "GH_NO_UPDATE_NOTIFIER";

static bool has_lower_case(const char *name)
{
    for (; *name; name++)
        if (islower((unsigned char)*name))
            return true;
    return false;
}

/* Spares the names that every command or cd touches a search of the lists above. */
static bool is_ordinary(const char *name)
{
    return text_equal(name, "PWD") || text_equal(name, "OLDPWD") || text_equal(name, "HOME") ||
           has_lower_case(name);
}

static struct binding inherited(const struct context *context, const char *name)
{
    const struct effects_input *input = context->walk->input;
    const char *value = environment_find(&input->environment->kept, name);
    struct binding binding = {.name = name, .exported = value != NULL};
    if (text_equal(name, "PWD")) {
        const char *cwd = context->walk->path_policy->logical_cwd;
        binding.exported = true;
        if (cwd)
            binding.value = value_known(cwd);
        return binding;
    }
    if (text_equal(name, "IFS"))
        return (struct binding){.name = name, .value = value_known(" \t\n")};
    if (context->state->empty_environment || text_equal(name, "OLDPWD") ||
        (!text_among(name, "HOME PATH TMPDIR") && walk_runs_in_host_shell(context->walk)))
        return binding;
    if (value) {
        binding.value = value_known(value);
    } else if (!context->state->unseen_variables && !text_among(name, SUPPLIED)) {
        binding.value = value_known("");
        binding.is_unset = true;
    }
    return binding;
}

struct binding variable_peek(const struct context *context, const char *name)
{
    bool may_be_special = !text_equal(name, "PATH") && !is_ordinary(name);
    if (may_be_special && text_among(name, NUMERIC))
        return (struct binding){
            .name = name, .value = value_number(), .frozen = text_among(name, "UID EUID PPID")};
    if (may_be_special && text_among(name, DYNAMIC))
        return (struct binding){.name = name};
    const struct binding *binding = state_find(context->state, name);
    return binding ? *binding : inherited(context, name);
}

struct binding variable_expand(const struct context *context, const char *name)
{
    const struct effects_input *input = context->walk->input;
    struct binding binding = variable_peek(context, name);
    if (state_find(context->state, name))
        return binding;
    if (environment_find(&input->environment->secret, name))
        note_hazard(context, HAZARD_DROPPED_VARIABLE,
                    text_format("it expands $%s, which gatedsh drops, so it would be empty", name));
    else if (binding.value.kind == VALUE_UNKNOWN && walk_runs_in_host_shell(context->walk))
        note_kind(context, EFFECT_ENVIRONMENT, text_format("expands $%s", name));
    return binding;
}

static bool is_absolute_search_path(const struct value *value)
{
    if (!value_is_known(value) || *value->text != '/')
        return false;
    for (const char *colon = strchr(value->text, ':'); colon; colon = strchr(colon + 1, ':'))
        if (colon[1] != '/')
            return false;
    return true;
}

static bool is_risky(const struct binding *binding)
{
    const char *name = binding->name;
    if (is_ordinary(name))
        return false;
    if (text_equal(name, "PATH"))
        return binding->is_unset || !is_absolute_search_path(&binding->value);
    if (binding->is_unset)
        return text_among(name, NUMERIC) || text_among(name, DYNAMIC);
    if (text_equal(name, "IFS"))
        return !value_is_known(&binding->value);
    unsigned traits = get_variable_traits(name);
    if (traits & VARIABLE_SELECTS_LOCALE)
        return !value_is_known(&binding->value) ||
               classify_locale(binding->value.text) != LOCALE_SAFE;
    if (text_among(name, NUMERIC))
        return !value_is_integer(&binding->value);
    return (traits & VARIABLE_UNSAFE_TO_SET) ||
           (text_among(name, DYNAMIC) && !text_among(name, "_ PS1 PS2"));
}

void variable_store(struct context *context, struct binding binding)
{
    /* Under `set -a` a child may or may not get it, which only an unknown value covers. */
    if (context->state->exports_all && !binding.exported && !binding.is_unset)
        binding = (struct binding){.name = binding.name,
                                   .value.foreign = binding.value.foreign,
                                   .is_array = binding.is_array,
                                   .exported = true};
    assign_value_origin(&binding.value, get_value_substitution(&binding.value));
    if (is_risky(&binding))
        note_hazard(context, HAZARD_RISKY_VARIABLE,
                    text_format("it sets %s, which changes what later words run", binding.name));
    if (!binding.is_unset && binding.exported &&
        (get_variable_traits(binding.name) & VARIABLE_CONFIGURES_GIT))
        note_hazard(context, HAZARD_GIT_PROGRAM_SETTING,
                    text_format("it sets %s, which can make git start a program", binding.name));
    if (binding.frozen)
        note_possible_abort(context);
    const struct binding *old = state_find(context->state, binding.name);
    if (old && old->frozen) {
        note_possible_abort(context);
        binding =
            (struct binding){.name = binding.name, .exported = binding.exported, .frozen = true};
    }
    walk_charge(context, context->state->binding_count * sizeof(void *));
    if (old || context->state->binding_count < BINDINGS_MAX)
        context->state = state_bind(context->state, binding);
    else
        note_hazard(context, HAZARD_UNPARSED, "it has too many variables to follow");
}

static void assign(struct context *context, const char *name, struct value value, bool exports)
{
    struct binding binding = variable_peek(context, name);
    binding.value = binding.is_array ? (struct value){.foreign = value.foreign} : value;
    binding.elements = NULL;
    binding.is_unset = false;
    binding.exported |= exports;
    variable_store(context, binding);
}

void variable_set(struct context *context, const char *name, struct value value)
{
    assign(context, name, value, false);
}

void variable_export(struct context *context, const char *name, struct value value)
{
    assign(context, name, value, true);
}

void variable_set_named(struct context *context, const struct value *name, struct value value)
{
    if (value_is_known(name) && *name->text && !name->text[name_length(name->text)])
        variable_set(context, name->text, value);
    else
        note_hazard(context, HAZARD_CODE_FROM_DATA,
                    "it takes a variable's name, whose subscript bash would run, from data");
}

static bool is_harmless(const struct binding *binding)
{
    const char *name = binding->name;
    const struct value *value = &binding->value;
    if (has_lower_case(name))
        return !strcasestr(name, "proxy") && !strcasestr(name, "config");
    if (text_among(name, PAGERS))
        return value_is(value, "cat") || value_is(value, "");
    if (text_among(name, EDITORS))
        return value_is(value, "true") || value_is(value, ":");
    if (text_equal(name, "GIT_TRACE"))
        return value_is(value, "0") || value_is(value, "1");
    return (get_variable_traits(name) & VARIABLE_SELECTS_LOCALE) || text_among(name, HARMLESS);
}

void variables_check_exported(const struct context *context)
{
    struct context shell = *context;
    shell.by = NULL;
    for (size_t i = 0; i < context->state->binding_count; i++) {
        const struct binding *binding = context->state->bindings[i];
        if (!binding->exported || binding->is_unset || is_harmless(binding))
            continue;
        note_kind(&shell, EFFECT_RUN,
                  text_format("sets %s, which may steer the program", binding->name));
        return;
    }
}
