/* What agents keep in home about this project: memory, plans and saved tool output. */

#include "base/file.h"
#include "base/path.h"
#include "git/repository.h"
#include "paths/path_policy.h"

#include <ctype.h>

/* Transcripts lie beside these, and may hold a secret that the user once let the agent read. */
static const char NOTE_NAMES[] = "memory plans tool-results tool-outputs";

/* Claude Code replaces each UTF-16 code unit that is no ASCII letter or digit by a dash. */
static const char *encode_claude_project(const char *directory)
{
    struct buffer name = {};
    for (const unsigned char *byte = (const unsigned char *)directory; *byte; byte++) {
        bool is_continuation = (*byte & 0xc0) == 0x80;
        if (*byte < 0x80 && isalnum(*byte))
            buffer_add_char(&name, (char)*byte);
        else if (!is_continuation)
            buffer_add(&name, *byte >= 0xf0 ? "--" : "-");
    }
    return buffer_text(&name);
}

/* All worktrees of a repository share the memory of the main one. */
static bool is_claude_project(const struct path_policy *policy, const char *name)
{
    struct git_repository repository;
    return text_equal(name, encode_claude_project(policy->workspace)) ||
           (git_repository_find(policy->workspace, &repository) && repository.work_tree &&
            text_equal(name, encode_claude_project(path_parent(repository.common_dir))));
}

static bool is_gemini_project(const struct path_policy *policy, const char *directory)
{
    struct buffer root = {};
    return file_read(path_join(directory, ".project_root"), PATH_MAX, &root) &&
           text_equal(text_copy(buffer_text(&root), strcspn(buffer_text(&root), "\r\n")),
                      policy->workspace);
}

/* The notes directory in `store`/PROJECT or `store`/PROJECT/SESSION that holds `path`, or NULL. */
static const char *find_notes_in_store(const char *store, const char *path, const char **project)
{
    struct strings names = text_split(path_below(store, path) ?: "", "/");
    const char *directory = *project = names.count ? path_join(store, names.items[0]) : nullptr;
    for (size_t i = 1; i < names.count && i <= 2; i++) {
        directory = path_join(directory, names.items[i]);
        if (text_among(names.items[i], NOTE_NAMES))
            return directory;
    }
    return nullptr;
}

const char *find_agent_notes(const struct path_policy *policy, const char *path)
{
    if (!policy->workspace || (!strstr(path, "/projects/-") && !strstr(path, "/tmp/")))
        return nullptr;
    const char *project;
    const char *notes =
        find_notes_in_store(locate_home_row(policy, ".claude/projects"), path, &project);
    if (notes)
        return is_claude_project(policy, path_base(project)) ? notes : nullptr;
    notes = find_notes_in_store(locate_home_row(policy, ".gemini/tmp"), path, &project);
    return notes && is_gemini_project(policy, project) ? notes : nullptr;
}
