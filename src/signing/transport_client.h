#pragma once

/* In the sandbox, git starts a link to gatedsh in place of ssh or a credential helper. */
[[noreturn]] void run_transport_client(char **argv);
