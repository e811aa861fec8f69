#pragma once

/* Each verb takes the words from its own name on and returns the exit status. */

int verb_run(char **argv); /* argv[0] is the program's name */
int verb_check(char **argv);
int verb_lint(char **argv);
int verb_approve(char **argv);
int verb_log(char **argv);
int verb_undo(char **argv);
int verb_ps(char **argv);
int verb_stop(char **argv);
int verb_trust(char **argv);
int verb_doctor(char **argv);
int verb_init(char **argv);
int verb_import(char **argv);
int verb_hook(char **argv);
int verb_mcp(char **argv);

/* All but `run`, which has no name on the command line. */
#define NAMED_VERBS(X) \
    X(check) \
    X(lint) \
    X(approve) X(log) X(undo) X(ps) X(stop) X(trust) X(doctor) X(init) X(import) X(hook) X(mcp)
