#include "gate/worker_results.h"

#include "base/file.h"
#include "journal/merge.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int open_worker_results(void)
{
    int descriptor = memfd_create("gatedsh-results", MFD_CLOEXEC);
    if (descriptor < 0 || fcntl(descriptor, F_SETFL, O_APPEND) != 0)
        fail("cannot start the command: memfd_create: %s", strerror(errno));
    return descriptor;
}

/* One append holds the result, its hosts, and each blocked access followed by its target. */
void send_worker_result(int descriptor, const struct run_result *result)
{
    struct buffer message = {};
    buffer_add_bytes(&message, (const char *)result, sizeof(*result));
    const char *hosts = strings_join(&result->connected_hosts, " ");
    buffer_add_bytes(&message, hosts, strlen(hosts) + 1);
    LIST_EACH (access, &result->blocked) {
        buffer_add_bytes(&message, (const char *)access, sizeof(*access));
        buffer_add_bytes(&message, access->target, strlen(access->target) + 1);
    }
    if (!file_write_all(descriptor, message.data, message.length))
        complain("cannot pass on the command's blocked accesses and undo id: %s", strerror(errno));
}

static void add_blocked_access(struct blocked_accesses *accesses, struct blocked_access added)
{
    LIST_EACH (access, accesses)
        if (access->kind == added.kind && text_equal(access->target, added.target)) {
            access->outcome = added.outcome == PROCESS_FAILED ? added.outcome : access->outcome;
            return;
        }
    LIST_ADD(accesses, added);
}

static void set_undo_entry(const struct policy *policy, const struct strings *ids,
                           struct run_result *total)
{
    struct journal_summary summary = {ids->items[ids->count - 1], total->changed_count};
    if (ids->count > 1) {
        struct undo_store store = open_undo_store(policy);
        struct journal_summary merged = merge_undo_entries(&store, ids);
        close_undo_store(&store);
        if (merged.id)
            summary = merged;
        else
            complain("this command has %zu undo entries, which cannot be merged: %s", ids->count,
                     strings_join(ids, ", "));
    }
    snprintf(total->undo_id, sizeof(total->undo_id), "%s", summary.id);
    total->changed_count = summary.changed_count;
}

void collect_worker_results(int descriptor, const struct policy *policy, struct run_result *total)
{
    struct buffer messages = {};
    if (lseek(descriptor, 0, SEEK_SET) != 0 ||
        !file_read_descriptor(descriptor, SIZE_MAX / 2, &messages))
        complain("cannot read the commands' blocked accesses and undo ids: %s", strerror(errno));
    close(descriptor);
    struct strings ids = {};
    for (size_t offset = 0; offset + sizeof(struct run_result) <= messages.length;) {
        struct run_result result;
        memcpy(&result, messages.data + offset, sizeof(result));
        offset += sizeof(result);
        struct strings hosts = text_split(messages.data + offset, " ");
        offset += strlen(messages.data + offset) + 1;
        LIST_EACH (host, &hosts)
            strings_add_once(&total->connected_hosts, *host);
        struct blocked_access access;
        for (size_t i = 0; i < result.blocked.count && offset + sizeof(access) < messages.length;
             i++) {
            memcpy(&access, messages.data + offset, sizeof(access));
            access.target = messages.data + offset + sizeof(access);
            offset += sizeof(access) + strlen(access.target) + 1;
            add_blocked_access(&total->blocked, access);
        }
        total->rollback = result.rollback > total->rollback ? result.rollback : total->rollback;
        total->changed_count += result.changed_count;
        if (*result.undo_id)
            LIST_ADD(&ids, text_concat(result.undo_id, ""));
    }
    if (ids.count)
        set_undo_entry(policy, &ids, total);
}
