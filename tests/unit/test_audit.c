#include "unit.h"

#include "report/audit.h"

#include <time.h>

START_TEST(times_agree_with_the_c_library)
{
    /* Steps of just under a day reach every date, the leap days and the year 2100 among them. */
    for (time_t moment = 0; moment < 4200000000; moment += 86399) {
        struct arena_mark mark = arena_mark();
        char expected[32];
        strftime(expected, sizeof(expected), "%FT%T.007Z", gmtime(&moment));
        if (!text_equal(audit_time(moment * 1000 + 7), expected))
            ck_abort_msg("%s came out as %s", expected, audit_time(moment * 1000 + 7));
        arena_release(mark);
    }
}
END_TEST

UNIT_SUITE(audit)
{
    tcase_add_test(tests, times_agree_with_the_c_library);
}
