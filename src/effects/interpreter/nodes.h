#pragma once

/* One evaluator for each kind of node. */

#include "effects/model/context.h"

/* control.c */

struct flow walk_node(const struct context *context, struct node *node, struct states states);
/* The condition always succeeds, as `true`, `[ 1 ]` and `sleep 1` do. */
bool is_constant_true(const struct node *node);

/* loops.c */

struct flow walk_while(const struct context *context, struct node *node, struct states states);
struct flow walk_for(const struct context *context, struct node *node);

/* text.c: scripts that arrive as text */

void note_script_problem(const struct context *context, const struct script *script);

/* generated_text.c: shell text that is known only at run time */

/* Records what `words`, of which some are not known, do when they are joined and run as a script.
 */
struct flow walk_generated_text(const struct context *context, const struct values *words);

/* functions.c */

struct flow function_define(const struct context *context, const struct node *node);
/* False if `words` names no function. */
bool function_call(const struct context *context, const struct values *words, struct flow *flow);
/* Traps, and functions that nothing called. */
void walk_deferred(const struct context *context);

/* command.c */

struct flow walk_command(struct context *context, const struct node *node);

/* redirects.c */

struct redirection {
    bool may_fail, alters_output;
};

/* Also points context->input at what stdin has become. */
struct redirection redirects_apply(struct context *context, const struct redirect *redirects);
