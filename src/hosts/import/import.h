#pragma once

/* A host's rules as INI that allows nothing they did not. */

#include "hosts/adapters/host_rules.h"

/* Leaves out the allow rules that would be wider, or dead, without a rule that INI cannot hold. */
void import_settle(struct host_rules *rules);

/* The rules that are kept, and a comment for each that is not. Returns how many are not. */
size_t import_write(struct buffer *out, const struct host_rules *rules, const char *home);
