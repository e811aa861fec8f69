#include "programs/variables.h"

#include "base/text.h"

constexpr uint8_t INHERIT = VARIABLE_UNSAFE_TO_INHERIT;
constexpr uint8_t SET = VARIABLE_UNSAFE_TO_SET;
constexpr uint8_t GIT = VARIABLE_CONFIGURES_GIT;
constexpr uint8_t LOCALE = VARIABLE_SELECTS_LOCALE;
constexpr uint8_t ENCODING = VARIABLE_SELECTS_ENCODING;

/* Sorted, for a binary search: every inherited variable is looked up at every start. */
static const struct {
    char glob[23];
    uint8_t traits;
} VARIABLES[] = {
    {"BASHOPTS", INHERIT | SET},
    {"BASH_*", INHERIT | SET},
    {"CDPATH", INHERIT | SET},
    {"DYLD_*", SET},
    {"ENV", INHERIT},
    {"EXECIGNORE", INHERIT | SET},
    {"FUNCNEST", INHERIT | SET},
    {"GATEDSH_*", SET},
    {"GCONV_PATH", INHERIT | SET},
    {"GIT_ASKPASS", GIT},
    {"GIT_CONFIG", GIT},
    {"GIT_CONFIG_COUNT", GIT},
    {"GIT_CONFIG_KEY_*", GIT},
    {"GIT_CONFIG_PARAMETERS", GIT},
    {"GIT_CONFIG_VALUE_*", GIT},
    {"GIT_EXEC_PATH", GIT},
    {"GIT_EXTERNAL_DIFF", GIT},
    {"GIT_PROXY_COMMAND", GIT},
    {"GIT_SSH", GIT},
    {"GIT_SSH_COMMAND", GIT},
    {"GLIBC_TUNABLES", INHERIT | SET},
    {"GLOBIGNORE", INHERIT | SET},
    {"GLOBSORT", INHERIT | SET},
    {"HISTFILESIZE", SET},
    {"IFS", INHERIT},
    {"LANG", LOCALE | ENCODING},
    {"LANGUAGE", LOCALE},
    {"LC_*", LOCALE},
    {"LC_ALL", ENCODING},
    {"LC_CTYPE", ENCODING},
    {"LD_*", INHERIT | SET},
    {"LOCPATH", INHERIT | SET},
    {"MAILCHECK", SET},
    {"MALLOC_TRACE", INHERIT},
    {"NLSPATH", INHERIT | SET},
    {"POSIXLY_CORRECT", INHERIT | SET},
    {"POSIX_PEDANTIC", INHERIT},
    {"PROMPT_COMMAND", SET},
    {"PS4", INHERIT | SET},
    {"SHELLOPTS", INHERIT | SET},
    {"TEXTDOMAIN*", INHERIT | SET}, /* bash expands what $"..." is translated to */
    {"TMOUT", INHERIT},
    {"ZDOTDIR", SET},
};

static const char DOUBLE_BYTE_LOCALES[] = "*.gbk* *.gb18030* *.big5* *.sjis* *.shift* *.johab* "
                                          "*.cp9* *.windows-31j* zh_tw zh_hk zh_sg";

static unsigned get_sort_key(const char *name)
{
    return (unsigned)(unsigned char)name[0] << 8 | (unsigned char)name[1];
}

unsigned get_variable_traits(const char *name)
{
    if (!*name)
        return 0;
    unsigned key = get_sort_key(name), traits = 0;
    size_t row = 0;
    for (size_t end = COUNT_OF(VARIABLES); row < end;) {
        size_t middle = (row + end) / 2;
        if (get_sort_key(VARIABLES[middle].glob) < key)
            row = middle + 1;
        else
            end = middle;
    }
    for (; row < COUNT_OF(VARIABLES) && get_sort_key(VARIABLES[row].glob) == key; row++)
        if (text_glob(VARIABLES[row].glob, name))
            traits |= VARIABLES[row].traits;
    return traits;
}

enum locale_safety classify_locale(const char *locale)
{
    const char *encoding = strchr(locale, '.');
    if (encoding && text_equal(encoding, ".UTF-8") && !strchr(locale, '/'))
        return LOCALE_SAFE;
    if (text_among(text_lower(locale), DOUBLE_BYTE_LOCALES))
        return LOCALE_DOUBLE_BYTE;
    bool has_safe_encoding = encoding
                                 ? text_among(locale, "*.UTF-8* *.utf8* *.utf-8* *.UTF8* *.ISO*")
                                 : !text_among(locale, "zh* ja* ko*");
    return has_safe_encoding && !strchr(locale, '/') ? LOCALE_SAFE : LOCALE_UNKNOWN;
}
