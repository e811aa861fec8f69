#pragma once

#include <check.h>

/* Check has an old macro by the name of our own function. */
#undef fail

void unit_register(const char *name, void (*add_tests)(TCase *tests));

/* Declares a file's suite: `UNIT_SUITE(path) { tcase_add_test(tests, ...); }`. */
#define UNIT_SUITE(name) \
    static void add_##name(TCase *tests); \
    __attribute__((constructor)) static void register_##name(void) \
    { \
        unit_register(#name, add_##name); \
    } \
    static void add_##name(TCase *tests)
