#pragma once

/* The credentials in git's config: passwords in URLs, http.extraHeader, github.token. */

#include "git/repository.h"
#include "secrets/values.h"

struct git_credential_search {
    struct secret_values *values;           /* receives what is found */
    const struct git_config *loaded_config; /* whose files need not be read again; or NULL */
    struct strings visited; /* config files and directories, so that each is read once */
};

/* Reads one config file and the files that it includes, whatever their conditions. */
void search_git_config(struct git_credential_search *search, const char *path);

/* Reads the configs of the repository and of its submodules. */
void search_repository_configs(struct git_credential_search *search,
                               const struct git_repository *repository);
