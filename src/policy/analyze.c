#include "policy/analyze.h"

#include "effects/interpreter/script.h"
#include "parse/script.h"

struct analysis {
    struct effects_input input;
    struct effects *effects;
};

static void run_analysis(void *data)
{
    struct analysis *analysis = data;
    analysis->effects = analyze_script(&analysis->input);
}

static enum analysis_error validate_text(const struct request *request)
{
    if (request->length > TEXT_SIZE_MAX)
        return ANALYSIS_TOO_LARGE;
    if (strlen(request->text) != request->length)
        return ANALYSIS_NUL_BYTE;
    return request->text[strspn(request->text, " \t\r\n")] ? ANALYSIS_OK : ANALYSIS_EMPTY;
}

static const struct effects *create_error_effects(enum analysis_error error)
{
    struct effects *effects = NEW(struct effects);
    effects->error = error;
    return effects;
}

const struct effects *analyze_command(const struct policy *policy, const struct request *request)
{
    enum analysis_error error = validate_text(request);
    if (error)
        return create_error_effects(error);
    struct analysis analysis = {.input = {
                                    .path_policy = &policy->path_policy,
                                    .environment = &policy->environment,
                                    .text = request->text,
                                    .length = request->length,
                                    .arguments = request->arguments,
                                    .runs_in_host_shell = request->runs_in_host_shell,
                                    .is_embedded = request->is_embedded,
                                    .exits_on_error = request->exits_on_error,
                                    .programs = policy->programs,
                                }};
    size_t available_size = MEMORY_MAX;
    if (!arena_run_bounded(&available_size, run_analysis, &analysis))
        return create_error_effects(ANALYSIS_OUT_OF_MEMORY);
    analysis.effects->is_from_text = true;
    analysis.effects->memory_size = MEMORY_MAX - available_size;
    if (analysis.effects->over_limit)
        analysis.effects->error = ANALYSIS_OVER_LIMIT;
    return analysis.effects;
}

struct finding describe_analysis_error(const struct effects *effects)
{
    static const char prefix[] = "the command is over a limit: ";
    switch (effects->error) {
    case ANALYSIS_EMPTY:
        return create_finding(FINDING_EMPTY, NULL);
    case ANALYSIS_NUL_BYTE:
        return create_finding(FINDING_NUL_BYTE, NULL);
    case ANALYSIS_TOO_LARGE:
        return create_finding(FINDING_LIMIT, "the command is larger than the limit of 1 MiB");
    case ANALYSIS_OUT_OF_MEMORY:
        return create_finding(
            FINDING_LIMIT,
            text_concat(prefix, "checking it would take more than 640 MiB of memory"));
    default:
        return create_finding(FINDING_LIMIT, text_concat(prefix, effects->over_limit));
    }
}
