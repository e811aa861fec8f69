/* A `for` over known words is unrolled. Any other loop goes round until it finds nothing new. */

#include "effects/expand/expand.h"
#include "effects/interpreter/nodes.h"
#include "effects/model/notes.h"
#include "effects/model/variables.h"

enum { EXACT_ROUNDS = 2 };

struct round {
    struct context context;
    struct loop loop;
    struct states left; /* by the loop's own condition */
    bool foreign;
};

static void round_begin(struct round *round, const struct context *context)
{
    *round = (struct round){.context = *context, .loop.outer = context->loop};
    round->context.loop = &round->loop;
    round->context.out_of_order = round->context.repeats = true;
}

static struct flow round_end(struct round *round)
{
    states_merge(&round->left, &round->loop.broken);
    return (struct flow){round->left, round->left, {.foreign = round->foreign}};
}

static struct states walk_body(struct round *round, struct node *body, struct states states)
{
    struct flow flow = walk_node(&round->context, body, states);
    round->foreign |= flow.output.foreign;
    states = flow_states(&flow);
    states_merge(&states, &round->loop.continued);
    round->loop.continued.count = 0;
    return states;
}

/* Adds what a round produced to the states at the loop's top. False once nothing is new. */
static bool widen(const struct round *round, struct states *top, const struct states *produced,
                  int rounds_done)
{
    struct states before = *top;
    if (!states_merge(top, produced) || walk_is_exhausted(round->context.walk))
        return false;
    if (rounds_done < EXACT_ROUNDS)
        return true;
    states_collapse(top);
    return before.count > 1 || !state_equal(before.items[0], top->items[0]);
}

struct flow walk_while(const struct context *context, struct node *node, struct states states)
{
    struct round round;
    round_begin(&round, context);
    struct context testing = round.context;
    testing.in_condition = true;
    round.context.branch_depth += !is_constant_true(node->children);
    for (int done = 1;; done++) {
        enum value_kind input_kind = context->input->content.kind;
        struct flow condition = walk_node(&testing, node->children, states);
        round.foreign |= condition.output.foreign;
        states_merge(&round.left, &condition.failed);
        struct states produced = walk_body(&round, node->children->next, condition.succeeded);
        if (!widen(&round, &states, &produced, done) && input_kind == context->input->content.kind)
            return round_end(&round);
    }
}

static struct states walk_with_item(struct round *round, const struct node *node,
                                    const struct states *states, struct value item)
{
    struct states bound = {0};
    /* A word of the list is there, unless it was quoted. */
    item.may_be_empty &= !item.several;
    item.several = item.unordered = false;
    for (size_t i = 0; i < states->count; i++) {
        struct context context = round->context;
        context.state = states->items[i];
        /* A loop over a read-only variable fails before its first round. */
        if (variable_peek(&context, node->name).frozen)
            states_add(&round->left, context.state);
        variable_set(&context, node->name, item);
        states_add(&bound, context.state);
    }
    return walk_body(round, node->children, bound);
}

static bool has_literal_item(const struct node *loop)
{
    const char *first = loop->words ? word_bare_text(loop->words) : NULL;
    return first && !strpbrk(first, "*?[");
}

struct flow walk_for(const struct context *context, struct node *node)
{
    struct round round;
    struct context head = *context;
    struct values items = expand_words(&head, node->words);
    round_begin(&round, &head);
    round.context.branch_depth += !has_literal_item(node);
    struct states states = states_of(head.state);
    if (!items.count)
        walk_with_item(&round, node, &states, (struct value){0});
    LIST_EACH (item, &items) {
        bool is_last_look = walk_is_exhausted(context->walk);
        struct states produced = walk_with_item(&round, node, &states, *item);
        for (int done = 1; item->several && widen(&round, &states, &produced, done); done++)
            produced = walk_with_item(&round, node, &states, *item);
        if (!item->several)
            states = produced;
        /* Any of a glob's matches may be the last. */
        if (item->unordered && (item + 1 == items.items + items.count || item[1].unordered))
            states_merge(&round.left, &produced);
        if (is_last_look || !states.count)
            break;
    }
    states_merge(&round.left, &states);
    return round_end(&round);
}
