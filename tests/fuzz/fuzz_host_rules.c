#include "fuzz.h"

#include "hosts/import/import.h"

void fuzz_one(const char *text, size_t length)
{
    (void)length;
    struct host_rules rules = {0};
    const struct host_adapter *host;
    for (size_t i = 0; (host = get_host_adapter(i)); i++)
        if (host->parse_rules)
            host->parse_rules(&rules, text, "/fuzz");
    GEMINI_ADAPTER.parse_rules(&rules, text, "/settings.json");
    CODEX_ADAPTER.parse_rules(&rules, text, "/config.toml");
    LIST_EACH (rule, &rules)
        rule->file = "fuzz";
    import_settle(&rules);
    struct buffer ini = {0};
    import_write(&ini, &rules, "/home/fuzz");
    fuzz_require(!config_check("fuzz.ini", buffer_text(&ini), ini.length).count,
                 "imported rules are valid INI");
}
