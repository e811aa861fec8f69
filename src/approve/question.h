#pragma once

/* What a person is asked, and what each answer would do. It can be stored and put later. */

#include "approve/consent.h"
#include "config/grant.h"

enum answer { ANSWER_NONE, ANSWER_NO, ANSWER_ONCE, ANSWER_AGENT_RUN, ANSWER_ALWAYS };

/* What the approval of blocked access does to the command's next run: one or the other. */
struct sandbox_change {
    struct grants grants;
    bool removes_sandbox;
};

struct question {
    const char *text;                    /* escaped, for a terminal */
    const char *summary;                 /* one escaped line */
    const char *binding;                 /* see question_binding */
    const char *guards;                  /* see question_guards */
    const char *run;                     /* the agent run, if a yes may last that long */
    struct strings rules;                /* what a lasting yes allows beside this very command */
    const char *workspace, *config_file; /* where `always` saves them; NULL if it is not offered */
    struct sandbox_change change;        /* of an ask, only the grants that a lasting yes adds */
};

struct question question_about(const struct policy *policy, const struct request *request,
                               const struct verdict *verdict, const struct caller *caller);

/* About a command that was allowed. `accesses` describes what its sandbox blocked. */
struct question create_blocked_question(const struct policy *policy, const struct request *request,
                                        const struct verdict *verdict,
                                        const struct strings *accesses,
                                        const struct sandbox_change *change);
/* question_binding for such a question, which also depends on the workspace. */
const char *compute_blocked_binding(const struct policy *policy, const struct request *request);

/* The exact text, what caused the ask, and its effects. Escaped. */
const char *question_text(const struct policy *policy, const struct request *request,
                          const struct verdict *verdict);
/* The part that asks and the reason, as two lines, for a client that shows only the first lines. */
[[nodiscard]] const char *format_question_headline(const struct request *request,
                                                   const struct verdict *verdict);
/* A digest of all that a yes is bound to. */
const char *question_binding(const struct policy *policy, const struct request *request);
/*
 * The conditions of an approval, separated by spaces: the confirm guards that ask, `strict` if that
 * does, and the current digest_input_files.
 */
const char *question_guards(const struct verdict *verdict);
/* A yes lifts no guard but those that `asked`, which may be NULL: files can change meanwhile. */
bool question_guards_cover(const char *asked, const char *guards);

/* The lines that `always` saves: the allow rules, then the grants. */
[[nodiscard]] struct grants list_saved_lines(const struct question *question);

bool question_offers(const struct question *question, enum answer answer);

/* Stores what outlasts this command. If it cannot, it complains and returns ANSWER_ONCE. */
enum answer question_settle(const struct question *question, enum answer answer, const char *state);

/* once, agent-run or always, for a yes. */
const char *answer_scope(enum answer answer);
