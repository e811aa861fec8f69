/* Prints results and files, without what varies between runs: inode numbers and the clock. */

#include "sequence.h"

#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

void print_result(long result)
{
    if (result < 0)
        printf(" = %s", strerrorname_np(errno));
    else
        printf(" = %ld", result);
}

static void print_time(const char *label, struct timespec time)
{
    if (time.tv_sec < EXPLICIT_TIME_MAX)
        printf(" %s=%ld.%09ld", label, time.tv_sec, time.tv_nsec);
}

void print_status(int base, const char *path, int flags)
{
    struct stat status;
    if (fstatat(base, path, &status, flags | AT_EMPTY_PATH) != 0) {
        print_result(-1);
        return;
    }
    printf(" mode=%o owner=%u:%u links=%lu", status.st_mode, status.st_uid, status.st_gid,
           (unsigned long)status.st_nlink);
    if (!S_ISDIR(status.st_mode))
        printf(" size=%ld", status.st_size);
    print_time("mtime", status.st_mtim);
    /* The monitor reads a link in order to follow it, even where the kernel then refuses to. */
    if (!S_ISLNK(status.st_mode))
        print_time("atime", status.st_atim);
}

static void print_bytes(const char *label, const char *bytes, ssize_t length)
{
    unsigned hash = 0;
    for (ssize_t i = 0; i < length; i++)
        hash = hash * 31 + (unsigned char)bytes[i];
    printf(" %s=%zd:%x", label, length, hash);
}

static void print_attributes(int descriptor)
{
    char names[4096], value[4096];
    ssize_t length = flistxattr(descriptor, names, sizeof(names));
    for (const char *name = names; name < names + length; name += strlen(name) + 1)
        print_bytes(name, value, fgetxattr(descriptor, name, value, sizeof(value)));
}

static void print_and_delete_entries(int directory, int depth)
{
    struct dirent **entries;
    int count = scandirat(directory, ".", &entries, nullptr, alphasort);
    if (count < 0)
        err(EXIT_FAILURE, "scandirat");
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            print_and_delete_tree(directory, name, depth);
        free(entries[i]);
    }
    free((void *)entries);
}

void print_and_delete_tree(int base, const char *name, int depth)
{
    struct stat status;
    char content[PATH_MAX];
    if (fstatat(base, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        err(EXIT_FAILURE, "fstatat %s", name);
    printf("tree %d %.20s", depth, name);
    print_status(base, name, AT_SYMLINK_NOFOLLOW);
    bool is_directory = S_ISDIR(status.st_mode);
    if (S_ISLNK(status.st_mode))
        print_bytes("text", content, readlinkat(base, name, content, sizeof(content)));
    if (is_directory || S_ISREG(status.st_mode)) {
        mode_t required_bits = is_directory ? S_IRWXU : S_IRUSR;
        if ((status.st_mode & required_bits) != required_bits)
            fchmodat(base, name, S_IRWXU, 0);
        int descriptor = openat(base, name, O_RDONLY | O_NOFOLLOW);
        if (descriptor < 0)
            err(EXIT_FAILURE, "openat %s", name);
        print_attributes(descriptor);
        if (!is_directory)
            print_bytes("content", content, read(descriptor, content, sizeof(content)));
        putchar('\n');
        if (is_directory)
            print_and_delete_entries(descriptor, depth + 1);
        close(descriptor);
    } else {
        putchar('\n');
    }
    if (unlinkat(base, name, is_directory ? AT_REMOVEDIR : 0) != 0)
        err(EXIT_FAILURE, "unlinkat %s", name);
}
