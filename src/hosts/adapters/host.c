#include "hosts/adapters/host.h"

#include "base/file.h"
#include "base/path.h"
#include "gate/session.h"

#include <stdlib.h>
#include <unistd.h>

const struct host_adapter *get_host_adapter(size_t index)
{
#define ADAPTER_ADDRESS(adapter) &(adapter),
    static const struct host_adapter *const adapters[] = {HOST_ADAPTERS(ADAPTER_ADDRESS)};
    return index < COUNT_OF(adapters) ? adapters[index] : NULL;
}

const struct host_adapter *find_host_adapter(const char *name)
{
    const struct host_adapter *host;
    for (size_t i = 0; (host = get_host_adapter(i)); i++)
        if (text_equal(name, host->name))
            break;
    return host;
}

const char *format_host_names(bool (*filter)(const struct host_adapter *host))
{
    struct strings names = {0};
    const struct host_adapter *host;
    for (size_t i = 0; (host = get_host_adapter(i)); i++)
        if (!filter || filter(host))
            LIST_ADD(&names, host->name);
    if (names.count < 2)
        return strings_join(&names, "");
    strings_sort(&names);
    const char *last_name = names.items[--names.count];
    return text_format("%s or %s", strings_join(&names, ", "), last_name);
}

const char *host_user_directory(const struct host_adapter *host,
                                const struct path_policy *path_policy)
{
    return locate_home_row(path_policy, host->user_directory);
}

const char *host_project_directory(const struct host_adapter *host, const char *project)
{
    return path_join(project, host->project_directory);
}

const char *find_installed_program(const char *name)
{
    struct strings directories = text_split(getenv("PATH") ?: "", ":");
    LIST_EACH (directory, &directories) {
        const char *path = path_join(*directory, name);
        if (*path == '/' && access(path, X_OK) == 0 && !file_is_directory(path))
            return path_resolve("/", path, PATH_FOLLOW, nullptr);
    }
    return nullptr;
}

const char *host_gatedsh_path(void)
{
    const char *path = session_binary();
    if (!path)
        fail("cannot find the path of this program");
    return path;
}
