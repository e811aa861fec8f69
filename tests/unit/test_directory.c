#include "unit.h"

#include "base/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static size_t count_entries(struct directory_reader *reader)
{
    size_t entry_count = 0;
    for (struct directory_entry entry; read_directory_entry(reader, &entry);)
        entry_count++;
    return entry_count;
}

START_TEST(test_reader_refills_a_small_buffer_and_rewinds)
{
    constexpr size_t ENTRY_COUNT = 100;
    char path[] = "/tmp/gatedsh-directory-XXXXXX";
    ck_assert_ptr_nonnull(mkdtemp(path));
    struct dirent64 buffer;
    struct directory_reader reader = {open_directory(AT_FDCWD, path), &buffer,
                                      .buffer_size = sizeof(buffer)};
    for (size_t i = 0; i < ENTRY_COUNT; i++)
        ck_assert_int_eq(mkdirat(reader.descriptor, text_format("..%zu", i), 0700), 0);
    ck_assert_uint_eq(count_entries(&reader), ENTRY_COUNT);
    rewind_directory(&reader);
    reader.includes_dot_entries = true;
    ck_assert_uint_eq(count_entries(&reader), ENTRY_COUNT + 2);
    ck_assert_int_eq(reader.error, 0);

    struct directory_entries entries = {0};
    ck_assert(list_directory(path, &entries));
    LIST_EACH (entry, &entries)
        ck_assert_int_eq(unlinkat(reader.descriptor, entry->name, AT_REMOVEDIR), 0);
    ck_assert_int_eq(rmdir(path), 0);
    close(reader.descriptor);
}
END_TEST

START_TEST(test_errors_are_reported)
{
    struct dirent64 buffer;
    struct directory_reader reader = {-1, &buffer, .buffer_size = sizeof(buffer)};
    ck_assert_uint_eq(count_entries(&reader), 0);
    ck_assert_int_eq(reader.error, EBADF);
    ck_assert(!list_directory("/dev/null", &(struct directory_entries){0}));
    ck_assert_int_eq(errno, ENOTDIR);
}
END_TEST

UNIT_SUITE(directory)
{
    tcase_add_test(tests, test_reader_refills_a_small_buffer_and_rewinds);
    tcase_add_test(tests, test_errors_are_reported);
}
