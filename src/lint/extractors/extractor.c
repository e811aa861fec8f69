#include "lint/extractors/formats.h"

#include "base/path.h"
#include "base/saved_text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Those before INPUT_YAML have a name for --input. */
enum input_format : uint8_t {
    INPUT_LINES,
    INPUT_SCRIPT,
    INPUT_JSON_LINES,
    INPUT_DOCKERFILE,
    INPUT_GITHUB,
    INPUT_GITLAB,
    INPUT_COMPOSE,
    INPUT_MAKEFILE,
    INPUT_PACKAGE_JSON,
    INPUT_YAML,
    INPUT_UNSUPPORTED,    /* a pipeline or task file whose commands are not extracted */
    INPUT_OTHER_LANGUAGE, /* source code, a template or a document */
    INPUT_UNKNOWN,
};

struct extractor {
    char name[15];
    enum input_format format;
};

static const struct extractor EXTRACTORS[INPUT_YAML] = {
    {"lines", INPUT_LINES},
    {"script", INPUT_SCRIPT},
    {"jsonl", INPUT_JSON_LINES},
    {"dockerfile", INPUT_DOCKERFILE},
    {"github", INPUT_GITHUB},
    {"gitlab", INPUT_GITLAB},
    {"compose", INPUT_COMPOSE},
    {"makefile", INPUT_MAKEFILE},
    {"package-json", INPUT_PACKAGE_JSON},
};

struct name_rule {
    enum input_format format;
    bool matches_path; /* the globs are for `/` and the path, not for the base name */
    char globs[190];
};

/* The first rule that matches the lowercase name decides. */
static const struct name_rule NAME_RULES[] = {
    {INPUT_OTHER_LANGUAGE, false,
     "*.c *.h *.cc *.cpp *.hpp *.cs *.go *.rs *.java *.kt *.swift *.js *.cjs *.mjs *.jsx *.ts "
     "*.tsx "
     "*.py *.pyc *.rb *.pl *.pm *.php *.lua *.vim *.ps1 *.psm1 *.bat *.cmd *.fish *.csh *.nix"},
    {INPUT_OTHER_LANGUAGE, false,
     "*.md *.rst *.html *.css *.xml *.toml *.map *.png *.svg *.gz *.o *.am *.in *.inc *.j2 *.jinja "
     "*.erb *.tmpl *.tpl *.template *.patch *.diff *.orig *.dockerignore *.snippets *.cmake"},
    {INPUT_SCRIPT, false,
     "*.sh *.bash *.dash *.ksh *.zsh *.bats *.ebuild *.eclass .bashrc .bash_profile .bash_aliases "
     ".bash_logout .profile .envrc .zshrc .zshenv .zprofile .zlogin .zlogout pkgbuild apkbuild"},
    {INPUT_PACKAGE_JSON, false, "package.json"},
    {INPUT_JSON_LINES, false, "*.jsonl *.ndjson *.jsonlines *.ldjson *.json"},
    {INPUT_UNSUPPORTED, false,
     "jenkinsfile justfile .justfile earthfile taskfile.y*ml .travis.y*ml azure-pipelines.y*ml "
     "bitbucket-pipelines.yml .drone.y*ml appveyor.yml .appveyor.yml .cirrus.yml .woodpecker.y*ml"},
    {INPUT_UNSUPPORTED, false, "cloudbuild.y*ml buildspec.y*ml"},
    {INPUT_UNSUPPORTED, true, "*/.circleci/config.y*ml */.buildkite/pipeline.y*ml"},
    {INPUT_GITLAB, false, "*.gitlab-ci.y*ml gitlab-ci.y*ml"},
    {INPUT_COMPOSE, false, "compose.y*ml compose.*.y*ml docker-compose*.y*ml podman-compose*.y*ml"},
    {INPUT_YAML, false, "*.yml *.yaml"},
    {INPUT_MAKEFILE, false, "makefile gnumakefile makefile.* *.makefile *.mk *.mak *.make"},
    {INPUT_DOCKERFILE, false,
     "dockerfile dockerfile.* dockerfile-* dockerfile_* *.dockerfile *-dockerfile *_dockerfile "
     "containerfile containerfile.* *.containerfile"},
};

const char *list_extractor_names(void)
{
    struct strings names = {0};
    for (size_t i = 0; i < COUNT_OF(EXTRACTORS); i++)
        LIST_ADD(&names, EXTRACTORS[i].name);
    return strings_join(&names, " ");
}

const struct extractor *get_extractor(size_t index)
{
    return &EXTRACTORS[index];
}

/* Reads the first bytes of a file or a pipe without consuming them. Returns their count, or -1. */
static ssize_t peek_bytes(const struct lint_input *input, char *bytes, size_t size)
{
    ssize_t count = pread(input->descriptor, bytes, size, 0);
    int copy[2];
    if (count >= 0 || errno != ESPIPE || pipe2(copy, O_CLOEXEC) != 0)
        return count;
    input->before_read(input->context);
    count = TEMP_FAILURE_RETRY(tee(input->descriptor, copy[1], size, 0));
    if (count > 0)
        count = read(copy[0], bytes, size);
    close(copy[0]);
    close(copy[1]);
    return count;
}

static enum input_format detect_by_name(const char *path)
{
    path = text_lower(text_concat("/", path));
    const char *base_name = path_base(path);
    enum input_format format = INPUT_UNKNOWN;
    for (size_t i = 0; format == INPUT_UNKNOWN && i < COUNT_OF(NAME_RULES); i++)
        if (text_among(NAME_RULES[i].matches_path ? path : base_name, NAME_RULES[i].globs))
            format = NAME_RULES[i].format;
    if (format != INPUT_YAML && format != INPUT_COMPOSE)
        return format;
    bool is_github = text_among(path_parent(path), "*/.github/workflows */.gitea/workflows "
                                                   "*/.forgejo/workflows") ||
                     (text_among(base_name, "action.y*ml") && strstr(path, "/.github/"));
    return is_github ? INPUT_GITHUB : format;
}

static enum input_format detect_by_shebang(const struct lint_input *input,
                                           enum input_format fallback)
{
    char bytes[128] = {0};
    ssize_t count = peek_bytes(input, bytes, sizeof(bytes) - 1);
    char *line = bytes + saved_text_mark_length(bytes, count > 0 ? (size_t)count : 0);
    if (!text_starts(line, "#!"))
        return fallback;
    line[strcspn(line, "\r\n")] = '\0';
    const char *name = get_interpreter_name(line + strlen("#!"));
    if (text_among(name, "make gmake"))
        return INPUT_MAKEFILE;
    if (!get_foreign_interpreter(name) || text_equal(name, "gatedsh"))
        return INPUT_SCRIPT;
    bool is_other = text_among(name, OTHER_SHELLS " " SCRIPT_INTERPRETERS);
    return is_other || input->is_discovered ? INPUT_OTHER_LANGUAGE : INPUT_SCRIPT;
}

static enum input_format detect_format(const struct lint_input *input)
{
    enum input_format format = detect_by_name(input->path);
    if (format == INPUT_UNKNOWN)
        return detect_by_shebang(input, input->is_discovered ? INPUT_OTHER_LANGUAGE : INPUT_LINES);
    /* As for `install.sh.in`, or the script `dockerfile-lint`. */
    bool may_be_script = format == INPUT_OTHER_LANGUAGE || format == INPUT_DOCKERFILE;
    return may_be_script ? detect_by_shebang(input, format) : format;
}

bool may_contain_records(const char *path)
{
    enum input_format format = detect_by_name(path);
    return format != INPUT_OTHER_LANGUAGE && format != INPUT_JSON_LINES;
}

static bool is_bulk_data(const struct lint_input *input)
{
    struct stat status;
    return fstat(input->descriptor, &status) == 0 && (size_t)status.st_size > MAX_SOURCE_SIZE;
}

static bool reject_input(const struct lint_input *input)
{
    input->before_message(input->context);
    complain("%s: this format is not supported, so its commands are not checked; %s", input->name,
             input->is_discovered ? "pass --exclude to skip the file"
                                  : "if it is of a supported format, pass --input");
    return false;
}

bool extract_records(const struct extractor *extractor, const struct lint_input *input)
{
    switch (extractor ? extractor->format : detect_format(input)) {
    case INPUT_LINES:
        return extract_lines(input);
    case INPUT_SCRIPT:
        return extract_script(input);
    case INPUT_JSON_LINES:
        return extract_json_lines(input);
    case INPUT_DOCKERFILE:
        return extract_from_source(input, extract_dockerfile);
    case INPUT_GITHUB:
        return extract_from_source(input, extract_github_actions);
    case INPUT_GITLAB:
        return extract_from_source(input, extract_gitlab_ci);
    case INPUT_COMPOSE:
        return extract_from_source(input, extract_compose);
    case INPUT_MAKEFILE:
        return extract_from_source(input, extract_makefile);
    case INPUT_PACKAGE_JSON:
        return extract_from_source(input, extract_package_json);
    case INPUT_YAML:
        return (input->is_discovered && is_bulk_data(input)) ||
               extract_from_source(input, extract_unknown_yaml);
    case INPUT_OTHER_LANGUAGE:
        return input->is_discovered || reject_input(input);
    default:
        return reject_input(input);
    }
}

bool extract_each_line(const struct lint_input *input,
                       void (*extract_line)(const struct lint_input *input,
                                            const struct lines *lines, const char *comment_above))
{
    struct lines lines = {.descriptor = input->descriptor,
                          .before_read = input->before_read,
                          .context = input->context};
    const struct arena_mark mark = arena_mark();
    const char *comment_above = NULL;
    while (lines_next(&lines)) {
        if (!lines_is_blank(&lines))
            extract_line(input, &lines, comment_above);
        arena_release(mark);
        comment_above = lines_is_comment(&lines) ? text_copy(lines.text, lines.length) : NULL;
    }
    if (lines.problem) {
        input->before_message(input->context);
        complain("%s: %s", input->name, lines.problem);
    }
    lines_close(&lines);
    return !lines.problem;
}
