#pragma once

/* A file, named as for openat. */
struct file_location {
    int directory;
    const char *name;
    bool is_magic_link; /* `name` is a link in /proc/self/fd, which stands for the file */
};
