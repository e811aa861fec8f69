/* Reads a script as GNU sed compiles it. What its releases read differently is left unproved. */

#include "effects/languages/language.h"

#include <ctype.h>

#define BLANKS " \t"
#define DIGITS "0123456789"

static const char MALFORMED[] = "the sed script is malformed";
static const char AMBIGUOUS[] = "versions of sed read this script differently";

struct sed {
    const char *at;
    const char *address; /* of the command being read; "" if it has none */
    size_t open_blocks;
    bool has_branch; /* an earlier command may print a line or skip this one */
    struct language_facts facts;
};

static bool give_up(struct sed *sed, const char *why)
{
    if (!sed->facts.unproved)
        sed->facts.unproved = why;
    return false;
}

static void skip(struct sed *sed, const char *set)
{
    sed->at += strspn(sed->at, set);
}

static bool take(struct sed *sed, char c)
{
    if (*sed->at != c)
        return false;
    sed->at++;
    return true;
}

static const char *text_since(const struct sed *sed, const char *start)
{
    return text_copy(start, (size_t)(sed->at - start));
}

static void note_change(struct sed *sed, const char *change)
{
    LIST_ADD(&sed->facts.changes,
             *sed->address ? text_format("%s at %s", change, sed->address) : change);
}

/* In brackets, neither the delimiter nor a backslash is special: s/[^/]*$// */
static bool read_brackets(struct sed *sed)
{
    take(sed, '^');
    take(sed, ']');
    while (!take(sed, ']')) {
        if (!*sed->at || *sed->at == '\n')
            return give_up(sed, MALFORMED);
        size_t class_length = language_class_length(sed->at);
        if (!class_length && *sed->at == '[' && char_in(sed->at[1], ".:="))
            return give_up(sed, AMBIGUOUS);
        sed->at += class_length ? class_length : 1;
    }
    return true;
}

static bool read_delimiter(struct sed *sed, char *delimiter)
{
    *delimiter = *sed->at;
    if (!*delimiter || !isascii(*delimiter) || char_in(*delimiter, "\n\\[]"))
        return give_up(sed, MALFORMED);
    sed->at++;
    return true;
}

enum part { PART_REGEX, PART_TEXT };

/* The text up to the next delimiter, which is passed; or NULL. */
static const char *read_part(struct sed *sed, char delimiter, enum part part)
{
    const char *start = sed->at;
    while (*sed->at != delimiter) {
        char c = *sed->at;
        if (!c || c == '\n' || (c == '\\' && !sed->at[1])) {
            give_up(sed, MALFORMED);
            return NULL;
        }
        sed->at += c == '\\' ? 2 : 1;
        if (c == '[' && part == PART_REGEX && !read_brackets(sed))
            return NULL;
    }
    const char *text = text_since(sed, start);
    sed->at++;
    return text;
}

static bool read_address(struct sed *sed)
{
    if (take(sed, '\\') || *sed->at == '/') {
        char delimiter;
        if (!read_delimiter(sed, &delimiter) || !read_part(sed, delimiter, PART_REGEX))
            return false;
        skip(sed, "IM" BLANKS);
    } else if (!take(sed, '$')) {
        skip(sed, DIGITS "+~" BLANKS);
    }
    skip(sed, BLANKS);
    return true;
}

static bool read_addresses(struct sed *sed)
{
    const char *start = sed->at;
    if (!read_address(sed))
        return false;
    if (take(sed, ',')) {
        skip(sed, BLANKS);
        if (!read_address(sed))
            return false;
    }
    take(sed, '!');
    while (sed->at > start && char_in(sed->at[-1], BLANKS))
        sed->at--;
    sed->address = text_since(sed, start);
    skip(sed, BLANKS);
    return true;
}

static bool read_end_of_command(struct sed *sed)
{
    skip(sed, BLANKS);
    return !*sed->at || char_in(*sed->at, "\n;}#") || give_up(sed, MALFORMED);
}

/* Releases differ on whether `#` and `}` end a label, so it may hold no such character. */
static bool read_label(struct sed *sed)
{
    skip(sed, BLANKS);
    while (isalnum((unsigned char)*sed->at) || char_in(*sed->at, "_-."))
        sed->at++;
    char next = sed->at[strspn(sed->at, "}")];
    if (next && !char_in(next, "\n;" BLANKS))
        return give_up(sed, AMBIGUOUS);
    return read_end_of_command(sed);
}

/* A name runs to the end of the line, over any `;` or `}`. */
static bool read_file_name(struct sed *sed, struct strings *names)
{
    skip(sed, BLANKS);
    const char *start = sed->at;
    sed->at = strchrnul(start, '\n');
    if (sed->at == start)
        return give_up(sed, MALFORMED);
    LIST_ADD(names, text_since(sed, start));
    return true;
}

/* The text of a, i, c or e, up to a newline that no backslash escapes; or NULL. */
static const char *read_text(struct sed *sed)
{
    skip(sed, BLANKS);
    if (take(sed, '\\') && !take(sed, '\n') && sed->at[strspn(sed->at, "\\\r" BLANKS)] == '\n') {
        /* Whether `a\\` or `a\ ` goes on in the next line depends on the release. */
        give_up(sed, AMBIGUOUS);
        return NULL;
    }
    const char *start = sed->at;
    while (*sed->at && *sed->at != '\n')
        sed->at += sed->at[0] == '\\' && sed->at[1] ? 2 : 1;
    return text_since(sed, start);
}

static bool read_addition(struct sed *sed, const char *verb)
{
    const char *text = read_text(sed);
    if (text)
        note_change(sed, text_concat(verb, text));
    return text != NULL;
}

static bool read_execution(struct sed *sed)
{
    const char *start = sed->at;
    const char *command = read_text(sed);
    if (!command)
        return false;
    if (!*command)
        give_up(sed, "sed's e command runs its input as a command");
    else if (memchr(start, '\\', (size_t)(sed->at - start)))
        give_up(sed, "sed's e command runs a command that holds escapes");
    else
        LIST_ADD(&sed->facts.commands, command);
    return true;
}

/* The two halves of s or y. */
static bool read_pair(struct sed *sed, enum part first, const char *verb)
{
    char delimiter;
    if (!read_delimiter(sed, &delimiter))
        return false;
    const char *from = read_part(sed, delimiter, first);
    const char *to = from ? read_part(sed, delimiter, PART_TEXT) : NULL;
    if (to)
        note_change(sed, text_format("%s %s with %s", verb, *from ? from : "the last match",
                                     *to ? to : "nothing"));
    return to != NULL;
}

static bool read_substitution(struct sed *sed)
{
    if (!read_pair(sed, PART_REGEX, "replace"))
        return false;
    for (; char_in(*sed->at, "gpiImMe" DIGITS BLANKS); sed->at++)
        if (*sed->at == 'e')
            give_up(sed, "the e flag of sed's s command runs the result as a command");
        else if (*sed->at == 'p')
            sed->facts.prints = true;
    return take(sed, 'w') ? read_file_name(sed, &sed->facts.writes) : read_end_of_command(sed);
}

static bool read_insertion_of_file(struct sed *sed)
{
    struct strings *reads = &sed->facts.reads;
    if (!read_file_name(sed, reads))
        return false;
    note_change(sed, text_concat("append from ", reads->items[reads->count - 1]));
    return true;
}

static bool read_command(struct sed *sed, char command)
{
    if (!char_in(command, "#{}:btTvqQwWdDnNpP"))
        sed->facts.only_selects_lines = false;
    sed->facts.prints |= char_in(command, "pPlL=FaicrRe");
    sed->has_branch |= char_in(command, "btTnNq");
    if (char_in(command, "dQ") && (!*sed->address || text_equal(sed->address, "1,$")) &&
        !sed->open_blocks && !sed->has_branch)
        sed->facts.discards_every_line = true;
    if (char_in(command, "dD"))
        note_change(sed, "delete lines");
    if (char_in(command, "qQlL"))
        skip(sed, DIGITS BLANKS);
    if (char_in(command, "qQlL=dDFgGhHnNpPxz"))
        return read_end_of_command(sed);
    if (char_in(command, ":btTv"))
        return read_label(sed);
    switch (command) {
    case '#':
        /* busybox sed also ends a comment at a carriage return. */
        sed->at += strcspn(sed->at, "\r\n");
        return *sed->at != '\r' || sed->at[1] == '\n' || give_up(sed, AMBIGUOUS);
    case '{':
        sed->open_blocks++;
        return true;
    case '}':
        return sed->open_blocks-- ? read_end_of_command(sed) : give_up(sed, MALFORMED);
    case 'a':
        return read_addition(sed, "append ");
    case 'i':
        return read_addition(sed, "insert ");
    case 'c':
        return read_addition(sed, "change lines to ");
    case 'e':
        return read_execution(sed);
    case 'r':
    case 'R':
        return read_insertion_of_file(sed);
    case 'w':
    case 'W':
        return read_file_name(sed, &sed->facts.writes);
    case 's':
        return read_substitution(sed);
    case 'y':
        return read_pair(sed, PART_TEXT, "replace the characters") && read_end_of_command(sed);
    default:
        return give_up(sed, MALFORMED);
    }
}

struct language_facts sed_read(const char *script)
{
    struct sed sed = {.at = script, .facts.only_selects_lines = true};
    if (!utf8_is_valid(script, strlen(script)))
        give_up(&sed, "the sed script is not valid UTF-8");
    do
        skip(&sed, ";\n\r\v\f" BLANKS);
    while (*sed.at && read_addresses(&sed) && read_command(&sed, *sed.at++));
    if (sed.open_blocks)
        give_up(&sed, MALFORMED);
    if (sed.facts.unproved)
        sed.facts.only_selects_lines = false;
    sed.facts.truncations = sed.facts.writes;
    return sed.facts;
}
