#pragma once

/* Asking on the controlling terminal. Standard input belongs to the command, and is never read. */

#include "approve/question.h"

/* -1 without a terminal, and in the background, where a read would stop the process. */
int prompt_open(void);

/* ANSWER_NONE after `timeout_ms`, if that is not 0, and when the terminal is gone. */
enum answer prompt_ask(int terminal, const struct question *question, long timeout_ms,
                       const char *state);
