#include "fuzz.h"

#include "base/file.h"
#include "base/path.h"
#include "git/repository.h"

#include <fcntl.h>
#include <unistd.h>

void fuzz_one(const char *text, size_t length)
{
    const struct git_repository repository = {.git_dir = ".", .common_dir = ".git"};
    int descriptor = open("index", O_WRONLY | O_CREAT | O_EXCL, 0600);
    fuzz_require(file_write_all(descriptor, text, length), "the index can be written");
    close(descriptor);
    struct strings paths = {0};
    git_index_paths(&repository, &paths);
    unlink("index");
    LIST_EACH (path, &paths)
        fuzz_require(path_within("/tree", path_clean(path_join("/tree", *path))),
                     "each path stays in the work tree");
}
