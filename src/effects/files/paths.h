#pragma once

/* From words to the files that they name, as the file system will be by then. */

#include "base/path.h"
#include "effects/model/context.h"

/* paths.c */

struct resolved {
    const char *path; /* as things stand now; NULL if it cannot be known */
    bool doubtful;    /* an earlier subcommand may have made it lead elsewhere */
};

struct resolved path_of(const struct context *context, const struct value *name,
                        enum path_ending ending);
/* Notes `effect` on whatever `name` may name. Returns the path, or NULL if it is not certain. */
const char *path_note(const struct context *context, struct effect effect,
                      const struct value *name);
/* The same for a resolved path, or NULL for an unknown one. */
void path_note_resolved(const struct context *context, struct effect effect, const char *path);
/* An argument of unknown code, noted only if it names something sensitive or outside. */
void path_note_mention(const struct context *context, const struct value *word);

/* A file that is run as code. */
void path_note_script(const struct context *context, const struct value *name);

/* changes.c */

void changes_add(const struct context *context, const struct effect *effect);
/* Whether an earlier subcommand may have made this name a link, or something other than one. */
bool changes_relink(const struct context *context, const char *path);
/* ... may have written it, or something below it. */
bool changes_write(const struct context *context, const char *path);
bool changes_write_below(const struct context *context, const char *directory);
bool changes_download(const struct context *context, const char *path);
bool changes_delete(const struct context *context, const char *path);
/* ... may have added a name that matches `glob` to the directory, or at any depth below it. */
bool changes_add_name(const struct context *context, const char *directory, const char *glob,
                      bool at_any_depth);

/* glob.c */

/* Has an unescaped `*`, `?` or `[...]`. */
bool glob_is_pattern(const char *pattern);
/* False if the matches cannot be known. */
bool glob_expand(const struct context *context, const char *pattern, struct values *matches);
/* DIR, as written, if the pattern is DIR/STAR or the like; otherwise NULL. */
const char *glob_whole_directory(const char *pattern);

/* repository.c */

const struct git_repository *repository_at(const struct context *context, const char *directory);
const struct git_repository *repository_here(const struct context *context);
void repository_note(const struct context *context, enum effect_kind kind);
/* The index of the repository at `directory`, or NULL if that cannot be known. */
const struct strings *repository_tracked(const struct context *context, const char *directory);
/* A directory that tools make again, such as node_modules, with nothing tracked in it. */
bool repository_can_rebuild(const struct context *context, const char *path);
/* Also after the earlier subcommands, so deleting it loses nothing: `rm -rf out && mkdir out`. */
[[nodiscard]] bool is_missing_or_empty(const struct context *context, const char *path);
