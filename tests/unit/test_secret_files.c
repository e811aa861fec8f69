#include "unit.h"

#include "base/directory.h"
#include "base/file.h"
#include "base/path.h"
#include "git/ignore.h"
#include "paths/stat_cache.h"
#include "paths/tree_cache.h"
#include "secrets/file_names.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define PRIVATE_KEY "-----BEGIN PRIVATE KEY-----\nplaceholder\n-----END PRIVATE KEY-----\n"
#define CERTIFICATE "-----BEGIN CERTIFICATE-----\nplaceholder\n-----END CERTIFICATE-----\n"

static const struct {
    const char *name, *content;
    bool is_secret;
} FILE_CASES[] = {
    {".env", "", true},
    {".ENV.Local", "", true},
    {".env.example", "TOKEN=placeholder\n", false},
    {".environment", "TOKEN=placeholder\n", false},
    {"prod.env", "DB_PASSWORD=placeholder\n", true},
    {"ci.env", "NODE_ENV=test\n", false},
    {".npmrc", "//registry.example.invalid/:_authToken=placeholder\n", true},
    {".npmrc", "\xef\xbb\xbf_auth = \"placeholder\"\r\n", true},
    {".npmrc", "registry=https://user:placeholder@example.invalid/\n", true},
    {".npmrc", "//registry.example.invalid/:_authToken=${NPM_TOKEN}\r\nalways-auth=true\r\n",
     false},
    {".npmrc", "registry=https://example.invalid/\nauth-type=legacy\nsave-exact=true\n", false},
    {".yarnrc.yml", "npmAuthToken: placeholder\n", true},
    {".yarnrc.yml", "npmAuthToken: \"${NPM_TOKEN:-}\"\nnpmAlwaysAuth: true\n", false},
    {".envrc", "export API_KEY=placeholder\n", true},
    {".envrc", "use flake\nexport API_KEY=$(pass show api)\nexport TOKEN_FILE=token\n", false},
    {".envrc", "export GOOGLE_APPLICATION_CREDENTIALS=/home/user/key.json\n", false},
    {"gradle.properties", "signing.password=placeholder\n", true},
    {"gradle.properties", "org.gradle.jvmargs=-Xmx2g\n", false},
    {"settings.xml", "<server><password>placeholder</password></server>", true},
    {"settings.xml", "<server><password>${env.PASSWORD}</password></server>", false},
    {"NuGet.Config", "<add key=\"ClearTextPassword\" value=\"placeholder\" />", true},
    {"prod.tfvars", "db_password = \"placeholder\"\n", true},
    {"prod.tfvars", "region = \"eu-west-1\"\n", false},
    {"secrets.yaml", "secretName: app\npassword: {{ .Values.password }}\n", false},
    {"credentials.json", "{\"password\": \"placeholder\"}", true},
    {"credentials.json", "{\"key\": \"placeholder0123456789\"}", true},
    {"credentials.json", "{\"password\": \"Password\", \"token\": \"Enter your token\"}", false},
    {"credentials.json",
     "{\"password\": \"contrase\xc3\xb1"
     "a\"}",
     false},
    {"my-project-0123456789ab.json", "{\"private_key\": \"" PRIVATE_KEY "\"}", true},
    {"serviceAccountKey.json", "{\"type\": \"service_account\", \"private_key\": \"x\"}", true},
    {"hotkey.json", "{\"key\": \"ctrl+a\"}", false},
    {"package.json", "{\"password\": \"placeholder\"}", false},
    {"server.key", PRIVATE_KEY, true},
    {"server.key", "a placeholder\n", true},
    {"server.key", "", false},
    {"production.key", "0123456789abcdef0123456789abcdef\n", true},
    {"us.key", "keycode 1 = Escape\nkeycode 2 = one exclam\n", false},
    {"slides.key", "PK\3\4\xff", false},
    {"public.key", "-----BEGIN PUBLIC KEY-----\nplaceholder\n", false},
    {"ca.pem", CERTIFICATE, false},
    {"Bundle.PEM", CERTIFICATE PRIVATE_KEY, true},
    {"id_ed25519", "placeholder", true},
    {"id_ed25519.pub", "ssh-ed25519 placeholder", false},
    {"deploy_key", PRIVATE_KEY, true},
    {"terraform.tfstate", "{}", true},
    {"terraform.tfstate.backup", "{}", true},
    {"terraform.tfstate.1700000000.backup", "{}", true},
    {"release.jks", "placeholder", true},
    {"truststore.jks", "placeholder", false},
    {"main.c", PRIVATE_KEY, false},
};

START_TEST(test_name_and_content_decide)
{
    const char *name = FILE_CASES[_i].name, *content = FILE_CASES[_i].content;
    bool is_secret = has_secret_content(classify_file_name(name), content, strlen(content));
    ck_assert_msg(is_secret == FILE_CASES[_i].is_secret, "%s: %s", name, content);
}

static const struct {
    const char *patterns, *path;
    bool is_ignored;
} IGNORE_CASES[] = {
    {"build", "/w/a/build", true},
    {"build/", "/w/a/build", true},
    {"/build", "/w/build", true},
    {"/build", "/w/a/build", false},
    {"a/build", "/w/b/a/build", false},
    {"\xef\xbb\xbf"
     "build  \r\n",
     "/w/build", true},
    {"#build", "/w/#build", false},
    {"\\#build", "/w/#build", true},
    {"*.egg-info", "/w/a.egg-info", true},
    {"[Bb]in", "/w/Bin", true},
    {"*\n!*/", "/w/src", false},
    {"!build\nbuild", "/w/build", true},
    {"**/out", "/w/out", true},
    {"a/**/out", "/w/a/b/c/out", true},
    {"a/**/out", "/w/a/out/b", false},
    {"a/**", "/w/a", false},
    {"a/**", "/w/a/b", true},
    {"a/*", "/w/a/b/c", false},
    {"/\n!\n", "/w/a", false},
};

START_TEST(test_ignore_patterns_match_directories)
{
    const struct ignore_file *file = parse_ignore_file(IGNORE_CASES[_i].patterns, "/w", NULL);
    ck_assert_int_eq(is_ignored_directory(file, IGNORE_CASES[_i].path),
                     IGNORE_CASES[_i].is_ignored);
}

static struct path_policy policy;

static void create_workspace(void)
{
    char template[] = "/tmp/gatedsh-unit-XXXXXX";
    ck_assert_ptr_nonnull(mkdtemp(template));
    const char *home = path_resolve("/", template, PATH_FOLLOW, NULL);
    policy = (struct path_policy){
        .home = home, .workspace = path_join(home, "project"), .state = path_join(home, "state")};
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static void remove_workspace(void)
{
    nftw(policy.home, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

/* Writes in place, so that the change time of an existing file's directory stays the same. */
static void write_file(const char *path, const char *content)
{
    path = path_join(policy.workspace, path);
    ck_assert(file_make_directories(path_parent(path), 0700));
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    fputs(content, file);
    fclose(file);
}

static const char *search_workspace(enum secret_search_scope scope)
{
    struct tree_cache *cache = open_tree_cache(&policy);
    struct secret_files files = find_secret_files(&policy, cache, policy.workspace, scope);
    save_tree_cache(cache);
    ck_assert(files.is_complete);
    LIST_EACH (path, &files.paths)
        *path = path_below(policy.workspace, *path);
    return strings_join(&files.paths, " ");
}

START_TEST(test_scopes_and_packages)
{
    write_file(".gitignore", "build/\n.env\ncerts/\n");
    write_file("apps/web/.env", "A=placeholder\n");
    write_file("build/.env", "A=placeholder\n");
    write_file("certs/server.key", PRIVATE_KEY);
    write_file("node_modules/a/.env", "A=placeholder\n");
    write_file("lib/site-packages/a/server.key", PRIVATE_KEY);
    write_file("vendor/a/server.key", PRIVATE_KEY);
    write_file("apps/vendor/package.json", "{}");
    write_file("apps/vendor/config/.env", "A=placeholder\n");
    ck_assert_str_eq(search_workspace(SEARCH_UNIGNORED_DIRECTORIES),
                     "apps/vendor/config/.env apps/web/.env certs/server.key");
    ck_assert_str_eq(search_workspace(SEARCH_ALL_DIRECTORIES),
                     "apps/vendor/config/.env apps/web/.env build/.env certs/server.key");
    LIST_ADD(&policy.secret, "apps");
    LIST_ADD(&policy.secret, "site-packages/*/*.key");
    ck_assert_str_eq(search_workspace(SEARCH_UNIGNORED_DIRECTORIES),
                     "apps certs/server.key lib/site-packages/a/server.key");
}

/* Returns the cache's file. */
static const char *create_warm_cache(void)
{
    for (int i = 0; i < 30; i++)
        write_file(text_format("d%d/.npmrc", i), "save-exact=true\n");
    write_file("d7/.env", "A=placeholder\n");
    usleep(100 * 1000); /* a change time younger than the clock's tick is not cached */
    ck_assert_str_eq(search_workspace(SEARCH_ALL_DIRECTORIES), "d7/.env");
    const char *directory = path_join(policy.state, "stat-cache-v1");
    struct directory_entries entries = {};
    ck_assert(list_directory(directory, &entries));
    ck_assert_uint_eq(entries.count, 1);
    return path_join(directory, entries.items[0].name);
}

START_TEST(test_warm_cache_sees_changes)
{
    create_warm_cache();
    write_file("d3/new/.env", "A=placeholder\n");
    write_file("d5/.npmrc", "_authToken=abcd\n");
    ck_assert_int_eq(unlink(path_join(policy.workspace, "d7/.env")), 0);
    ck_assert_str_eq(search_workspace(SEARCH_ALL_DIRECTORIES), "d3/new/.env d5/.npmrc");
}

START_TEST(test_damaged_cache_is_a_miss)
{
    const char *file = create_warm_cache();
    struct buffer intact = {};
    ck_assert(file_read(file, 1 << 20, &intact));
    for (size_t offset = 0; offset < intact.length; offset += 7) {
        intact.data[offset] ^= 0x55;
        unlink(file);
        FILE *damaged = fopen(file, "w");
        if (!damaged)
            ck_abort_msg("cannot create %s", file);
        fwrite(intact.data, 1, offset % 5 ? intact.length : offset, damaged);
        fclose(damaged);
        intact.data[offset] ^= 0x55;
        ck_assert_str_eq(search_workspace(SEARCH_ALL_DIRECTORIES), "d7/.env");
    }
}

START_TEST(test_recent_change_time_is_not_saved)
{
    struct stat old, recent;
    ck_assert_int_eq(stat(policy.home, &old), 0);
    old.st_ctim.tv_sec -= 10;
    struct stat_cache *cache = open_stat_cache(policy.state, "identity");
    recent = old;
    clock_gettime(CLOCK_REALTIME, &recent.st_ctim);
    store_value(cache, policy.home, &old, (struct cached_value){"a", 1}, 1000);
    store_value(cache, "/recent", &recent, (struct cached_value){"b", 1}, 1000);
    save_stat_cache(cache);
    cache = open_stat_cache(policy.state, "identity");
    ck_assert_ptr_nonnull(validate_value(cache, policy.home, &old).bytes);
    ck_assert_ptr_null(validate_value(cache, "/recent", &recent).bytes);
}

UNIT_SUITE(secret_file_names)
{
    tcase_add_loop_test(tests, test_name_and_content_decide, 0, COUNT_OF(FILE_CASES));
    tcase_add_loop_test(tests, test_ignore_patterns_match_directories, 0, COUNT_OF(IGNORE_CASES));
}

UNIT_SUITE(secret_search)
{
    tcase_add_checked_fixture(tests, create_workspace, remove_workspace);
    tcase_add_test(tests, test_scopes_and_packages);
    tcase_add_test(tests, test_warm_cache_sees_changes);
    tcase_add_test(tests, test_damaged_cache_is_a_miss);
    tcase_add_test(tests, test_recent_change_time_is_not_saved);
}
