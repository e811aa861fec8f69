#pragma once

#include "gate/session.h"

/* Serves one client on stdin and stdout until it leaves. Exits on a bad option or config. */
void mcp_serve(const struct session_options *options);
