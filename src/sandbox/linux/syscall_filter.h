#pragma once

/* The seccomp filter: what Landlock does not cover on this kernel, and what the monitor handles. */

#include "policy/evaluate.h"

/* Newer than the C library's headers, and the same on every architecture. */
constexpr int CALL_FCHMODAT2 = 452;

/* For monitor/emulated_udp.h: the highest that select and the default limit admit. */
constexpr uint32_t EMULATED_DESCRIPTOR_FIRST = 960;
constexpr uint32_t EMULATED_DESCRIPTOR_LAST = 1023;

struct filter_options {
    enum sandbox_profile profile;
    bool refuses_truncation; /* although Landlock could */
    bool is_monitored;       /* the following members apply only if it is */
    bool monitors_reads;
    bool has_network;
    bool reaches_hosts; /* so its TCP sockets are not bound to loopback until they listen */
    bool has_proxy;     /* so getpeername may have to hide a relay */
    bool intercepts_all_sockets; /* Unix and netlink sockets too */
    bool intercepts_kill;        /* the command may signal processes outside its Landlock domain */
    bool intercepts_inspection;  /* see monitor/inspection.h */
    uint32_t identity;
};

bool syscall_filter_is_available(void);

/* Returns the listener of a monitored filter, otherwise 0. Exits if the kernel refuses. */
int enforce_syscall_filter(const struct filter_options *options);
/* Installs a listener for this thread and closes it again. Returns 0 or an errno. */
[[nodiscard]] int probe_seccomp_listener(void);

enum enclosure { ENCLOSURE_NONE, ENCLOSURE_SAME, ENCLOSURE_OTHER };

/* Whether we run inside a monitored sandbox. Unlike a variable, no command text can fake this. */
enum enclosure syscall_filter_enclosure(uint32_t identity);
