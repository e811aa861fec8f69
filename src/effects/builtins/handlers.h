#pragma once

/* bash's builtins. Each takes the words after its name and may change context->state. */

#include "effects/model/context.h"

typedef struct flow builtin(struct context *context, struct values operands);

struct builtin_options {
    const struct value *given[128]; /* by letter: its value, or the option word itself */
    bool understood;
};

/* Takes the options off `operands`. `letters` is as for getopt. */
struct builtin_options builtin_options(struct values *operands, const char *letters);
/* The builtin may have done anything to the shell. */
struct flow builtin_not_followed(const struct context *context, const char *detail);

/* The builtin has changed nothing. */
struct flow builtin_printing(const struct context *context, struct value output);

/* builtin_output.c */
builtin builtin_echo, builtin_printf;

/* builtin_control.c */
builtin builtin_exit, builtin_return, builtin_break, builtin_continue, builtin_eval, builtin_source,
    builtin_command, builtin_builtin, builtin_exec, builtin_trap;

/* builtin_directories.c */
builtin builtin_cd, builtin_pushd, builtin_popd, builtin_pwd;

/* builtin_variables.c */
builtin builtin_declare, builtin_local, builtin_export, builtin_readonly, builtin_unset,
    builtin_read, builtin_mapfile, builtin_getopts, builtin_set, builtin_shift, builtin_shopt;
