#pragma once

/* For each YAML format: whether a document looks like it, and the extractor of one document. */

#include "lint/extractors/yaml_tree.h"

bool is_github_document(const struct yaml_node *root);
void extract_github_document(struct extraction *extraction, struct yaml_entry document);
bool is_gitlab_document(const struct yaml_node *root);
void extract_gitlab_document(struct extraction *extraction, struct yaml_entry document);
bool is_compose_document(const struct yaml_node *root);
void extract_compose_document(struct extraction *extraction, struct yaml_entry document);
