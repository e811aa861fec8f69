#include "gate/read_history.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "base/path.h"
#include "gate/blocked_relevance.h"

#include <fcntl.h>
#include <unistd.h>

/* A table of fingerprints at fixed offsets, so the file is bounded and needs no lock. */
static const char FILE_NAME[] = "verified-programs-v1";
constexpr uint64_t SLOT_COUNT = 8192;

struct fingerprints {
    LIST_OF(uint64_t);
};

/* `npm test` and `npm run`, or two scripts of one interpreter, count as different programs. */
static uint64_t compute_fingerprint(const struct launch *launch,
                                    const struct invocation *invocation)
{
    struct buffer key = {};
    buffer_add(&key, launch->policy->path_policy.workspace ?: "");
    const struct values *words = &invocation->normalised;
    for (size_t i = 0; i < words->count && i <= invocation->command_count; i++) {
        buffer_add_char(&key, '\n');
        buffer_add(&key, value_start(&words->items[i]));
    }
    return hash_text(buffer_text(&key)) | 1;
}

static struct fingerprints list_fingerprints(const struct launch *launch)
{
    struct fingerprints fingerprints = {};
    LIST_EACH (subcommand, &launch->effects->subcommands)
        LIST_EACH (invocation, &(*subcommand)->invocations)
            if (has_unknown_reads(*invocation))
                LIST_ADD(&fingerprints, compute_fingerprint(launch, *invocation));
    /* Code that the shell itself evaluates has no invocation. */
    if (!fingerprints.count)
        LIST_ADD(&fingerprints, hash_text(launch->request->text) | 1);
    return fingerprints;
}

static off_t get_slot_offset(uint64_t fingerprint)
{
    return (off_t)((fingerprint >> 32) % SLOT_COUNT * sizeof(fingerprint));
}

static int open_history(const struct launch *launch, int flags)
{
    return open(path_join(launch->policy->path_policy.state, FILE_NAME), flags | O_CLOEXEC, 0600);
}

bool has_unverified_program(const struct launch *launch)
{
    int history = can_hide_failure(get_line_launch(launch)) ? -1 : open_history(launch, O_RDONLY);
    if (history < 0)
        return true;
    struct fingerprints fingerprints = list_fingerprints(launch);
    bool is_verified = true;
    LIST_EACH (fingerprint, &fingerprints) {
        uint64_t stored = 0;
        is_verified = is_verified &&
                      pread(history, &stored, sizeof(stored), get_slot_offset(*fingerprint)) > 0 &&
                      stored == *fingerprint;
    }
    close(history);
    return !is_verified;
}

void record_read_history(const struct launch *launch, const struct run_result *result)
{
    bool is_verified =
        !result->status && !result->needs_monitored_reads && !launch->has_temporary_grants;
    LIST_EACH (access, &result->blocked)
        is_verified &= !is_relevant_access(launch, result, access);
    if (is_verified && !launch->plan->monitors_reads)
        return;
    int history = open_history(launch, O_WRONLY | O_CREAT);
    if (history < 0)
        return;
    struct fingerprints fingerprints = list_fingerprints(launch);
    LIST_EACH (fingerprint, &fingerprints) {
        uint64_t stored = is_verified ? *fingerprint : 0;
        if (pwrite(history, &stored, sizeof(stored), get_slot_offset(*fingerprint)) < 0)
            break;
    }
    close(history);
}
