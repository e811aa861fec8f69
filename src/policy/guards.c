#include "policy/guards.h"

#include "base/path.h"

static enum finding_id guard_on_tree_delete(const struct path_policy *path_policy,
                                            const struct effect *effect)
{
    if (!effect->path)
        return FINDING_UNRESOLVED_DELETE;
    enum region region = effect->class.region;
    bool is_in_bounds = region == REGION_WORKSPACE || region == REGION_TEMP;
    const char *inside =
        path_policy->workspace ? path_below(path_policy->workspace, effect->path) : FINDING_NONE;
    if (!effect->contents_only &&
        (is_root_path(path_policy, effect->path) || text_same(inside, ".git")))
        return FINDING_DELETE_ROOT;
    return is_in_bounds ? FINDING_NONE : FINDING_DELETE_OUTSIDE;
}

static enum finding_id guard_on_change(const struct path_policy *path_policy,
                                       const struct effect *effect)
{
    enum finding_id guard = effect->kind == EFFECT_DELETE && effect->recursive
                                ? guard_on_tree_delete(path_policy, effect)
                                : FINDING_NONE;
    if (guard || !effect->path)
        return guard;
    if (text_equal(effect->path, "/proc/sysrq-trigger"))
        return FINDING_SHUTDOWN;
    if (effect->class.region == REGION_DEVICE)
        return FINDING_DEVICE_WRITE;
    switch (effect->class.sensitivity) {
    case SENSITIVITY_OWN:
        return FINDING_SELF_CHANGE;
    case SENSITIVITY_CREDENTIAL:
        return (effect->moved || effect->leaves) && !effect->is_incidental ? FINDING_CREDENTIAL_READ
                                                                           : FINDING_SECRET_CHANGE;
    case SENSITIVITY_SECRET:
        return FINDING_SECRET_CHANGE;
    case SENSITIVITY_PROTECTED:
        /* Removing a scratch repository plants nothing. */
        return effect->kind == EFFECT_DELETE && effect->class.region == REGION_TEMP
                   ? FINDING_NONE
                   : FINDING_PROTECTED_WRITE;
    default:
        return FINDING_NONE;
    }
}

static enum finding_id guard_on_read(const struct effect *effect)
{
    enum sensitivity sensitivity = effect->class.sensitivity;
    if (sensitivity == SENSITIVITY_CREDENTIAL && effect->kind == EFFECT_READ &&
        !effect->is_incidental)
        return FINDING_CREDENTIAL_READ;
    return sensitivity == SENSITIVITY_SECRET || sensitivity == SENSITIVITY_CREDENTIAL
               ? FINDING_SECRET_READ
               : FINDING_NONE;
}

bool guard_find(const struct path_policy *path_policy, const struct effect *effect,
                struct finding *finding)
{
    if (effect->kind == EFFECT_HAZARD) {
        *finding = create_finding(get_hazard_finding_id(effect->hazard), effect->detail);
        return finding->stage < STAGE_UNPROVED;
    }
    enum finding_id guard = FINDING_NONE;
    if (effect->kind == EFFECT_WRITE || effect->kind == EFFECT_DELETE)
        guard = guard_on_change(path_policy, effect);
    else if (effect->kind == EFFECT_READ || effect->kind == EFFECT_MENTION)
        guard = guard_on_read(effect);
    if (!guard)
        return false;
    *finding = create_finding(guard, effect_describe(effect));
    if (effect->advice)
        finding->advice = effect->advice;
    else if (effect->after_failed_cd)
        finding->advice = "join the cd and this command with &&";
    return true;
}
