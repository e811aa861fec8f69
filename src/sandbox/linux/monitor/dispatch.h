#pragma once

#include "sandbox/linux/monitor/call.h"

/* Answers calls until `stop` becomes readable, then releases everything that the command left. */
void serve_calls(struct monitor *monitor, int stop);
