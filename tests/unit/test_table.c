#include "unit.h"

#include "programs/table.h"

static void check_everything_is_found(const struct record *record)
{
    for (uint32_t i = 0; i < record->options.count; i++) {
        const struct record_option *option = &record_options[record->options.first + i];
        ck_assert_ptr_eq(record_find_option(record, record_text(option->name)), option);
    }
    for (uint32_t i = 0; i < record->commands.count; i++) {
        const struct record_name *entry = &record_names[record->commands.first + i];
        const struct record *command = &records[entry->record];
        ck_assert_msg(record_find_command(record, record_text(entry->name)) == command,
                      "another name of '%s' hides '%s'", record_text(record->name),
                      record_text(entry->name));
        if (entry->name == command->name)
            check_everything_is_found(command);
    }
}

START_TEST(every_name_and_option_is_found)
{
    ck_assert_uint_gt(record_root.commands.count, 400);
    check_everything_is_found(&record_root);
}
END_TEST

START_TEST(a_pattern_covers_other_names)
{
    const struct record *mkfs = record_find_command(&record_root, "mkfs");
    ck_assert_ptr_nonnull(mkfs);
    ck_assert_ptr_eq(record_find_command(&record_root, "mkfs.ext4"), mkfs);
    ck_assert_ptr_null(record_find_command(&record_root, "mkfsx"));
    ck_assert_ptr_null(record_find_command(&record_root, ""));
    ck_assert_ptr_null(record_find_command(mkfs, "ext4"));
}
END_TEST

START_TEST(a_records_own_option_beats_its_sets)
{
    const struct record *gzip = record_find_command(&record_root, "gzip");
    const struct record *zstd = record_find_command(&record_root, "zstd");
    ck_assert_uint_eq(record_find_option(gzip, "--fast")->value_count, 0);
    ck_assert_uint_eq(record_find_option(zstd, "--fast")->value_count, 1);
    ck_assert_ptr_null(record_find_option(gzip, "--fas"));
}
END_TEST

START_TEST(a_status_has_its_meaning)
{
    const struct record *grep = record_find_command(&record_root, "grep");
    ck_assert_str_eq(record_status_meaning(grep, 1), "no line matched");
    ck_assert_ptr_null(record_status_meaning(grep, 0));
    ck_assert_ptr_null(record_status_meaning(grep, -1));
}
END_TEST

UNIT_SUITE(table)
{
    tcase_add_test(tests, every_name_and_option_is_found);
    tcase_add_test(tests, a_pattern_covers_other_names);
    tcase_add_test(tests, a_records_own_option_beats_its_sets);
    tcase_add_test(tests, a_status_has_its_meaning);
}
