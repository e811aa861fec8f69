#include "process/front_process.h"

#include "base/arena.h"
#include "base/fail.h"

#include <errno.h>
#include <sched.h>
#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

/* Its value is the wait status. */
#define SIGNAL_RELEASE SIGRTMIN

/*
 * fork would copy the page tables and fault in each page again, on every start. So the child shares
 * the memory and takes over the stack and the thread-local storage, while the front moves to a
 * stack of its own. From then on the front must not allocate, or make a call that sets errno.
 */
static struct {
    ucontext_t child_context, front_context;
    alignas(16) char child_stack[1024], front_stack[8192];
    bool has_clone_failed;
} shared;

sigset_t get_supervised_signals(void)
{
    static const uint8_t signals[] = {SIGCHLD, SIGPIPE, SIGTERM, SIGINT,   SIGHUP,
                                      SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH, SIGNAL_END_TREE};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaddset(&set, signals[i]);
    return set;
}

bool is_terminal_signal(int signal, int code)
{
    return code == SI_KERNEL && signal != SIGNAL_END_TREE &&
           !(signal == SIGHUP && getsid(0) == getpid());
}

/* The kernel puts the arguments at the top of the stack, between the name and AT_EXECFN. */
static bool is_process_argument(const char *text)
{
    return (uintptr_t)text > (uintptr_t)program_invocation_name &&
           (uintptr_t)text < getauxval(AT_EXECFN);
}

const char *hide_command_argument(const struct request *request)
{
    if (!is_process_argument(request->text))
        return nullptr;
    const char *original_text = text_copy(request->text, request->length);
    memset((char *)request->text, ' ', request->length);
    return original_text;
}

void restore_command_argument(const struct request *request, const char *original_text)
{
    if (original_text)
        memcpy((char *)request->text, original_text, request->length);
}

static sigset_t get_front_signals(void)
{
    sigset_t signals = get_supervised_signals();
    sigaddset(&signals, SIGNAL_RELEASE);
    return signals;
}

[[noreturn]] static void exit_with_wait_status(int wait_status)
{
    if (WIFSIGNALED(wait_status)) {
        prctl(PR_SET_DUMPABLE, 0);
        if (WTERMSIG(wait_status) != SIGKILL)
            signal(WTERMSIG(wait_status), SIG_DFL);
        sigset_t no_signals;
        sigemptyset(&no_signals);
        kill(getpid(), WTERMSIG(wait_status));
        sigprocmask(SIG_SETMASK, &no_signals, nullptr);
    }
    _exit(WEXITSTATUS(wait_status));
}

/* Unlike sigwaitinfo, a read is restarted after a stop. libc's wrappers would write to the TCB. */
[[noreturn]] static void run_front(pid_t child)
{
    sigset_t signals = get_front_signals();
    int descriptor = signalfd(-1, &signals, 0), wait_status;
    for (struct signalfd_siginfo signal;
         syscall(SYS_read, descriptor, &signal, sizeof(signal)) > 0;) {
        int number = (int)signal.ssi_signo;
        if (number == SIGNAL_RELEASE) {
            if ((pid_t)signal.ssi_pid == child)
                exit_with_wait_status(signal.ssi_int);
        } else if (number == SIGCHLD) {
            if (syscall(SYS_wait4, child, &wait_status, WNOHANG, nullptr) == child)
                exit_with_wait_status(wait_status);
        } else if (!is_terminal_signal(number, signal.ssi_code)) {
            kill(child, number);
        }
    }
    _exit(STATUS_OWN_ERROR);
}

static int resume_child(void *)
{
    return setcontext(&shared.child_context);
}

static void clone_child(void)
{
    pid_t child = clone(resume_child, shared.child_stack + sizeof(shared.child_stack),
                        CLONE_VM | SIGCHLD, nullptr);
    if (child > 0)
        run_front(child);
    shared.has_clone_failed = true;
    resume_child(nullptr);
}

/* False where only fork works: under AddressSanitizer, and under an emulator such as QEMU. */
static bool continue_in_clone(void)
{
#ifdef __SANITIZE_ADDRESS__
    constexpr bool can_switch_stacks = false;
#else
    constexpr bool can_switch_stacks = true;
#endif
    ucontext_t *front = &shared.front_context;
    if (!can_switch_stacks || getcontext(front) != 0)
        return false;
    front->uc_stack = (stack_t){.ss_sp = shared.front_stack, .ss_size = sizeof(shared.front_stack)};
    front->uc_sigmask = get_front_signals();
    makecontext(front, clone_child, 0);
    return swapcontext(&shared.child_context, front) == 0 && !shared.has_clone_failed;
}

static void continue_in_fork(const struct request *request)
{
    sigset_t signals = get_front_signals(), original_mask;
    sigprocmask(SIG_BLOCK, &signals, &original_mask);
    pid_t child = fork();
    if (child < 0)
        fail("cannot start the command: %s", strerror(errno));
    if (child > 0) {
        for (char **variable = environ; *variable; variable++)
            explicit_bzero(*variable, strlen(*variable));
        (void)hide_command_argument(request);
        run_front(child);
    }
    sigprocmask(SIG_SETMASK, &original_mask, nullptr);
}

pid_t start_front_process(const struct request *request)
{
    pid_t front = getpid();
    /* If it were ignored, the kernel would discard the child's status. */
    bool ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
    if (!continue_in_clone())
        continue_in_fork(request);
    if (ignores_children)
        signal(SIGCHLD, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGNAL_END_TREE);
    if (getppid() != front)
        _exit(STATUS_OWN_ERROR);
    return front;
}

void release_front_process(pid_t front, int wait_status)
{
    prctl(PR_SET_PDEATHSIG, 0);
    if (getppid() == front)
        sigqueue(front, SIGNAL_RELEASE, (union sigval){.sival_int = wait_status});
}
