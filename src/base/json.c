#include "base/json.h"

#include "base/saved_text.h"

#include <sys/auxv.h>

static void skip_free(void *)
{
}

/* A constructor, because jansson opens /dev/urandom if any call precedes json_object_seed. */
__attribute__((constructor)) static void configure_jansson(void)
{
    /* glibc uses the first 8 bytes of AT_RANDOM for the stack protector. */
    constexpr size_t SEED_OFFSET = 12;
    uint32_t seed;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    memcpy(&seed, (const char *)getauxval(AT_RANDOM) + SEED_OFFSET, sizeof(seed));
    json_object_seed(seed | 1);
    json_set_alloc_funcs(arena_alloc, skip_free);
}

json_t *parse_json(const char *bytes, size_t length, const char **error_message)
{
    size_t bom_length = saved_text_mark_length(bytes, length);
    json_error_t error;
    /* The sender might use the other of two duplicate keys. */
    json_t *value = json_loadb(length ? bytes + bom_length : "", length - bom_length,
                               JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL | JSON_DECODE_ANY, &error);
    if (!value && error_message)
        *error_message = text_format("line %d: %s", error.line, error.text);
    return value;
}

const char *get_string_value(const json_t *value)
{
    const char *text = json_string_value(value);
    return text && strlen(text) == json_string_length(value) ? text : NULL;
}

const char *get_string_member(const json_t *object, const char *key)
{
    return get_string_value(json_object_get(object, key));
}

struct strings get_strings_member(const json_t *object, const char *key)
{
    struct strings strings = {0};
    const json_t *array = json_object_get(object, key);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = get_string_value(json_array_get(array, i));
        if (text)
            LIST_ADD(&strings, text);
    }
    return strings;
}

int64_t get_integer_member(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

bool is_member_equal(const json_t *object, const char *key, const char *expected)
{
    const char *actual = get_string_member(object, key);
    return actual && text_equal(actual, expected);
}

bool has_member(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return value && !json_is_null(value);
}

json_t *pack_json(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_error_t error;
    json_t *value = json_vpack_ex(&error, 0, format, arguments);
    va_end(arguments);
    if (!value)
        fail("cannot build a JSON value: %s", error.text);
    return value;
}

json_t *create_json_string(const char *text)
{
    return text ? json_string_nocheck(text) : json_null();
}

json_t *create_json_strings(const struct strings *strings)
{
    json_t *array = json_array();
    LIST_EACH (text, strings)
        json_array_append_new(array, create_json_string(*text));
    return array;
}
