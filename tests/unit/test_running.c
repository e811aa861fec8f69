#include "unit.h"

#include "base/file.h"
#include "policy/environment.h"
#include "process/capped_stream.h"

#include <unistd.h>

enum fate { KEPT, SECRET, UNSAFE };

static const struct {
    const char *variable;
    enum fate fate;
} FATES[] = {
    {"HOME=/home/a", KEPT},
    {"LANG=en_US.UTF-8", KEPT},
    {"LANG=zh_TW.UTF-8", KEPT},
    {"KEYBOARD=us", KEPT},
    {"MONKEY=1", KEPT},
    {"GIT_AUTHOR_NAME=A", KEPT},
    {"ENVIRONMENT=test", KEPT},
    {"URL=postgres://app@db:5432/x", KEPT},
    {"URL=https://host:8443/@scope/name", KEPT},
    {"URL=ssh://git@[::1]:22/x", KEPT},
    {"URL=http://[::1]:80/a@b", KEPT},
    {"PWD=/a", KEPT},
    {"OLDPWD=/a", KEPT},
    {"COMPASS_DIR=/a", KEPT},
    {"GIT_ASKPASS=/a", KEPT},
    {"PROXY_BYPASS=a", KEPT},
    {"PASS_THROUGH=1", KEPT},
    {"GOPATH=/a", KEPT},
    {"FILE_PATTERN=a", KEPT},
    {"GIT_CONFIG_KEY_0=user.name", KEPT},
    {"GIT_CONFIG_COUNT=1", KEPT},
    {"DIR=/home/a/ghp_placeholderplaceholder", KEPT},
    {"SETTING=npm_config_registry_of_the_project", KEPT},
    {"BRANCH=sk-learn-experiments-2024", KEPT},
    {"TITLE=Basic arithmetic", KEPT},
    {"URL=ssh://git@host/a", KEPT},
    {"LANG=zh_CN", KEPT},
    {"TOKENIZERS_PARALLELISM=false", KEPT},
    {"A=-Xmx1g -Djavax.net.ssl.trustStorePassword=changeit -Dsecret.enabled=true", KEPT},
    {"A=--password-file=keys/a --max-old-space-size=4096", KEPT},
    {"A=host=db password=placeholder", SECRET},
    {"A=AccountName=a;AccountKey=placeholder", SECRET},
    {"GH_PAT=x", SECRET},
    {"GH_PAT_CI=x", SECRET},
    {"DB_PASS=x", SECRET},
    {"DB_PASS_2=x", SECRET},
    {"DBPASS=x", SECRET},
    {"SSHPASS=x", SECRET},
    {"MYSQL_PWD=x", SECRET},
    {"ADMIN_PW=x", SECRET},
    {"GPG_PASSPHRASE=x", SECRET},
    {"SLACK_WEBHOOK_URL=x", SECRET},
    {"SENTRY_DSN=x", SECRET},
    {"PRIMARY_KEY=x", SECRET},
    {"STORAGE_CONNECTION_STRING=x", SECRET},
    {"A=ghp_"
     "placeholderplaceholder",
     SECRET},
    {"A=--login glpat-"
     "placeholderplaceholder --verbose",
     SECRET},
    {"A=sk-"
     "placeholderplaceholder",
     SECRET},
    {"A=AKIA"
     "PLACEHOLDER00000",
     SECRET},
    {"A=https://0123456789abcdef0123@host/a", SECRET},
    {"A=https://hooks.slack.com/services/a", SECRET},
    {"A=Authorization: Bearer x", SECRET},
    {"A=bearer x", SECRET},
    {"A=Basic dXNlcjpwYXNz", SECRET},
    {"A=PRIVATE-TOKEN: x", SECRET},
    {"A=-----BEGIN EC PRIVATE "
     "KEY-----\nAAAA",
     SECRET},
    {"GH_TOKEN=x", SECRET},
    {"npm_config__authToken=x", SECRET},
    {"Db_Passwd=x", SECRET},
    {"PGPASSWORD=x", SECRET},
    {"stripe_key=x", SECRET},
    {"MYAPIKEY=x", SECRET},
    {"AWS_ACCESS_KEY_ID=x", SECRET},
    {"SSH_AUTH_SOCK=/tmp/x", SECRET},
    {"DBUS_SESSION_BUS_ADDRESS=x", SECRET},
    {"COOKIE_JAR=x", SECRET},
    {"PRIVATE=x", SECRET},
    {"GOOGLE_APPLICATION_CREDENTIALS=x", SECRET},
    {"URL=postgres://app:pw@db/x", SECRET},
    {"URL=redis://:pw@db", SECRET},
    {"URL=amqp://app:12345@db", SECRET},
    {"URL=postgres://app:p/w@db/x", SECRET},
    {"URL=http://a/ https://u:pw@b/", SECRET},
    {"URL=jdbc:mysql://db/x?user=a&Password=b", SECRET},
    {"BASH_ENV=/x", UNSAFE},
    {"ENV=/x", UNSAFE},
    {"BASH_FUNC_ls%%=() { :; }", UNSAFE},
    {"SHELLOPTS=xtrace", UNSAFE},
    {"BASHOPTS=dotglob", UNSAFE},
    {"CDPATH=/", UNSAFE},
    {"GLOBIGNORE=x", UNSAFE},
    {"IFS=x", UNSAFE},
    {"PS4=$(x)", UNSAFE},
    {"POSIXLY_CORRECT=", UNSAFE},
    {"BASH_COMPAT=31", UNSAFE},
    {"EXECIGNORE=/usr/*", UNSAFE},
    {"LD_PRELOAD=/x", UNSAFE},
    {"LD_AUDIT=/x", UNSAFE},
    {"LD_LIBRARY_PATH=/x", UNSAFE},
    {"GCONV_PATH=/x", UNSAFE},
    {"TEXTDOMAINDIR=/x", UNSAFE},
    {"LC_ALL=zh_CN.GBK", UNSAFE},
    {"LANG=ja_JP.SJIS", UNSAFE},
};

static enum fate fate_of(const char *variable, const struct config *config)
{
    struct environment sorted = filter_environment((char *[]){(char *)variable, NULL}, config);
    bool is_kept = strings_have(&sorted.kept, variable);
    ck_assert_uint_eq(is_kept + sorted.secret.count + sorted.unsafe.count, 1);
    return is_kept ? KEPT : sorted.secret.count ? SECRET : UNSAFE;
}

START_TEST(sorts_variables)
{
    ck_assert_msg(fate_of(FATES[_i].variable, &(struct config){0}) == FATES[_i].fate, "%s",
                  FATES[_i].variable);
}
END_TEST

START_TEST(keep_and_drop)
{
    struct config config = {.env = {text_split("NPM_* BASH_ENV LD_* *_API_KEY MODEL_PASS", " "),
                                    text_split("DATABASE_* NPM_OTP", " ")},
                            .classifier = {.provider = "anthropic", .key_variable = "MODEL_PASS"}};
    ck_assert(fate_of("NPM_TOKEN=x", &config) == KEPT);
    ck_assert(fate_of("OPENAI_API_KEY=x", &config) == KEPT);
    ck_assert(fate_of("LD_LIBRARY_PATH=/x", &config) == KEPT);
    ck_assert(fate_of("database_host=x", &config) == SECRET);
    ck_assert(fate_of("NPM_OTP=x", &config) == SECRET);
    ck_assert(fate_of("MODEL_PASS=x", &config) == SECRET);
    ck_assert(fate_of("ANTHROPIC_API_KEY=x", &config) == SECRET);
    ck_assert(fate_of("BASH_ENV=x", &config) == UNSAFE);
    ck_assert(fate_of("LD_PRELOAD=/x", &config) == UNSAFE);
}
END_TEST

START_TEST(dropped_git_config_pairs_are_renumbered)
{
    const char *variables[] = {"PATH=/bin",
                               "GIT_CONFIG_COUNT=3",
                               "GIT_CONFIG_KEY_0=url.https://user:placeholder@host/.insteadOf",
                               "GIT_CONFIG_VALUE_0=https://host/",
                               "GIT_CONFIG_KEY_1=http.extraHeader",
                               "GIT_CONFIG_VALUE_1=Authorization: Bearer placeholder",
                               "GIT_CONFIG_KEY_2=user.name",
                               "GIT_CONFIG_VALUE_2=",
                               NULL};
    struct environment filtered = filter_environment((char **)variables, &(struct config){0});
    ck_assert_str_eq(strings_join(&filtered.kept, " "),
                     "PATH=/bin GIT_CONFIG_KEY_0=user.name GIT_CONFIG_VALUE_0= GIT_CONFIG_COUNT=1");
}
END_TEST

static const char *path_from(const char *first, const char *second)
{
    char *variables[] = {(char *)first, (char *)second, NULL};
    struct environment sorted = filter_environment(variables, &(struct config){0});
    ck_assert_uint_eq(sorted.kept.count, 1);
    return environment_find(&sorted.kept, "PATH");
}

START_TEST(cleans_path)
{
    const char *fallback = path_from(NULL, NULL);
    ck_assert(strstr(fallback, ":/usr/bin:") && !strchr(fallback, '.'));
    ck_assert_str_eq(path_from("PATH=:/a:.:bin:~/b::/c:", NULL), "/a:/c");
    ck_assert_str_eq(path_from("PATH=/a:", NULL), "/a");
    ck_assert_str_eq(path_from("PATH=.", NULL), fallback);
    ck_assert_str_eq(path_from("PATH=", "NO_EQUALS"), fallback);
    ck_assert_str_eq(path_from("PATH=/first", "PATH=/second"), "/first");
}
END_TEST

static const char *capped(const char *text, size_t cap)
{
    int in[2], out[2];
    ck_assert(pipe(in) == 0 && pipe(out) == 0 && file_write_all(in[1], text, strlen(text)));
    struct capped_stream stream = capped_stream_open(in[0], out[1], cap, NULL);
    capped_stream_finish(&stream, false);
    close(out[1]);
    struct buffer result = {0};
    ck_assert(file_read_descriptor(out[0], SIZE_MAX, &result));
    return buffer_text(&result);
}

START_TEST(caps_output)
{
    ck_assert_str_eq(capped("", 4), "");
    ck_assert_str_eq(capped("abcd", 4), "abcd");
    ck_assert_str_eq(capped("abcde", 4), "ab\n[gatedsh: 1 bytes of output left out]\nde");
    ck_assert_str_eq(capped("abc", 1), "a\n[gatedsh: 2 bytes of output left out]\n");
    ck_assert_str_eq(capped("a€b", 5), "a€b");
    ck_assert_str_eq(capped("€€€€€", 8), "€\n[gatedsh: 9 bytes of output left out]\n€");
}
END_TEST

UNIT_SUITE(running)
{
    tcase_add_loop_test(tests, sorts_variables, 0, COUNT_OF(FATES));
    tcase_add_test(tests, keep_and_drop);
    tcase_add_test(tests, dropped_git_config_pairs_are_renumbered);
    tcase_add_test(tests, cleans_path);
    tcase_add_test(tests, caps_output);
}
