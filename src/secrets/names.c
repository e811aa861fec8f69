#include "secrets/names.h"

enum word_position : uint8_t {
    ANYWHERE,
    SUFFIX,
    COMPONENT,       /* between separators or the ends of the name */
    LATER_COMPONENT, /* the same, but not the first of several: PASS_THROUGH is ordinary */
};

static const struct secret_word {
    char text[18];
    enum word_position position;
    enum name_class class;
} SECRET_WORDS[] = {
    {"token", SUFFIX, NAME_SECRET},
    {"secret", ANYWHERE, NAME_SECRET},
    {"password", ANYWHERE, NAME_SECRET},
    {"passwd", ANYWHERE, NAME_SECRET},
    {"passphrase", ANYWHERE, NAME_SECRET},
    {"passcode", ANYWHERE, NAME_SECRET},
    {"apikey", ANYWHERE, NAME_SECRET},
    {"api_key", ANYWHERE, NAME_SECRET},
    {"accesskey", ANYWHERE, NAME_SECRET},
    {"access_key", ANYWHERE, NAME_SECRET},
    {"privatekey", ANYWHERE, NAME_SECRET},
    {"private_key", ANYWHERE, NAME_SECRET},
    {"subscription_key", SUFFIX, NAME_SECRET},
    {"credential", ANYWHERE, NAME_SECRET},
    {"cookie", ANYWHERE, NAME_SECRET},
    {"authorization", SUFFIX, NAME_SECRET},
    {"accountkey", SUFFIX, NAME_SECRET},
    {"_bearer", SUFFIX, NAME_SECRET},
    {"_pass", SUFFIX, NAME_SECRET},
    {"_pwd", SUFFIX, NAME_SECRET},
    /* Not every name that ends in "pass": GIT_ASKPASS and PROXY_BYPASS are ordinary. */
    {"adminpass", SUFFIX, NAME_SECRET},
    {"dbpass", SUFFIX, NAME_SECRET},
    {"keypass", SUFFIX, NAME_SECRET},
    {"pgpass", SUFFIX, NAME_SECRET},
    {"rootpass", SUFFIX, NAME_SECRET},
    {"smtppass", SUFFIX, NAME_SECRET},
    {"storepass", SUFFIX, NAME_SECRET},
    {"sshpass", SUFFIX, NAME_LIKELY},
    {"token", ANYWHERE, NAME_LIKELY},
    {"auth", ANYWHERE, NAME_LIKELY},
    {"session", ANYWHERE, NAME_LIKELY},
    {"private", ANYWHERE, NAME_LIKELY},
    {"webhook", ANYWHERE, NAME_LIKELY},
    {"mnemonic", SUFFIX, NAME_LIKELY},
    {"connectionstring", ANYWHERE, NAME_LIKELY},
    {"connection_string", ANYWHERE, NAME_LIKELY},
    {"_key", SUFFIX, NAME_LIKELY},
    {"_key_b64", SUFFIX, NAME_LIKELY},
    {"_key_base", ANYWHERE, NAME_LIKELY},
    {"masterkey", SUFFIX, NAME_LIKELY},
    {"signingkey", SUFFIX, NAME_LIKELY},
    {"encryptionkey", SUFFIX, NAME_LIKELY},
    {"hook_url", SUFFIX, NAME_LIKELY},
    {"bearer", COMPONENT, NAME_LIKELY},
    {"totp", COMPONENT, NAME_LIKELY},
    {"_sas", SUFFIX, NAME_LIKELY},
    {"_dsn", SUFFIX, NAME_LIKELY},
    {"_otp", SUFFIX, NAME_LIKELY},
    {"_psk", SUFFIX, NAME_LIKELY},
    {"_pw", SUFFIX, NAME_LIKELY},
    {"_pwd_", ANYWHERE, NAME_LIKELY},
    {"_salt", SUFFIX, NAME_LIKELY},
    {"_signature_", ANYWHERE, NAME_LIKELY},
    {"signature", SUFFIX, NAME_LIKELY},
    {"jwt", SUFFIX, NAME_LIKELY},
    {"creds", COMPONENT, NAME_LIKELY},
    {"pass", LATER_COMPONENT, NAME_LIKELY},
    {"pat", LATER_COMPONENT, NAME_LIKELY},
};

static const char AMBIGUOUS_NAMES[] =
    "*author *author_* *authors primary_key foreign_key max_*tokens";

static char fold_char(char c)
{
    return (char)(c == '-' ? '_' : c >= 'A' && c <= 'Z' ? c | 0x20 : c);
}

static bool is_letter(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

/*
 * For each hash of three bytes, the first row that starts with them, counted from 1; `next_row`
 * chains the others. Every variable is classified at every start, and most bytes find no row.
 */
static struct {
    uint8_t first_row[1024], next_row[COUNT_OF(SECRET_WORDS) + 1];
    bool is_built;
} word_index;

/* Equal in either letter case, and for `-` and `_` as the first byte. */
static unsigned hash_prefix(const char *text)
{
    unsigned first = text[0] == '-' ? '_' : (unsigned char)text[0];
    return ((first & 31) * 37 ^ (text[1] & 31U) << 5 ^ (text[2] & 31U)) % 1024;
}

static void build_word_index(void)
{
    for (size_t row = 1; row <= COUNT_OF(SECRET_WORDS); row++) {
        uint8_t *first_row = &word_index.first_row[hash_prefix(SECRET_WORDS[row - 1].text)];
        word_index.next_row[row] = *first_row;
        *first_row = (uint8_t)row;
    }
    word_index.is_built = true;
}

static bool matches_word(const struct secret_word *word, const char *name, size_t length,
                         size_t start)
{
    size_t end = start;
    for (const char *letter = word->text; *letter; letter++, end++)
        if (end == length || fold_char(name[end]) != *letter)
            return false;
    if (word->position == ANYWHERE || word->position == SUFFIX)
        return word->position == ANYWHERE || end == length;
    if ((start && is_letter(name[start - 1])) || (end < length && is_letter(name[end])))
        return false;
    return word->position == COMPONENT || start || end == length;
}

static enum name_class refine_likely_name(const char *name, size_t length)
{
    char *folded = text_copy(name, length);
    for (char *c = folded; *c; c++)
        *c = fold_char(*c);
    if (text_among(folded, "git_author_* goprivate tokenizers_parallelism xdg_session_type"))
        return NAME_ORDINARY;
    if (text_among(folded, "x_*_key x_*auth x_auth_* x_*signature*"))
        return NAME_SECRET; /* an HTTP header */
    return text_among(folded, AMBIGUOUS_NAMES) ? NAME_AMBIGUOUS : NAME_LIKELY;
}

enum name_class classify_name(const char *name, size_t length)
{
    if (!word_index.is_built)
        build_word_index();
    for (; length && *name == '-'; length--)
        name++;
    enum name_class class = NAME_ORDINARY;
    for (size_t start = 0; start + 3 <= length; start++)
        for (size_t row = word_index.first_row[hash_prefix(name + start)]; row;
             row = word_index.next_row[row])
            if (SECRET_WORDS[row - 1].class > class &&
                matches_word(&SECRET_WORDS[row - 1], name, length, start))
                class = SECRET_WORDS[row - 1].class;
    return class == NAME_LIKELY ? refine_likely_name(name, length) : class;
}
