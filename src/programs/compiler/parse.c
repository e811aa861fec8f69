/* Sorts the lines of a file into programs, commands and sets. */

#include "programs/compiler/clause.h"

struct parser {
    struct catalog *catalog;
    const struct line *line;
    struct draft *program; /* the last one; a set does not end it */
    struct draft *current; /* what the line belongs to */
    bool in_set;
};

static struct strings arguments_of(const struct line *line)
{
    return (struct strings){.items = line->words.items + 1, .count = line->words.count - 1};
}

static struct draft *new_record(struct catalog *catalog, const char *name)
{
    struct draft *draft = NEW(struct draft);
    draft->name = name;
    draft->index = catalog->records.count;
    LIST_ADD(&catalog->records, draft);
    return draft;
}

/* Gives `names` in each parent to one record: the one that they already imply, or a new one. */
static void start_record(struct parser *parser, const struct drafts *parents,
                         const struct strings *names)
{
    struct draft *draft = NULL;
    LIST_EACH (parent, parents) {
        struct draft *implied = draft_find_command(*parent, names->items[0]);
        if (implied && !implied->line)
            draft = implied;
    }
    if (!draft)
        draft = new_record(parser->catalog, names->items[0]);
    LIST_EACH (parent, parents) {
        LIST_EACH (name, names) {
            const struct draft *other = draft_find_command(*parent, *name);
            if (!other)
                LIST_ADD(&(*parent)->commands, (struct draft_name){*name, draft});
            else if (other->line)
                mistake(parser->line, "'%s' already has a record at %s:%u", *name,
                        other->line->file, other->line->number);
            else if (other != draft)
                mistake(parser->line, "write the alias '%s' before its commands", *name);
        }
    }
    draft->line = parser->line;
    parser->current = draft;
    parser->in_set = false;
}

static void parse_program(struct parser *parser)
{
    struct drafts parents = {0};
    LIST_ADD(&parents, &parser->catalog->root);
    struct strings names = arguments_of(parser->line);
    start_record(parser, &parents, &names);
    parser->program = parser->current;
}

/* The records that `names` lead to from any of `parents`, implied if they are not written. */
static struct drafts descend(struct catalog *catalog, const struct drafts *parents,
                             const struct strings *names)
{
    struct drafts children = {0};
    LIST_EACH (parent, parents) {
        LIST_EACH (name, names) {
            struct draft *child = draft_find_command(*parent, *name);
            if (!child) {
                child = new_record(catalog, *name);
                LIST_ADD(&(*parent)->commands, (struct draft_name){*name, child});
            }
            LIST_ADD(&children, child);
        }
    }
    return children;
}

static void parse_command(struct parser *parser)
{
    const struct strings *words = &parser->line->words;
    struct drafts parents = {0};
    LIST_ADD(&parents, parser->program);
    for (size_t i = 1; i < words->count; i++) {
        struct strings names = text_split(words->items[i], "|");
        if (names.count == 0) {
            mistake(parser->line, "'|' must stand between names");
            return;
        }
        if (i + 1 < words->count)
            parents = descend(parser->catalog, &parents, &names);
        else
            start_record(parser, &parents, &names);
    }
}

static void parse_set(struct parser *parser)
{
    const struct line *line = parser->line;
    struct draft *set = NEW(struct draft);
    *set = (struct draft){.line = line, .name = line->words.items[1]};
    if (line->words.count > 2)
        mistake(line, "a set has one name");
    if (catalog_find_set(parser->catalog, line->file, set->name))
        mistake(line, "there is already a set '%s'", set->name);
    LIST_ADD(&parser->catalog->sets, set);
    parser->current = set;
    parser->in_set = true;
}

static void parse_use(struct parser *parser)
{
    LIST_ADD(&parser->current->uses, parser->line);
}

static void parse_option(struct parser *parser)
{
    clause_add_options(parser->current, parser->line);
}

static void parse_form(struct parser *parser)
{
    clause_add_form(parser->current, parser->line);
}

static void parse_style(struct parser *parser)
{
    struct strings words = arguments_of(parser->line);
    LIST_EACH (word, &words)
        parser->current->styles |= 1U << clause_style(parser->line, *word);
}

static void parse_reader(struct parser *parser)
{
    if (parser->current->reader)
        mistake(parser->line, "a record has one reader");
    parser->current->reader = clause_reader(parser->line, line_rest(parser->line, 1));
}

static void parse_status(struct parser *parser)
{
    const struct line *line = parser->line;
    struct draft_status status = {clause_number(line, line->words.items[1], 1), line_rest(line, 2)};
    if (!*status.meaning)
        mistake(line, "the status lacks its meaning");
    LIST_EACH (earlier, &parser->current->statuses)
        if (earlier->status == status.status)
            mistake(line, "status %u already has a meaning", status.status);
    LIST_ADD(&parser->current->statuses, status);
}

static void add_arguments(struct strings *list, const struct line *line)
{
    struct strings words = arguments_of(line);
    LIST_EACH (word, &words)
        strings_add_once(list, *word);
}

static void parse_client(struct parser *parser)
{
    add_arguments(&parser->current->client, parser->line);
}

static void parse_credentials(struct parser *parser)
{
    add_arguments(&parser->current->credentials, parser->line);
}

static void parse_cache(struct parser *parser)
{
    add_arguments(&parser->current->cache, parser->line);
}

static void parse_needs(struct parser *parser)
{
    struct strings words = arguments_of(parser->line);
    bool is_exception = false;
    LIST_EACH (word, &words) {
        if (is_exception)
            LIST_ADD(&parser->current->needs_exceptions, *word);
        else if (text_equal(*word, "except"))
            is_exception = true;
        else
            parser->current->needs |= 1U << parse_need_word(parser->line, *word);
    }
}

static void parse_helper(struct parser *parser)
{
    add_arguments(&parser->current->helpers, parser->line);
}

static void parse_example(struct parser *parser)
{
    const struct line *line = parser->line;
    const char *label = line->words.items[1];
    if (!text_among(label, "read-only: edit: code: query: ask: confirm: deny:"))
        mistake(line, "unknown example class '%s'; it ends in ':'", label);
    if (line->words.count < 3)
        mistake(line, "the example lacks its command");
    struct example example = {line, text_copy(label, strlen(label) - 1), line_rest(line, 2),
                              parser->program, parser->current};
    LIST_ADD(&parser->catalog->examples, example);
    parser->program->has_example = true;
}

static const struct keyword {
    const char *word;
    void (*parse)(struct parser *parser);
    enum { ANYWHERE, AFTER_PROGRAM, IN_RECORD_OR_SET, IN_RECORD } place;
} keywords[] = {
    {"program", parse_program, ANYWHERE},
    {"command", parse_command, AFTER_PROGRAM},
    {"set", parse_set, ANYWHERE},
    {"use", parse_use, IN_RECORD_OR_SET},
    {"flag", parse_option, IN_RECORD_OR_SET},
    {"option", parse_option, IN_RECORD_OR_SET},
    {"optional", parse_option, IN_RECORD_OR_SET},
    {"style", parse_style, IN_RECORD},
    {"reader", parse_reader, IN_RECORD},
    {"form", parse_form, IN_RECORD},
    {"also", parse_form, IN_RECORD},
    {"status", parse_status, IN_RECORD},
    {"client", parse_client, IN_RECORD},
    {"credentials", parse_credentials, IN_RECORD},
    {"cache", parse_cache, IN_RECORD},
    {"needs", parse_needs, IN_RECORD},
    {"helper", parse_helper, IN_RECORD},
    {"example", parse_example, IN_RECORD},
};

static void parse_line(struct parser *parser)
{
    const struct line *line = parser->line;
    const struct keyword *keyword = NULL;
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (text_equal(keywords[i].word, line->words.items[0]))
            keyword = &keywords[i];

    if (!keyword)
        mistake(line, "unknown keyword '%s'", line->words.items[0]);
    else if (line->words.count == 1)
        mistake(line, "something must follow '%s'", keyword->word);
    else if ((keyword->place == AFTER_PROGRAM && !parser->program) ||
             (keyword->place != ANYWHERE && !parser->current))
        mistake(line, "'%s' must follow a 'program'", keyword->word);
    else if (keyword->place == IN_RECORD && parser->in_set)
        mistake(line, "a set holds only options, not '%s'", keyword->word);
    else
        keyword->parse(parser);
}

void parse_file(struct catalog *catalog, const char *file)
{
    struct parser parser = {.catalog = catalog};
    struct lines lines = source_read(file);
    LIST_EACH (line, &lines) {
        parser.line = line;
        parse_line(&parser);
    }
}
