#include "parse/bash_version.h"

#include "base/text.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Every build of bash embeds its version after this marker, for what(1). */
static const char VERSION_MARKER[] = "@(#)Bash version ";

static int find_version(const char *image, size_t size)
{
    size_t marker_length = strlen(VERSION_MARKER);
    const char *marker = memmem(image, size, VERSION_MARKER, marker_length);
    if (!marker || size - (size_t)(marker - image) < marker_length + strlen("5.2"))
        return BASH_VERSION_UNKNOWN;
    const unsigned char *version = (const unsigned char *)marker + marker_length;
    if (!isdigit(version[0]) || version[1] != '.' || !isdigit(version[2]))
        return BASH_VERSION_UNKNOWN;
    return 100 * (version[0] - '0') + (version[2] - '0');
}

int read_bash_version(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return BASH_VERSION_UNKNOWN;
    struct stat status;
    void *image = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)
                      ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                      : MAP_FAILED;
    close(descriptor);
    if (image == MAP_FAILED)
        return BASH_VERSION_UNKNOWN;
    int version = find_version(image, (size_t)status.st_size);
    munmap(image, (size_t)status.st_size);
    return version;
}
