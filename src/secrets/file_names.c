#include "secrets/file_names.h"

#include <ctype.h>
#include <limits.h>

struct name_row {
    char extension[16]; /* what follows the last dot; "" for a name without one */
    enum secret_file_kind kind;
    char globs[111]; /* on the whole name, in lower case */
};

/* The first row that matches decides. */
static const struct name_row NAME_ROWS[] = {
    {"netrc", SECRET_FILE_ALWAYS, ".netrc"},
    {"pypirc", SECRET_FILE_ALWAYS, ".pypirc"},
    {"git-credentials", SECRET_FILE_ALWAYS, ".git-credentials"},
    {"vars", SECRET_FILE_ALWAYS, ".dev.vars"},
    {"", SECRET_FILE_OPAQUE, "id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk _netrc"},
    {"", SECRET_FILE_PEM, "id_* *_key *-key *_rsa *_ed25519"},
    {"", SECRET_FILE_CREDENTIALS, "credentials kubeconfig"},
    {"tfstate", SECRET_FILE_OPAQUE, "*"},
    {"backup", SECRET_FILE_OPAQUE, "*.tfstate.*"},
    {"bak", SECRET_FILE_OPAQUE, "*.tfstate.*"},
    {"pgpass", SECRET_FILE_OPAQUE, "*"},
    {"htpasswd", SECRET_FILE_OPAQUE, "*"},
    {"vault-token", SECRET_FILE_OPAQUE, "*"},
    {"vault_pass", SECRET_FILE_OPAQUE, "*"},
    {"ppk", SECRET_FILE_OPAQUE, "*"},
    {"p12", SECRET_FILE_OPAQUE, "*"},
    {"pfx", SECRET_FILE_OPAQUE, "*"},
    {"jks", SECRET_FILE_OPAQUE, "*"},
    {"keystore", SECRET_FILE_OPAQUE, "*"},
    {"keytab", SECRET_FILE_OPAQUE, "*"},
    {"key", SECRET_FILE_PRIVATE_KEY,
     "*priv* *secret* *server* *client* tls.* ssl.* ca.* master.* api.* jwt* *signing*"},
    {"key", SECRET_FILE_KEY, "*"},
    {"pem", SECRET_FILE_PRIVATE_KEY, "*priv* *key*"},
    {"pem", SECRET_FILE_PEM, "*"},
    {"p8", SECRET_FILE_PEM, "*"},
    {"asc", SECRET_FILE_PEM, "*priv* *secret* *key*"},
    {"ovpn", SECRET_FILE_PEM, "*"},
    {"json", SECRET_FILE_CREDENTIALS,
     "*credentials.json creds.json client_secret* *service*account* *adminsdk* secrets.json"},
    {"json", SECRET_FILE_SETTINGS,
     "auth.json token.json secrets.*.json *.tfvars.json local.settings.json .mcp.json"},
    {"json", SECRET_FILE_PEM, "*key.json *keyfile* *-key* sa.json *-sa.json gcp* gcloud*"},
    {"csv", SECRET_FILE_CREDENTIALS, "*credentials.csv *accesskeys.csv"},
    {"txt", SECRET_FILE_CREDENTIALS,
     "secret.txt secrets.txt token.txt api*key.txt credentials.txt"},
    {"kubeconfig", SECRET_FILE_CREDENTIALS, "*"},
    {"dockercfg", SECRET_FILE_CREDENTIALS, "*"},
    {"yml", SECRET_FILE_SETTINGS, ".yarnrc.yml credentials.yml *secrets.yml secret.yml"},
    {"yaml", SECRET_FILE_SETTINGS, "credentials.yaml *secrets.yaml secret.yaml"},
    {"toml", SECRET_FILE_SETTINGS, "credentials.toml *secrets.toml *bunfig.toml auth.toml"},
    {"properties", SECRET_FILE_SETTINGS,
     "gradle.* local.* key.* keystore.* signing.* sentry.* secrets.* credentials.*"},
    {"xml", SECRET_FILE_SETTINGS, "settings.xml"},
    {"config", SECRET_FILE_SETTINGS, "nuget.config"},
    {"conf", SECRET_FILE_SETTINGS, "pip.conf"},
    {"cnf", SECRET_FILE_SETTINGS, ".my.cnf"},
    {"env", SECRET_FILE_SETTINGS, "*"},
    {"flaskenv", SECRET_FILE_SETTINGS, "*"},
    {"envrc", SECRET_FILE_SETTINGS, "*"},
    {"npmrc", SECRET_FILE_SETTINGS, "*"},
    {"yarnrc", SECRET_FILE_SETTINGS, "*"},
    {"secrets", SECRET_FILE_SETTINGS, "*"},
    {"tfvars", SECRET_FILE_SETTINGS, "*"},
    {"terraformrc", SECRET_FILE_SETTINGS, "*"},
    {"sentryclirc", SECRET_FILE_SETTINGS, "*"},
    {"s3cfg", SECRET_FILE_SETTINGS, "*"},
    {"boto", SECRET_FILE_SETTINGS, "*"},
};

static const char TEMPLATE_NAMES[] =
    "*example* *sample* *template* *.dist *.defaults *.schema *.d.ts";
/* These hold certificates, or the key that every Android SDK generates with a public password. */
static const char PUBLIC_KEY_STORES[] = "*truststore* cacerts* debug.keystore";

static void copy_in_lower_case(char copy[static NAME_MAX + 1], const char *name)
{
    size_t length = strnlen(name, NAME_MAX);
    for (size_t i = 0; i < length; i++)
        copy[i] = (char)tolower((unsigned char)name[i]);
    copy[length] = '\0';
}

/* Google Cloud names a service account's key PROJECT-0123456789ab.json. */
static bool has_key_id_suffix(const char *name)
{
    const char *dash = strrchr(name, '-');
    return dash && strspn(dash + 1, "0123456789abcdef") == 12 && text_equal(dash + 13, ".json");
}

static enum secret_file_kind classify_dotenv_name(const char *name)
{
    char lower[NAME_MAX + 1];
    copy_in_lower_case(lower, name);
    if (text_among(lower, TEMPLATE_NAMES))
        return SECRET_FILE_NONE;
    return char_in(name[strlen(".env")], "rR") ? SECRET_FILE_SETTINGS : SECRET_FILE_ALWAYS;
}

enum secret_file_kind classify_file_name(const char *name)
{
    if (name[0] == '.' && strncasecmp(name, ".env", 4) == 0 &&
        (!name[4] || char_in(name[4], ".-_~") || strncasecmp(name + 4, "rc", 2) == 0))
        return classify_dotenv_name(name);
    const char *dot = strrchr(name, '.'), *extension = dot ? dot + 1 : "";
    /* Nearly every name is rejected by the first two bytes of its extension. */
    char start[2] = {};
    for (size_t i = 0; i < sizeof(start) && extension[i]; i++)
        start[i] = (char)tolower((unsigned char)extension[i]);
    char lower[NAME_MAX + 1];
    lower[0] = '\0';
    for (const struct name_row *row = NAME_ROWS; row < NAME_ROWS + COUNT_OF(NAME_ROWS); row++) {
        if (memcmp(row->extension, start, sizeof(start)) != 0 ||
            strcasecmp(row->extension, extension) != 0)
            continue;
        if (!lower[0])
            copy_in_lower_case(lower, name);
        if (text_among(lower, row->globs))
            return text_among(lower, PUBLIC_KEY_STORES) ? SECRET_FILE_NONE : row->kind;
    }
    return lower[0] && has_key_id_suffix(lower) ? SECRET_FILE_PEM : SECRET_FILE_NONE;
}
