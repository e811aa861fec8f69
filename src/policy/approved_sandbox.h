#pragma once

/* The sandbox of a command that an approval or an allow rule admits: its needs, and no more. */

#include "policy/proof.h"

/*
 * Replaces SANDBOX_NONE in verdict->sandbox_spec, and in each of its commands, by the narrowest
 * sandbox that meets the needs. It stays where one of them is not known.
 */
void narrow_admitted_sandbox(const struct policy *policy, const struct request *request,
                             struct verdict *verdict);
