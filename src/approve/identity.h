#pragma once

#include "approve/consent.h"

/* A digest that is the same throughout one agent's run in one workspace; NULL if unknown. */
const char *identity_of_run(const struct policy *policy, const struct caller *caller);
