#include "hosts/hook/failsafe.h"

#include "base/file.h"

#include <signal.h>
#include <unistd.h>

static _Noreturn void block(int signal)
{
    const char *message =
        signal == SIGALRM ? "gatedsh: the hook ran out of time, so the command is blocked\n"
                          : "gatedsh: the hook was ended by a signal, so the command is blocked\n";
    (void)file_write_all(STDERR_FILENO, message, strlen(message));
    _exit(FAILSAFE_STATUS);
}

void failsafe_arm(void)
{
    static const unsigned char fatal[] = {SIGSEGV, SIGBUS,  SIGABRT, SIGILL,  SIGFPE,
                                          SIGTRAP, SIGSYS,  SIGALRM, SIGTERM, SIGHUP,
                                          SIGINT,  SIGXCPU, SIGXFSZ};
    /* An overflowed stack has no room for the handler. Untouched pages cost nothing. */
    static char spare_stack[128 * 1024];
    fail_with_status(FAILSAFE_STATUS);
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof(spare_stack)}, NULL);
    struct sigaction action = {.sa_handler = block, .sa_flags = SA_ONSTACK};
    sigfillset(&action.sa_mask);
    sigset_t handled;
    sigemptyset(&handled);
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        sigaction(fatal[i], &action, NULL);
        sigaddset(&handled, fatal[i]);
    }
    sigprocmask(SIG_UNBLOCK, &handled, NULL);
}

void failsafe_set_deadline(unsigned seconds)
{
    alarm(seconds);
}
