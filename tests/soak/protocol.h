#pragma once

/* What the soak shares with the programs that run inside the scratch folder. */

/* No generated text can name these descriptors, since none holds a 7. */
enum { RECORD_DESCRIPTOR = 170, SERVER_DESCRIPTOR = 171 };

enum { TEXT_MAX = 16384 };

struct server_reply {
    bool timed_out;
    int wait_status;
};

/* A record is each word with its NUL, then this byte and a NUL. No text can make that word. */
#define RECORD_END "\x7f"

/* These record their start too, and then become the real program. */
#define REAL_PROGRAMS "bash", "sh", "env", "timeout", "xargs", "find", "cat"
