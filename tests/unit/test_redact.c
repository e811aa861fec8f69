#include "unit.h"

#include "base/buffer.h"
#include "secrets/redact.h"

/* `#` stands for REDACTED. */
static const struct {
    const char *text, *expected;
} SECRETS[] = {
    {"X_TOKEN=s3cr3t make", "X_TOKEN=# make"},
    {"export db_password='two words'; ls", "export db_password='#'; ls"},
    {"PASSWORD=\"a \\\" b\" x", "PASSWORD=\"#\" x"},
    {"PASSWORD='it'\\''s' x", "PASSWORD='#'#'#' x"},
    {"PASSWORD=' lead' x", "PASSWORD='#' x"},
    {"PASSWORD==abc x", "PASSWORD=# x"},
    {"PASSWORD=a\\ b x", "PASSWORD=# x"},
    {"PASSWORD=$'a\\tb' x", "PASSWORD=$'#' x"},
    {"PASSWORD='$ecret' x", "PASSWORD='#' x"},
    {"PASSWORD='one\ntwo' x", "PASSWORD='#' x"},
    {"STRIPE_KEY+=abc MYSQL_PWD=def AUTH=ghi", "STRIPE_KEY+=# MYSQL_PWD=# AUTH=#"},
    {"NPM_AUTHTOKEN=abc OAUTH2=def", "NPM_AUTHTOKEN=# OAUTH2=#"},
    {"echo ${API_TOKEN:-fallback}", "echo ${API_TOKEN:#"},
    {"sh -c \"X_TOKEN='abc' make\" x", "sh -c \"X_TOKEN='#' make\" x"},
    {"env 'X_TOKEN=a b c' make", "env 'X_TOKEN=#' make"},
    {"curl -H 'Authorization: Bearer abc.def' u", "curl -H 'Authorization: Bearer #' u"},
    {"curl -H \"authorization:Basic YTpi\" u", "curl -H \"authorization:Basic #\" u"},
    {"curl -H Authorization:\\ Bearer\\ abc u", "curl -H Authorization:# u"},
    {"curl -H 'Authorization: AWS4 a, b=c' u", "curl -H 'Authorization: #' u"},
    {"curl -H Authorization: SSWS abc u", "curl -H Authorization: # # u"},
    {"curl -H 'Cookie: a=1; b=2' u", "curl -H 'Cookie: #' u"},
    {"curl -H 'X-Api-Key: abc' -H 'PRIVATE-TOKEN: d'",
     "curl -H 'X-Api-Key: #' -H 'PRIVATE-TOKEN: #'"},
    {"curl -d '{\"password\": \"a b\",\"n\":1}'", "curl -d '{\"password\": \"#\",\"n\":1}'"},
    {"curl -d \"{\\\"token\\\":\\\"abc\\\"}\" u", "curl -d \"{\\\"token\\\":\\\"#\\\"}\" u"},
    {"curl 'https://h/x?access_token=abc&n=1'", "curl 'https://h/x?access_token=#&n=1'"},
    {"curl 'https://h/x?n=1&key=abc' -o f", "curl 'https://h/x?n=1&key=#' -o f"},
    {"curl -su me:abc u", "curl -su me:# u"},
    {"curl --user 'me:a b' u", "curl --user '#' u"},
    {"curl -u abcdef: u", "curl -u # u"},
    {"git clone https://me:p@ss@host/r", "git clone https://me:#@host/r"},
    {"git clone https://me:a/b+c@host/r", "git clone https://me:#@host/r"},
    {"git clone https://0123456789abcdef0123456789@host/r", "git clone https://#@host/r"},
    {"psql 'postgres://me:a&b;c@db/x'", "psql 'postgres://me:#@db/x'"},
    {"redis-cli -u redis://:abc@db", "redis-cli -u redis://:#@db"},
    {"mysql -u me -pabc db", "mysql -u me -p# db"},
    {"docker login -u me \\\n -p abc host", "docker login -u me \\\n -p # host"},
    {"tool --password abc --api-key=def", "tool --password # --api-key=#"},
    {"'tool' '--token' 'abc' x", "'tool' '--token' '#' x"},
    {"aws configure set aws_secret_access_key abc", "aws configure set aws_secret_access_key #"},
    {"npm config set //h/:_authToken abc", "npm config set //h/:_authToken #"},
    {"cat <<E\ndon't\npassword = abc\nsecret: 'd e'\nE",
     "cat <<E\ndon't\npassword = #\nsecret: '#'\nE"},
    {"echo ghp_"
     "placeholderplaceholder x",
     "echo # x"},
    {"echo eyJhbGciOiJub25lIn0.e30.c2ln x", "echo # x"},
    {"echo '-----BEGIN RSA PRIVATE "
     "KEY-----\nab+/\ncd==\n-----END'",
     "echo '-----BEGIN RSA PRIVATE "
     "KEY-----#-----END'"},
    /* A redaction hides no command. */
    {"X_TOKEN=abc;touch x", "X_TOKEN=#;touch x"},
    {"X_TOKEN=\"abc$(touch x)\"", "X_TOKEN=\"#$(touch x)\""},
    {"X_TOKEN=\"abc`touch x`\"", "X_TOKEN=\"#`touch x`\""},
    {"X_TOKEN='touch x'; touch x", "X_TOKEN='#'; touch x"},
};

static const char *const HARMLESS[] = {
    "git commit --author=me -m 'auth: fix the session'",
    "GIT_AUTHOR_NAME=me git commit",
    "grep -rn \"token=\" src; touch x; echo \"a\"",
    "echo 'password: '; touch x; echo 'a'",
    "echo http://a:b;touch x;echo @",
    "X_TOKEN=$(cat f) Y_TOKEN=\"$OTHER\" Z_TOKEN=${A} make",
    "curl -H \"Authorization: Bearer $GH_TOKEN\" https://host:8080/@scope/a",
    "git clone ssh://git@host/r",
    "mkdir -p a; mysql -p db; sort -u f",
    "docker login --password-stdin host",
    "pytest tests/test_token.py::test_secret -k token",
    "python3 -c 'print(token == 1)'",
    "sort --key=2 f",
    "python3 -c 'sorted(a, key=len); Field(primary_key=True)'",
    "npm run auth:test",
    "",
};

static const char *redacted(const char *text)
{
    return redact_source(&(struct redactor){0}, text, strlen(text));
}

START_TEST(credentials_are_taken_out)
{
    struct buffer expected = {0};
    for (const char *c = SECRETS[_i].expected; *c; c++)
        buffer_add(&expected, *c == '#' ? REDACTED : text_copy(c, 1));
    ck_assert_str_eq(redacted(SECRETS[_i].text), expected.data);
}
END_TEST

START_TEST(other_text_is_kept)
{
    ck_assert_str_eq(redacted(HARMLESS[_i]), HARMLESS[_i]);
}
END_TEST

START_TEST(derived_text_loses_what_the_source_lost)
{
    struct redactor redactor = {0};
    static const char command[] = "X_TOKEN=s3cr3t; cat /etc/$X_TOKEN";
    redact_source(&redactor, command, strlen(command));
    ck_assert_str_eq(redact_derived(&redactor, "reads /etc/s3cr3t"), "reads /etc/" REDACTED);
    for (int i = 0; i < 100; i++) {
        const char *more = text_format("A_TOKEN=value%d", i);
        redact_source(&redactor, more, strlen(more));
    }
    ck_assert_str_eq(redact_derived(&redactor, "reads value99"), REDACTED);
}
END_TEST

START_TEST(values_of_secret_variables_are_taken_out)
{
    struct environment environment = {0};
    LIST_ADD(&environment.secret, "A_KEY=dropped-value-1");
    LIST_ADD(&environment.secret, "XDG_SESSION_TYPE=tty");
    LIST_ADD(&environment.kept, "NPM_TOKEN=kept-secret-value");
    LIST_ADD(&environment.kept, "EDITOR=an-ordinary-value");
    struct redactor redactor = redactor_for(&environment, "echo $NPM_TOKEN");
    ck_assert_str_eq(
        redact_derived(&redactor, "dropped-value-1 tty kept-secret-value an-ordinary-value"),
        REDACTED " tty " REDACTED " an-ordinary-value");
}
END_TEST

START_TEST(text_after_a_nul_is_kept_and_redacted)
{
    static const char text[] = "a\0 X_TOKEN=abc";
    ck_assert_str_eq(redact_source(&(struct redactor){0}, text, sizeof(text) - 1),
                     "a\\x00 X_TOKEN=" REDACTED);
}
END_TEST

/* Under the sanitizers this finds reads past the end and spans out of order. */
START_TEST(any_mixture_of_pieces_ends_with_its_last_line)
{
    static const char *const pieces[] = {
        "token",
        "=",
        ":",
        " ",
        "'",
        "\"",
        "\\",
        "$",
        "(",
        "`",
        "\n",
        "a://",
        "@",
        "curl ",
        "-u",
        "-p",
        "mysql ",
        "Bearer ",
        "Authorization: ",
        "set ",
        "--",
        "x",
        "{",
        "}",
        "PRIVATE KEY-----",
        "-----END",
        "/",
    };
    uint32_t state = 1;
    for (int round = 0; round < 100000; round++) {
        struct arena_mark mark = arena_mark();
        struct buffer text = {0};
        for (int i = 0; i < round % 12; i++) {
            state = state * 1664525 + 1013904223;
            buffer_add(&text, pieces[(state >> 16) % COUNT_OF(pieces)]);
        }
        redacted(buffer_text(&text));
        buffer_add(&text, "\n\n;ls");
        if (!text_ends(redacted(text.data), ";ls"))
            ck_abort_msg("%s", text.data);
        arena_release(mark);
    }
}
END_TEST

UNIT_SUITE(redact)
{
    tcase_add_loop_test(tests, credentials_are_taken_out, 0, COUNT_OF(SECRETS));
    tcase_add_loop_test(tests, other_text_is_kept, 0, COUNT_OF(HARMLESS));
    tcase_add_test(tests, derived_text_loses_what_the_source_lost);
    tcase_add_test(tests, values_of_secret_variables_are_taken_out);
    tcase_add_test(tests, text_after_a_nul_is_kept_and_redacted);
    tcase_add_test(tests, any_mixture_of_pieces_ends_with_its_last_line);
}
