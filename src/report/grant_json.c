#include "report/grant_json.h"

void write_json_grants(struct json_writer *writer, const char *key, const struct grants *grants)
{
    begin_json_array(writer, key);
    LIST_EACH (grant, grants) {
        begin_json_object(writer, nullptr);
        write_json_string(writer, "section", grant->section);
        write_json_string(writer, "key", grant->key);
        write_json_string(writer, "value", grant->value);
        end_json_object(writer);
    }
    end_json_array(writer);
}

json_t *create_json_grants(const struct grants *grants)
{
    json_t *array = json_array();
    LIST_EACH (grant, grants)
        json_array_append_new(array, pack_json("{ss ss ss}", "section", grant->section, "key",
                                               grant->key, "value", grant->value));
    return array;
}

struct grants get_grants_member(const json_t *object, const char *key)
{
    struct grants grants = {};
    const json_t *array = json_object_get(object, key);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *item = json_array_get(array, i);
        struct grant grant = {get_string_member(item, "section"), get_string_member(item, "key"),
                              get_string_member(item, "value")};
        if (grant.section && grant.key && grant.value)
            LIST_ADD(&grants, grant);
    }
    return grants;
}
