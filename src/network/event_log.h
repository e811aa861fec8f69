#pragma once

/* What became of a command's connections. Any thread may add to it. */

#include "base/text.h"

#include <pthread.h>

enum network_event_kind : uint8_t {
    NETWORK_CONNECTED, /* HOST:PORT */
    NETWORK_BLOCKED,   /* as route.blocked_target */
    NETWORK_FAILED,    /* HOST:PORT, and why a relay got no connection to it */
};

struct network_event {
    enum network_event_kind kind;
    const char *text;
};

struct network_events {
    LIST_OF(struct network_event);
};

/* Zero is empty. */
struct network_event_log {
    pthread_mutex_t lock;
    struct network_event *events; /* from malloc, as is each text */
    size_t event_count;
};

/* Repeated events, and those beyond a limit, are dropped. */
void record_network_event(struct network_event_log *log, enum network_event_kind kind,
                          const char *text);
/* Moves the events so far to the calling thread's arena. */
[[nodiscard]] struct network_events take_network_events(struct network_event_log *log);
