#include "programs/compiler/draft.h"

#include <stdlib.h>

static void expand_uses(const struct catalog *catalog, struct draft *draft);

/* The first `own_count` options of `draft` were written in it, and beat those of a set. */
static void take_in(struct draft *draft, size_t own_count, const struct draft *set,
                    const struct line *use)
{
    LIST_EACH (option, &set->options) {
        const struct draft_option *present = draft_find_option(draft, option->name);
        if (!present)
            LIST_ADD(&draft->options, *option);
        else if (present >= draft->options.items + own_count && present->line != option->line)
            mistake(use, "option '%s' comes from two sets, on lines %u and %u", option->name,
                    present->line->number, option->line->number);
    }
}

static void expand_use(const struct catalog *catalog, struct draft *draft, size_t own_count,
                       const struct line *use)
{
    for (size_t i = 1; i < use->words.count; i++) {
        const char *name = use->words.items[i];
        struct draft *set = catalog_find_set(catalog, use->file, name);
        if (!set) {
            mistake(use, "this file has no set '%s'", name);
        } else if (set->progress == DRAFT_RESOLVING) {
            mistake(use, "set '%s' uses itself", name);
        } else {
            expand_uses(catalog, set);
            take_in(draft, own_count, set, use);
        }
    }
}

static void expand_uses(const struct catalog *catalog, struct draft *draft)
{
    if (draft->progress == DRAFT_RESOLVED)
        return;
    draft->progress = DRAFT_RESOLVING;
    size_t own_count = draft->options.count;
    LIST_EACH (use, &draft->uses)
        expand_use(catalog, draft, own_count, *use);
    draft->progress = DRAFT_RESOLVED;
}

static int compare_options(const void *left, const void *right)
{
    const struct draft_option *a = left, *b = right;
    return strcmp(a->name, b->name);
}

static int compare_names(const void *left, const void *right)
{
    const struct draft_name *a = left, *b = right;
    int by_kind = (strchr(a->name, '*') != NULL) - (strchr(b->name, '*') != NULL);
    return by_kind ? by_kind : strcmp(a->name, b->name);
}

static void sort_for_search(struct draft *draft)
{
    if (draft->options.count > 0)
        qsort(draft->options.items, draft->options.count, sizeof *draft->options.items,
              compare_options);
    if (draft->commands.count > 0)
        qsort(draft->commands.items, draft->commands.count, sizeof *draft->commands.items,
              compare_names);
}

/* A record and the commands that lead to it. */
struct lineage {
    const struct draft *draft;
    const struct lineage *parent;
};

static bool sets_mark(const struct draft *draft, const char *mark, bool needs_value)
{
    LIST_EACH (option, &draft->options) {
        if (needs_value && option->row.value_count == 0)
            continue;
        LIST_EACH (outcome, &option->outcomes)
            if (outcome->row.kind == OUTCOME_MARK && text_equal(outcome->text, mark))
                return true;
    }
    return false;
}

static bool family_sets_mark(const struct draft *draft, const char *mark, bool needs_value)
{
    LIST_EACH (command, &draft->commands)
        if (family_sets_mark(command->draft, mark, needs_value))
            return true;
    return sets_mark(draft, mark, needs_value);
}

/* Marks carry down to commands, and a record's lines can hold for its commands. */
static void check_mark(const struct lineage *lineage, const struct line *line, const char *mark,
                       bool needs_value)
{
    for (const struct lineage *step = lineage->parent; step; step = step->parent)
        if (sets_mark(step->draft, mark, needs_value))
            return;
    if (!family_sets_mark(lineage->draft, mark, needs_value))
        mistake(line, "no option%s sets the mark '%s'", needs_value ? " with a value" : "", mark);
}

static void check_marks(const struct lineage *lineage, const struct draft_form *form)
{
    LIST_EACH (condition, &form->conditions)
        if (condition->row.kind == CONDITION_MARK || condition->row.kind == CONDITION_VALUE)
            check_mark(lineage, form->line, condition->mark,
                       condition->row.kind == CONDITION_VALUE);
    LIST_EACH (outcome, &form->outcomes)
        if (outcome->row.kind == OUTCOME_PATH && outcome->text[0] == '@')
            check_mark(lineage, form->line, outcome->text + 1, true);
}

static void check_forms(const struct lineage *lineage)
{
    const struct draft_form *catch_all = NULL;
    LIST_EACH (form, &lineage->draft->forms) {
        check_marks(lineage, form);
        if (form->row.is_addition)
            continue;
        if (catch_all)
            mistake(form->line, "this form is never reached: the one on line %u has no condition",
                    catch_all->line->number);
        else if (form->conditions.count == 0)
            catch_all = form;
    }
}

static void check_letter_case(const struct draft *draft)
{
    if (!(draft->styles >> STYLE_NO_CASE & 1))
        return;
    LIST_EACH (option, &draft->options)
        if (strpbrk(option->name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
            mistake(option->line, "with style no-case, write '%s' in lower case", option->name);
}

static void check_record(const struct lineage *lineage)
{
    const struct draft *draft = lineage->draft;
    check_forms(lineage);
    check_letter_case(draft);
    if (!lineage->parent && !draft->has_example)
        mistake(draft->line, "program '%s' needs an example", draft->name);
    LIST_EACH (command, &draft->commands)
        if (text_equal(command->name, command->draft->name))
            check_record(&(struct lineage){command->draft, lineage});
}

void resolve_catalog(struct catalog *catalog)
{
    LIST_EACH (set, &catalog->sets)
        expand_uses(catalog, *set);
    LIST_EACH (record, &catalog->records) {
        expand_uses(catalog, *record);
        sort_for_search(*record);
    }
    LIST_EACH (program, &catalog->root.commands)
        if (text_equal(program->name, program->draft->name))
            check_record(&(struct lineage){program->draft, NULL});
    sort_for_search(&catalog->root);
}
