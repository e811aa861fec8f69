#include "base/environment.h"

const char *environment_find(const struct strings *variables, const char *name)
{
    size_t length = strlen(name);
    LIST_EACH (variable, variables)
        if (**variable == *name && strncmp(*variable, name, length) == 0 &&
            (*variable)[length] == '=')
            return *variable + length + 1;
    return NULL;
}

static bool is_set_again(const char *variable, const struct strings *settings, size_t first_index)
{
    for (size_t i = first_index; i < settings->count; i++) {
        const char *setting = settings->items[i];
        if (*setting == *variable && strncmp(setting, variable, strcspn(setting, "=") + 1) == 0)
            return true;
    }
    return false;
}

struct strings override_variables(const struct strings *variables, const struct strings *settings)
{
    struct strings result = {};
    LIST_RESERVE(&result, variables->count + settings->count + 1);
    LIST_EACH (variable, variables)
        if (!is_set_again(*variable, settings, 0))
            result.items[result.count++] = *variable;
    for (size_t i = 0; i < settings->count; i++)
        if (!is_set_again(settings->items[i], settings, i + 1))
            result.items[result.count++] = settings->items[i];
    return result;
}
