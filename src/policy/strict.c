/* `strict`: dangerous shapes first, then the allow list. */

#include "base/path.h"
#include "policy/admission.h"
#include "policy/guards.h"
#include "policy/rules.h"

static const char METACHARACTERS[] = ";&|<>$`(){}[]*?~!#\\\n\r";

/* Whatever a wrapper or a record makes of them, and whether or not they are run. */
static enum finding_id shape_in_words(const struct strings *words)
{
    bool after_rm = false, after_dd = false;
    LIST_EACH (word, words) {
        bool is_bundle = **word == '-' && (*word)[1] != '-';
        if (after_rm &&
            (is_bundle ? strpbrk(*word, "rR") != FINDING_NONE : text_starts(*word, "--r")))
            return FINDING_STRICT_DELETE;
        if (after_dd && text_starts(*word, "of="))
            return FINDING_STRICT_DD;
        after_rm |= text_equal(path_base(*word), "rm");
        after_dd |= text_equal(path_base(*word), "dd");
    }
    return FINDING_NONE;
}

static enum finding_id shape_in(const struct subcommand *subcommand)
{
    LIST_EACH (effect, &subcommand->effects)
        if ((*effect)->kind == EFFECT_DELETE && (*effect)->recursive)
            return FINDING_STRICT_DELETE;
    enum finding_id shape = FINDING_NONE;
    LIST_EACH (invocation, &subcommand->invocations) {
        struct strings words = {0};
        LIST_EACH (word, &(*invocation)->words) {
            LIST_ADD(&words, value_start(word));
            if (!value_is_known(word) || strpbrk(word->text, METACHARACTERS))
                shape = FINDING_STRICT_METACHARACTER;
        }
        if ((*invocation)->reads_pipe)
            return FINDING_STRICT_PIPE;
        if (shape_in_words(&words))
            return shape_in_words(&words);
    }
    return shape;
}

static bool wraps_another(const struct effects *effects, const struct invocation *wrapper)
{
    LIST_EACH (subcommand, &effects->subcommands)
        LIST_EACH (invocation, &(*subcommand)->invocations)
            if ((*invocation)->wrapper == wrapper)
                return true;
    return false;
}

static bool is_listed(const struct policy *policy, const struct effects *effects,
                      const struct subcommand *subcommand)
{
    LIST_EACH (effect, &subcommand->effects)
        if (!(*effect)->by)
            return false;
    LIST_EACH (invocation, &subcommand->invocations)
        if (!rules_allowing(policy, *invocation) &&
            ((*invocation)->effect_kinds || !wraps_another(effects, *invocation)))
            return false;
    return subcommand->invocations.count > 0;
}

struct finding strict_decide(const struct policy *policy, const struct request *request,
                             struct verdict *verdict)
{
    struct strings raw_words = text_split(request->text, " \t\n\r'\";&|()`");
    enum finding_id shape =
        policy->config.strict.enabled ? shape_in_words(&raw_words) : FINDING_STRICT_OFF;
    LIST_EACH (judged, &verdict->subcommands) {
        enum finding_id own = shape_in(judged->subcommand);
        if (own && (!shape || shape == FINDING_STRICT_METACHARACTER))
            shape = own;
    }
    if (!shape && strpbrk(request->text, METACHARACTERS))
        shape = FINDING_STRICT_METACHARACTER;

    LIST_EACH (judged, &verdict->subcommands) {
        if (judged->finding.decision == DECISION_DENY)
            continue;
        enum finding_id id = shape ? shape
                             : is_listed(policy, verdict->effects, judged->subcommand)
                                 ? FINDING_STRICT
                                 : FINDING_STRICT_UNLISTED;
        /* A guard's or an ask rule's reason is what the person should be shown. */
        if (id == FINDING_STRICT && judged->finding.rule)
            judged->finding.stage = STAGE_STRICT;
        else
            judged->finding = create_finding(id, NULL);
    }
    return verdict->subcommands.count
               ? (struct finding){.stage = STAGE_ALLOWED}
               : create_finding(shape ? shape : FINDING_STRICT_UNLISTED, NULL);
}
