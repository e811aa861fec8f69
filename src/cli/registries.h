#pragma once

/* The hosts from which the installed package managers download, by the user's own settings. */

#include "policy/evaluate.h"

/* For `doctor`: prints each host, and the lines that would allow the rest. */
void print_registries(const struct policy *policy,
                      void (*print_row)(const char *label, const char *text));
/* For `init`: adds those lines to the user's INI if they agree, or else prints them. */
void offer_registries(const struct policy *policy);
