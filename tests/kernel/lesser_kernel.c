/*
 * lesser-kernel FEATURE COMMAND...: runs COMMAND as if the kernel lacked something.
 * FEATURE is no-landlock, no-namespaces, no-listener, no-restriction, a digit for that Landlock
 * ABI, or container: what Docker's and Codex's filters bar.
 */

#include <elf.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_OWN_ERROR = 99, LANDLOCK_ASK_VERSION = 1 };

/* Takes `action` on `call` if the argument has one of `bits`, or always if there are none. */
static int intercept(unsigned call, unsigned argument, unsigned bits, unsigned action)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[argument])),
        BPF_JUMP(BPF_JMP | (bits ? BPF_JSET : BPF_JGE) | BPF_K, bits, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof(code) / sizeof(code[0]), code};
    unsigned flags = action == SECCOMP_RET_USER_NOTIF ? SECCOMP_FILTER_FLAG_NEW_LISTENER : 0;
    long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
    if (result < 0)
        err(STATUS_OWN_ERROR, "seccomp");
    return (int)result;
}

static _Noreturn void become(char **command)
{
    execvp(command[0], command);
    err(STATUS_OWN_ERROR, "%s", command[0]);
}

/* A filter can only return an error, and a listener would take the place of gatedsh's own. */
static void answer_version_query(pid_t child, int abi)
{
    int status;
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status) &&
           status >> 16 != PTRACE_EVENT_SECCOMP) {
        ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEEXEC);
        ptrace(PTRACE_CONT, child, 0,
               status >> 16 || WSTOPSIG(status) == SIGSTOP ? 0 : WSTOPSIG(status));
    }
    if (!WIFSTOPPED(status))
        exit(WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_OWN_ERROR);
    struct user_regs_struct registers;
    struct iovec vector = {&registers, sizeof(registers)};
    ptrace(PTRACE_SYSCALL, child, 0, 0);
    waitpid(child, &status, 0);
    ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &vector);
#ifdef __x86_64__
    registers.rax = (unsigned)abi;
#else
    registers.regs[0] = (unsigned)abi;
#endif
    ptrace(PTRACE_SETREGSET, child, NT_PRSTATUS, &vector);
    ptrace(PTRACE_DETACH, child, 0, 0);
}

static int run_with_landlock_abi(int abi, char **command)
{
    pid_t child = fork();
    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        raise(SIGSTOP);
        intercept(SYS_landlock_create_ruleset, 2, LANDLOCK_ASK_VERSION, SECCOMP_RET_TRACE);
        become(command);
    }
    answer_version_query(child, abi);
    int status;
    if (waitpid(child, &status, 0) != child || !WIFEXITED(status))
        errx(STATUS_OWN_ERROR, "the command was killed");
    return WEXITSTATUS(status);
}

int main(int argc, char **argv)
{
    if (argc < 3 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        errx(STATUS_OWN_ERROR, "usage: lesser-kernel FEATURE COMMAND...");
    const char *feature = argv[1];
    if (strcmp(feature, "no-landlock") == 0) {
        intercept(SYS_landlock_create_ruleset, 0, 0, SECCOMP_RET_ERRNO | ENOSYS);
    } else if (strcmp(feature, "no-namespaces") == 0 || strcmp(feature, "container") == 0) {
        intercept(SYS_clone, 0, CLONE_NEWUSER | CLONE_NEWNS, SECCOMP_RET_ERRNO | EPERM);
        intercept(SYS_unshare, 0, 0, SECCOMP_RET_ERRNO | EPERM);
        if (strcmp(feature, "container") == 0) {
            intercept(SYS_pidfd_getfd, 0, 0, SECCOMP_RET_ERRNO | EPERM);
            intercept(SYS_process_vm_readv, 0, 0, SECCOMP_RET_ERRNO | EPERM);
        }
    } else if (strcmp(feature, "no-listener") == 0) {
        /* The command inherits the descriptor, and so keeps the listener alive. */
        fcntl(intercept(SYS_reboot, 0, 0, SECCOMP_RET_USER_NOTIF), F_SETFD, 0);
    } else if (strcmp(feature, "no-restriction") == 0) {
        intercept(SYS_landlock_restrict_self, 0, 0, SECCOMP_RET_ERRNO | EPERM);
    } else {
        return run_with_landlock_abi(feature[0] - '0', argv + 2);
    }
    become(argv + 2);
}
