#pragma once

/* For stub programs without the C library's start-up, which would cost more than all they do. */

#include <stddef.h>
#include <sys/syscall.h>

#if defined(__x86_64__)
__asm__(".globl _start\n_start: mov %rsp, %rdi\ncall run_stub\n"
        "system_call: mov %rcx, %rax\nsyscall\nret");
#elif defined(__aarch64__)
__asm__(".globl _start\n_start: mov x0, sp\nbl run_stub\n"
        "system_call: mov x8, x3\nsvc 0\nret");
#else
#error "the stubs have no entry point for this processor"
#endif

long system_call(long first, const void *second, long third, long number);
void run_stub(char **stack);

static inline const char *after_prefix(const char *text, const char *prefix)
{
    for (; *prefix; prefix++)
        if (*text++ != *prefix)
            return NULL;
    return text;
}
