#include "policy/known_secrets.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"

#include <sys/stat.h>

constexpr size_t LIST_SIZE_MAX = 64 << 20;

/* Each path ends in a NUL. */
static const char *get_list_path(const struct path_policy *paths)
{
    return text_format("%s/known-secrets-v1/%016llx", paths->state,
                       (unsigned long long)hash_text(paths->workspace));
}

struct strings load_known_secrets(const struct path_policy *paths)
{
    struct buffer content = {};
    struct strings secrets = {};
    if (!file_read(get_list_path(paths), LIST_SIZE_MAX, &content))
        return secrets;
    for (size_t offset = 0; offset < content.length; offset += strlen(content.data + offset) + 1)
        LIST_ADD(&secrets, content.data + offset);
    return secrets;
}

bool save_known_secrets(const struct path_policy *paths, const struct strings *secrets)
{
    struct buffer content = {};
    LIST_EACH (secret, secrets)
        buffer_add_bytes(&content, *secret, strlen(*secret) + 1);
    const char *path = get_list_path(paths);
    return file_make_directories(path_parent(path), S_IRWXU) &&
           file_replace(path, buffer_text(&content), content.length, S_IRUSR | S_IWUSR);
}
