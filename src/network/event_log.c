#include "network/event_log.h"

#include <stdlib.h>

/* For each kind, so that blocked attempts cannot displace the hosts that were reached. */
constexpr size_t EVENTS_MAX = 256;

void record_network_event(struct network_event_log *log, enum network_event_kind kind,
                          const char *text)
{
    pthread_mutex_lock(&log->lock);
    size_t same_kind_count = 0;
    bool is_new = true;
    for (size_t i = 0; i < log->event_count; i++) {
        same_kind_count += log->events[i].kind == kind;
        is_new &= log->events[i].kind != kind || !text_equal(log->events[i].text, text);
    }
    if (is_new && same_kind_count < EVENTS_MAX) {
        struct network_event event = {kind, strdup(text)};
        log->events = reallocarray(log->events, log->event_count + 1, sizeof(event));
        if (!log->events || !event.text)
            fail_out_of_memory();
        log->events[log->event_count++] = event;
    }
    pthread_mutex_unlock(&log->lock);
}

struct network_events take_network_events(struct network_event_log *log)
{
    struct network_events events = {};
    pthread_mutex_lock(&log->lock);
    for (size_t i = 0; i < log->event_count; i++) {
        LIST_ADD(&events, {log->events[i].kind, text_concat(log->events[i].text, "")});
        free((char *)log->events[i].text);
    }
    free(log->events);
    log->events = nullptr;
    log->event_count = 0;
    pthread_mutex_unlock(&log->lock);
    return events;
}
