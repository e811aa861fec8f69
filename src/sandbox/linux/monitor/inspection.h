#pragma once

/*
 * Landlock bars the links in /proc/PID of a process outside the sandbox, so lsof and fuser would
 * not find a server that an earlier command started. For a command that names such a program, an
 * unconfined thread answers readlink and stat on those links. None of them can be opened.
 */

#include "sandbox/linux/monitor/call.h"

/* Call both from the unconfined thread. `inspector` may be NULL. */
[[nodiscard]] struct inspector *start_inspector(void);
void stop_inspector(struct inspector *inspector);

/* For readlink, stat and their variants. */
long handle_inspection(struct call *call);
