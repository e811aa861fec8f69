/* gatedsh-classify: one case on stdin, one model's verdict on stdout. */

#include "base/clock.h"
#include "base/file.h"
#include "classifier/http.h"
#include "classifier/provider.h"
#include "secrets/redact.h"

#include <stdlib.h>
#include <unistd.h>

enum { INPUT_MAX = 16 << 20, TEXT_MAX = 400, TIMEOUT_MS = 20000 };

static const char USAGE[] = "usage: gatedsh-classify < CASE.json\n"
                            "gatedsh starts this program itself; see gatedsh-classify(1).\n";

struct job {
    const struct provider *provider;
    const char *url, *model, *key;
    bool is_makers_server;
};

/* A server may quote the key in its complaint, and gatedsh shows this text to the agent. */
static json_t *safe_text(const struct job *job, const char *text)
{
    struct redactor redactor = {0};
    if (job->key)
        LIST_ADD(&redactor.variables, job->key);
    text = redact_source(&redactor, text, strlen(text));
    return json_stringn_nocheck(text, strnlen(text, TEXT_MAX));
}

static json_t *error(const struct job *job, const char *problem)
{
    return pack_json("{so}", "error", safe_text(job, problem));
}

/* People give the server, the server with /v1, or the whole address, perhaps with a query. */
static const char *endpoint_url(const char *base, const char *endpoint)
{
    size_t length = strlen(base);
    while (length && base[length - 1] == '/')
        length--;
    base = text_copy(base, length);
    if (text_ends(text_copy(base, strcspn(base, "?")), endpoint))
        return base;
    return text_format("%s%s%s", base, text_ends(base, "/v1") ? "" : "/v1", endpoint);
}

/* Returns what is wrong, or NULL. Only key_env can send the maker's key to another server. */
static const char *prepare(struct job *job, const json_t *input)
{
    const struct provider *provider = job->provider =
        provider_find(get_string_member(input, "provider") ?: "");
    if (!provider)
        return "[classifier] provider must be anthropic or openai";
    job->model = get_string_member(input, "model");
    if (!job->model)
        return "[classifier] model is not set";
    job->url =
        endpoint_url(get_string_member(input, "url") ?: provider->base_url, provider->endpoint);
    if (!text_among(job->url, "http://* https://*"))
        return "[classifier] url must start with https:// or http://";
    job->is_makers_server = text_starts(job->url, text_concat(provider->base_url, "/"));
    const char *variable = get_string_member(input, "key_env")
                               ?: job->is_makers_server ? provider->key_variable
                                                        : NULL;
    if (!variable)
        return NULL;
    struct strings words = text_split(getenv(variable) ?: "", " \t\r\n");
    if (words.count != 1)
        return text_format("the variable %s holds no key", variable);
    job->key = words.items[0];
    return NULL;
}

static struct response post_case(const struct job *job, const json_t *input)
{
    struct strings headers = {0};
    LIST_ADD(&headers, "content-type: application/json");
    if (job->provider->version_header)
        LIST_ADD(&headers, job->provider->version_header);
    if (job->key)
        LIST_ADD(&headers, text_concat(job->provider->key_header, job->key));
    json_t *request = job->provider->request(
        job->model, format_json_line(json_object_get(input, "case")), job->is_makers_server);
    long timeout_ms = get_integer_member(input, "timeout_ms");
    int64_t deadline = deadline_after(timeout_ms > 0 ? timeout_ms : TIMEOUT_MS);
    struct response response;
    do
        response = http_post(job->url, &headers, format_json_line(request), deadline);
    while (response.status == 400 && job->provider->adapt_request &&
           job->provider->adapt_request(request, buffer_text(&response.body)));
    return response;
}

static const char *http_problem(const struct job *job, long status, const json_t *reply)
{
    struct buffer problem = {0};
    buffer_format(&problem, "HTTP %ld", status);
    const json_t *details = json_object_get(reply, "error");
    const char *type = get_string_member(details, "type");
    const char *message = json_string_value(details) ?: get_string_member(details, "message");
    if (type)
        buffer_format(&problem, " %s", type);
    if (status == 401 && !job->key)
        buffer_add(&problem, " (no key was sent; set [classifier] key_env)");
    if (message)
        buffer_format(&problem, ": %s", message);
    return problem.data;
}

static json_t *classify(const json_t *input)
{
    struct job job = {0};
    const char *problem = prepare(&job, input);
    if (problem)
        return error(&job, problem);
    struct response response = post_case(&job, input);
    if (response.failure)
        return error(&job, response.failure);
    json_t *reply =
        json_loadb(buffer_text(&response.body), response.body.length, JSON_REJECT_DUPLICATES, NULL);
    if (response.status != 200 || json_is_object(json_object_get(reply, "error")))
        return error(&job, http_problem(&job, response.status, reply));
    if (!reply)
        return error(&job, "the server's reply is not JSON");
    json_t *arguments = job.provider->arguments(reply, &problem);
    if (!arguments)
        return error(&job, problem);
    const char *verdict = get_string_member(arguments, "verdict");
    if (!verdict || !text_among(verdict, "allow ask deny"))
        return error(&job, "the model's verdict is not allow, ask or deny");
    return pack_json("{ss so}", "verdict", verdict, "reason",
                     safe_text(&job, get_string_member(arguments, "reason") ?: "no reason given"));
}

static int print(const char *text)
{
    return file_write_all(STDOUT_FILENO, text, strlen(text)) ? EXIT_SUCCESS : STATUS_OWN_ERROR;
}

int main(int argc, char **argv)
{
    if (argc == 2 && text_equal(argv[1], "--version"))
        return print("gatedsh-classify " GATEDSH_VERSION "\n");
    if (argc == 2 && text_among(argv[1], "-h --help"))
        return print(USAGE);
    if (argc > 1)
        fail("gatedsh-classify takes no arguments; see gatedsh-classify(1)");
    struct buffer text = {0};
    bool has_text = file_read_descriptor(STDIN_FILENO, INPUT_MAX, &text);
    json_t *input = has_text ? json_loadb(text.data, text.length, 0, NULL) : NULL;
    if (get_integer_member(input, "version") != 1 ||
        !json_is_object(json_object_get(input, "case")))
        fail("expected a JSON object with \"version\": 1 and a \"case\"; see gatedsh-classify(1)");
    json_t *output = classify(input);
    return print(format_json_line(output));
}
