#include "lint/extractors/yaml_formats.h"

#include "lint/extractors/formats.h"

typedef void document_extractor(struct extraction *extraction, struct yaml_entry document);

static void extract_documents(struct extraction *extraction, document_extractor *extract)
{
    const struct yaml_node *documents = parse_yaml(extraction, false);
    for (size_t i = 0; documents && i < documents->count; i++)
        extract(extraction, documents->items[i]);
}

void extract_github_actions(struct extraction *extraction)
{
    extract_documents(extraction, extract_github_document);
}

void extract_gitlab_ci(struct extraction *extraction)
{
    extract_documents(extraction, extract_gitlab_document);
}

void extract_compose(struct extraction *extraction)
{
    extract_documents(extraction, extract_compose_document);
}

static document_extractor *detect_document_format(const struct yaml_node *root)
{
    if (is_github_document(root))
        return extract_github_document;
    if (is_compose_document(root))
        return extract_compose_document;
    return is_gitlab_document(root) ? extract_gitlab_document : NULL;
}

/* Spares a directory walk the parsing of lock files and other data. */
static bool may_contain_commands(const char *text)
{
    return strstr(text, "script") || strstr(text, "runs") || strstr(text, "services");
}

void extract_unknown_yaml(struct extraction *extraction)
{
    bool is_optional = extraction->input->is_discovered, is_detected = false;
    if (is_optional && !may_contain_commands(extraction->text.data))
        return;
    const struct yaml_node *documents = parse_yaml(extraction, is_optional);
    if (!documents)
        return;
    LIST_EACH (document, documents) {
        document_extractor *extract = detect_document_format(document->value);
        if (extract)
            extract(extraction, *document);
        is_detected |= extract != NULL;
    }
    if (!is_detected && !is_optional)
        report_syntax_error(extraction, 0,
                            "this YAML format is not supported; if it is one of the supported "
                            "formats, pass --input github, gitlab or compose");
}
