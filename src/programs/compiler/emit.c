/* Prints the tables of table.h as C. Equal strings and equal runs of rows are stored once. */

#include "base/buffer.h"
#include "programs/compiler/draft.h"

#include <search.h>
#include <stdio.h>

struct table {
    struct buffer text;
    uint32_t size; /* rows, or bytes for the strings */
    void *runs;    /* a search tree of struct run */
};

struct run {
    const char *text;
    uint32_t first;
};

static struct table strings, names, options, forms, conditions, outcomes, statuses;

static int compare_runs(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    return strcmp(a->text, b->text);
}

/* Where `text`, which defines `size` elements, stands in the table. */
static uint32_t intern(struct table *table, const char *text, size_t size)
{
    struct run *run = NEW(struct run);
    *run = (struct run){text, table->size};
    struct run **stored = tsearch(run, &table->runs, compare_runs);
    if (!stored)
        fail_out_of_memory();
    if (*stored == run) {
        buffer_add(&table->text, text);
        table->size += size;
    }
    return (*stored)->first;
}

/* The initializer of a struct record_range. */
static const char *range_of(struct table *table, struct buffer *rows, size_t count)
{
    return text_format("{%u, %zu}", intern(table, buffer_text(rows), count), count);
}

static uint32_t string_of(const char *text)
{
    struct buffer literal = {0};
    buffer_add_char(&literal, '"');
    for (const char *c = text; *c; c++) {
        if (*c < ' ' || *c > '~' || char_in(*c, "\"\\?"))
            buffer_format(&literal, "\\%03o", (unsigned char)*c);
        else
            buffer_add_char(&literal, *c);
    }
    buffer_add(&literal, "\\0\"\n");
    return intern(&strings, buffer_text(&literal), strlen(text) + 1);
}

static uint32_t words_of(const struct strings *words)
{
    return string_of(strings_join(words, " "));
}

static const char *outcomes_of(const struct draft_outcomes *list)
{
    struct buffer rows = {0};
    LIST_EACH (outcome, list)
        buffer_format(&rows, "{%u, %u, %u},\n", outcome->row.kind, outcome->row.which,
                      string_of(outcome->text));
    return range_of(&outcomes, &rows, list->count);
}

static const char *roles_of(const uint8_t *roles, size_t count)
{
    struct buffer list = {0};
    for (size_t i = 0; i < count; i++)
        buffer_format(&list, "%u,", roles[i]);
    return buffer_text(&list);
}

static const char *options_of(const struct draft *draft)
{
    struct buffer rows = {0};
    LIST_EACH (option, &draft->options) {
        const struct record_option *row = &option->row;
        uint32_t name = string_of(option->name);
        buffer_format(&rows, "{%u, %u, %u, {%s}, %s},\n", name, row->value_count, row->optional,
                      roles_of(row->roles, OPTION_VALUES_MAX), outcomes_of(&option->outcomes));
    }
    return range_of(&options, &rows, draft->options.count);
}

static const char *conditions_of(const struct draft_form *form)
{
    struct buffer rows = {0};
    LIST_EACH (condition, &form->conditions) {
        const struct record_condition *row = &condition->row;
        uint32_t mark = string_of(condition->mark);
        buffer_format(&rows, "{%u, %u, %u, %u, %u, %u},\n", row->kind, row->negated,
                      row->ignores_case, row->number, mark, string_of(condition->globs));
    }
    return range_of(&conditions, &rows, form->conditions.count);
}

static const char *forms_of(const struct draft *draft)
{
    struct buffer rows = {0};
    LIST_EACH (form, &draft->forms) {
        const struct record_form *row = &form->row;
        buffer_format(&rows, "{%u, %u, %u, {%s}, %s, ", row->is_addition, row->role_count,
                      row->repeated, roles_of(row->roles, FORM_ROLES_MAX), conditions_of(form));
        buffer_format(&rows, "%s},\n", outcomes_of(&form->outcomes));
    }
    return range_of(&forms, &rows, draft->forms.count);
}

static const char *commands_of(const struct draft *draft)
{
    struct buffer rows = {0};
    LIST_EACH (command, &draft->commands)
        buffer_format(&rows, "{%u, %u, %d},\n", string_of(command->name), command->draft->index,
                      strchr(command->name, '*') != NULL);
    return range_of(&names, &rows, draft->commands.count);
}

static const char *statuses_of(const struct draft *draft)
{
    struct buffer rows = {0};
    LIST_EACH (status, &draft->statuses)
        buffer_format(&rows, "{%u, %u},\n", status->status, string_of(status->meaning));
    return range_of(&statuses, &rows, draft->statuses.count);
}

/* One field a statement: the order of a call's arguments would differ between compilers. */
static void print_record(const struct draft *draft)
{
    printf("{%u, %u, %u, %u, ", string_of(draft->name), draft->styles, draft->reader, draft->needs);
    printf("%s, ", options_of(draft));
    printf("%s, ", forms_of(draft));
    printf("%s, ", commands_of(draft));
    printf("%s, ", statuses_of(draft));
    printf("%u, ", words_of(&draft->needs_exceptions));
    printf("%u, ", words_of(&draft->client));
    printf("%u, ", words_of(&draft->credentials));
    printf("%u}", words_of(&draft->cache));
}

/* The last row keeps the array from being empty. */
static void print_table(const char *declaration, struct table *table)
{
    printf("const struct %s[] = {\n%s{0}};\n", declaration, buffer_text(&table->text));
}

void emit_tables(const struct catalog *catalog)
{
    puts("/* Compiled from the *.programs files. */\n#include \"programs/table.h\"");

    /* The root goes first: "" gets offset 0, and the programs' names share a page or two. */
    fputs("const struct record record_root = ", stdout);
    print_record(&catalog->root);
    puts(";\nconst struct record records[] = {");
    LIST_EACH (record, &catalog->records) {
        print_record(*record);
        puts(",");
    }
    puts("{0}};");

    print_table("record_name record_names", &names);
    print_table("record_option record_options", &options);
    print_table("record_form record_forms", &forms);
    print_table("record_condition record_conditions", &conditions);
    print_table("record_outcome record_outcomes", &outcomes);
    print_table("record_status record_statuses", &statuses);
    printf("const char record_strings[] =\n%s;\n", buffer_text(&strings.text));
}
