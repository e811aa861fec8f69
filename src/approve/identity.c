#include "approve/identity.h"

#include "approve/store.h"
#include "base/file.h"

#include <stdlib.h>
#include <unistd.h>

enum { ANCESTORS_MAX = 16, PROC_FILE_MAX = 1 << 22 };
/* Among the fields of /proc/PID/stat that follow the name. */
enum { PARENT_FIELD = 1, START_TIME_FIELD = 19 };

static const char SHELLS[] = "sh bash dash zsh ksh mksh ash fish";
static const char WRAPPERS[] = "timeout time nice nohup setsid stdbuf xargs strace gatedsh";
/* These outlive every agent that they start. */
static const char LAUNCHERS[] = "init systemd tini docker-init dumb-init containerd* conmon tmux* "
                                "screen SCREEN sshd* cron crond atd login *term *terminal* konsole "
                                "kitty alacritty wezterm* foot ghostty";

struct process {
    long id, parent;
    const char *name, *start_time;
};

static bool read_process(long id, struct process *process)
{
    struct buffer stat = {0};
    if (!file_read(text_format("/proc/%ld/stat", id), PROC_FILE_MAX, &stat))
        return false;
    const char *name = strchr(stat.data, '('), *name_end = strrchr(stat.data, ')');
    struct strings fields = text_split(name && name_end ? name_end + 1 : "", " ");
    if (!name || fields.count <= START_TIME_FIELD)
        return false;
    *process = (struct process){
        .id = id,
        .parent = strtol(fields.items[PARENT_FIELD], NULL, 10),
        .name = text_copy(name + 1, (size_t)(name_end - name - 1)),
        .start_time = fields.items[START_TIME_FIELD],
    };
    return true;
}

/* `sh -c` lasts for one call. A shell that reads a script or a terminal is the caller itself. */
static bool is_go_between(const struct process *process)
{
    if (!text_among(process->name, SHELLS))
        return text_among(process->name, WRAPPERS);
    struct buffer words = {0};
    if (!file_read(text_format("/proc/%ld/cmdline", process->id), PROC_FILE_MAX, &words))
        return false;
    for (size_t at = strlen(words.data) + 1; at < words.length; at += strlen(words.data + at) + 1) {
        const char *word = words.data + at;
        if (word[0] != '-' && !text_equal(word, "pipefail"))
            break;
        if (word[0] == '-' && word[1] != '-' && strchr(word, 'c'))
            return true;
    }
    return false;
}

/* A process id is used again, but not with the same start time before the next boot. */
static const char *calling_process(void)
{
    struct process caller = {.parent = getppid()}, next;
    for (int depth = 0; depth < ANCESTORS_MAX; depth++) {
        if (!read_process(caller.parent, &next) || text_among(next.name, LAUNCHERS))
            break;
        caller = next;
        if (!is_go_between(&caller))
            break;
    }
    struct buffer boot = {0};
    if (!caller.id || !file_read("/proc/sys/kernel/random/boot_id", PROC_FILE_MAX, &boot))
        return NULL;
    return text_format("process %ld %s %s", caller.id, caller.start_time, boot.data);
}

const char *identity_of_run(const struct policy *policy, const struct caller *caller)
{
    bool named = caller->agent_run && *caller->agent_run;
    const char *run = named ? text_concat("host ", caller->agent_run) : calling_process();
    const char *place = policy->path_policy.workspace ?: policy->path_policy.cwd;
    if (!run || !place)
        return NULL;
    const char *both = text_format("%zu:%s%s", strlen(place), place, run);
    return store_digest(both, strlen(both));
}
