/* Effects on this machine's processes and loopback servers, which the workspace sandbox contains.
 */

#include "effects/commands/call.h"
#include "effects/model/notes.h"

#include <stdlib.h>
#include <strings.h>

/* An endpoint as a client's words spell it. */
struct loopback_endpoint {
    bool is_loopback;
    uint16_t port; /* 0 if it is not given, or not known */
};

static uint16_t parse_port(const char *text)
{
    unsigned long port = strtoul(text, nullptr, 10);
    return port <= UINT16_MAX ? (uint16_t)port : 0;
}

/* [SCHEME://][USER@]HOST[:PORT][/PATH]. Only the start of `word` need be known. */
static struct loopback_endpoint parse_url(const struct value *word)
{
    const char *text = value_has_shape(word) ? value_fill(word, "") : value_start(word);
    const char *host = text + strspn(text, "abcdefghijklmnopqrstuvwxyz+");
    host = text_starts(host, "://") ? host + strlen("://") : text;
    const char *user_end = memrchr(host, '@', strcspn(host, "/?#"));
    host = user_end ? user_end + 1 : host;
    size_t length = *host == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":/?#");
    const char *name = text_lower(text_copy(host, strnlen(host, length)));
    const char *rest = host + strlen(name);
    bool is_address = text_starts(name, "127.") && !name[strspn(name, "0123456789.")];
    if (word->foreign || (!*rest && !value_is_known(word)))
        return (struct loopback_endpoint){};
    return (struct loopback_endpoint){is_address ||
                                          text_among(name, "localhost *.localhost 0.0.0.0 [::1]") ||
                                          text_equal(text, "::1"),
                                      *rest == ':' ? parse_port(rest + 1) : 0};
}

/* A number is a port, as for nc, or the value of an option that the record does not list. */
static bool has_only_loopback_urls(const struct call *call)
{
    size_t url_count = 0;
    LIST_EACH (given, &call->scan.options)
        if (given->value_count && option_has_mark(given, "url")) {
            if (!parse_url(&given->values[0]).is_loopback)
                return false;
            url_count++;
        }
    LIST_EACH (operand, &call->scan.operands) {
        if (parse_url(operand).is_loopback)
            url_count++;
        else if (!value_is_known(operand) || !text_is_digits(operand->text))
            return false;
    }
    return url_count;
}

/* A URL, or libpq's `host=HOST port=PORT`. Any other word leaves `endpoint` as it is. */
static void apply_connection_string(struct loopback_endpoint *endpoint, const struct value *word)
{
    if (!value_is_known(word) || strstr(word->text, "://")) {
        struct loopback_endpoint parsed = parse_url(word);
        *endpoint = (struct loopback_endpoint){parsed.is_loopback, parsed.port ?: endpoint->port};
        return;
    }
    struct strings settings = text_split(word->text, " ");
    LIST_EACH (setting, &settings) {
        struct value value = value_known(strchrnul(*setting, '='));
        if (text_among(*setting, "host=* hostaddr=*")) {
            value.text++;
            endpoint->is_loopback = parse_url(&value).is_loopback;
        } else if (text_starts(*setting, "port=")) {
            endpoint->port = parse_port(value.text + 1);
        }
    }
}

static struct loopback_endpoint find_service_endpoint(const struct call *call)
{
    const struct given_option *host = scan_find(&call->scan, "host");
    const struct given_option *port = scan_find(&call->scan, "port");
    const struct given_option *url = scan_find(&call->scan, "url");
    struct loopback_endpoint endpoint = {.is_loopback = call_does(call, ACTION_LOOPBACK_DEFAULT)};
    if (host && host->value_count)
        endpoint = parse_url(&host->values[0]);
    if (port && port->value_count)
        endpoint.port = parse_port(value_start(&port->values[0]));
    if (url && url->value_count)
        apply_connection_string(&endpoint, &url->values[0]);
    else if (call->scan.operands.count && !call_does(call, ACTION_LOOPBACK_DEFAULT))
        apply_connection_string(&endpoint, &call->scan.operands.items[0]);
    return endpoint;
}

bool record_loopback_connection(const struct call *call)
{
    struct effect effect = {.kind = EFFECT_NETWORK, .detail = "connects to a loopback server"};
    if (scan_find(&call->scan, "reroutes"))
        return false;
    if (call_does(call, ACTION_URL_CLIENT) && has_only_loopback_urls(call)) {
        effect.containment = CONTAINED_CONNECTION;
    } else if (call_does(call, ACTION_SERVICE_CLIENT)) {
        struct loopback_endpoint endpoint = find_service_endpoint(call);
        effect.containment = endpoint.is_loopback ? CONTAINED_SERVICE : NOT_CONTAINED;
        effect.port = endpoint.port;
    }
    if (effect.containment)
        note_effect(&call->context, effect);
    return effect.containment;
}

void record_signal(const struct context *context, const struct values *operands)
{
    struct effect effect = {EFFECT_SYSTEM, .detail = "sends a signal to a process",
                            .containment = CONTAINED_SIGNAL};
    /* init is no job, and -1 means every process. As the first word, -1 is SIGHUP. */
    for (size_t i = 0; i < operands->count; i++) {
        const struct value *word = &operands->items[i];
        bool is_signal = i && value_is_known(word - 1) && text_among(word[-1].text, "-s -n");
        if (!is_signal && (value_is(word, "1") || (i && value_is(word, "-1"))))
            effect.containment = NOT_CONTAINED;
    }
    context->walk->effects->sends_signal = true;
    note_effect(context, effect);
}

void record_local_effects(const struct call *call)
{
    const struct context *context = &call->context;
    struct effects *effects = context->walk->effects;
    if (call_does(call, ACTION_SERVE))
        note_effect(context, (struct effect){EFFECT_SERVE, .containment = CONTAINED_SERVER});
    if (call_does(call, ACTION_SIGNAL))
        record_signal(context, &call->scan.operands);
    if (call_does(call, ACTION_OPEN_FILES)) {
        effects->inspects_open_files = true;
        note_effect(context, (struct effect){EFFECT_INSPECT, .containment = CONTAINED_INSPECTION});
    }
    if (call_does(call, ACTION_DETACH))
        effects->starts_job = effects->leaves_job = true;
}
