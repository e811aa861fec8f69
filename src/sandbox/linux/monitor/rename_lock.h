#pragma once

/*
 * Two monitors can serve one workspace. If one renamed a directory to `.claude` while the other was
 * creating `settings.json` in it, both checks would pass. So every change holds a shared lock from
 * before its path is resolved, and such a rename holds the lock exclusively.
 */

#include "sandbox/linux/monitor/call.h"

/* Before the monitor is confined. -1 without a state directory. */
[[nodiscard]] int open_rename_lock(const struct path_policy *paths);

/* Each is held until release_rename_lock. */
void acquire_shared_rename_lock(struct call *call);
/* Returns 0 if the lock was held exclusively all along; otherwise REPLY_RETRY or -EXDEV. */
[[nodiscard]] long require_exclusive_rename_lock(struct call *call);
void release_rename_lock(struct call *call);
