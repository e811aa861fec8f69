#include "signing/handler.h"

#include "base/file.h"
#include "base/subprocess.h"
#include "signing/payload.h"

#include <unistd.h>

/* Long enough for the user to type a passphrase or touch a token. */
constexpr long SIGNER_TIMEOUT_MS = 10L * 60 * 1000;
constexpr int STATUS_SIGNER_FAILED = 2;

struct handler {
    const struct message *request;
    struct signer signer;
    const char *file_prefix;
    struct strings created_files;
    struct message reply;
};

static const char *get_field(const struct handler *handler, enum request_field field)
{
    return handler->request->fields[field].data;
}

static void reply_with_error(struct handler *handler, const char *error_message)
{
    buffer_format(&handler->reply.fields[REPLY_STDERR], "gatedsh: %s\n", error_message);
    handler->reply.fields[REPLY_STATUS] = (struct buffer){};
    buffer_add_number(&handler->reply.fields[REPLY_STATUS], STATUS_SIGNER_FAILED);
}

/* If the write fails, the signer reports the missing file. */
static const char *create_file(struct handler *handler, const char *suffix, const char *bytes,
                               size_t length)
{
    const char *path = text_concat(handler->file_prefix, suffix);
    if (file_replace(path, bytes, length, 0600))
        LIST_ADD(&handler->created_files, path);
    return path;
}

/* `argv` ends in NULL. `input` may be NULL. */
static struct subprocess_result run_trusted_program(const struct handler *handler,
                                                    const char *const *argv,
                                                    const struct buffer *input)
{
    struct subprocess_options options = {
        .path = argv[0],
        .environment = handler->signer.environment,
        .cwd = "/",
        .input = input ? input->data : NULL,
        .input_length = input ? input->length : 0,
        .captures_stderr = true,
        .timeout_ms = SIGNER_TIMEOUT_MS,
        .max_output_size = FIELD_SIZE_MAX,
    };
    for (; *argv; argv++)
        LIST_ADD(&options.arguments, *argv);
    return run_subprocess(&options);
}

static void reply_with_result(struct handler *handler, struct subprocess_result result)
{
    handler->reply.fields[REPLY_STDOUT] = result.stdout_data;
    handler->reply.fields[REPLY_STDERR] = result.stderr_data;
    const char *program = handler->signer.program;
    if (result.outcome == SUBPROCESS_EXITED)
        buffer_add_number(&handler->reply.fields[REPLY_STATUS], (uint64_t)result.code);
    else if (result.outcome == SUBPROCESS_SPAWN_FAILED)
        reply_with_error(handler,
                         text_format("cannot start %s: %s", program, strerror(result.code)));
    else
        reply_with_error(handler, text_format("%s timed out or was killed", program));
}

/* git takes the first line of the command's output, if that is a public key. */
static void find_default_key(struct handler *handler)
{
    struct signer *signer = &handler->signer;
    const char *argv[] = {"/bin/sh", "-c", signer->default_key_command, NULL};
    struct subprocess_result result = run_trusted_program(handler, argv, NULL);
    const char *output = buffer_text(&result.stdout_data);
    if (!text_among(output, "key::* ssh-*"))
        return;
    output += text_starts(output, "key::") ? strlen("key::") : 0;
    signer->key = text_copy(output, strcspn(output, "\n"));
    signer->is_literal_key = true;
}

static void reply_with_default_key(struct handler *handler)
{
    if (!handler->signer.is_literal_key) {
        reply_with_error(handler, "gpg.ssh.defaultKeyCommand printed no key, or is not trusted");
        return;
    }
    buffer_format(&handler->reply.fields[REPLY_STDOUT], "key::%s\n", handler->signer.key);
    buffer_add_number(&handler->reply.fields[REPLY_STATUS], 0);
}

static void sign_with_ssh(struct handler *handler, const struct buffer *payload)
{
    const struct signer *signer = &handler->signer;
    const char *key = signer->is_literal_key
                          ? create_file(handler, ".key", signer->key, strlen(signer->key))
                          : signer->key;
    const char *file = create_file(handler, ".payload", payload->data, payload->length);
    const char *argv[] = {signer->program, "-Y", "sign", "-n", "git", "-f", key, file, NULL};
    reply_with_result(handler, run_trusted_program(handler, argv, NULL));
    const char *signature_file = text_concat(file, ".sig");
    if (file_read(signature_file, FIELD_SIZE_MAX, &handler->reply.fields[REPLY_SIGNATURE]))
        LIST_ADD(&handler->created_files, signature_file);
}

static void sign_payload(struct handler *handler, enum signature_format format)
{
    const struct buffer *payload = &handler->request->fields[REQUEST_PAYLOAD];
    const char *argv[] = {handler->signer.program, "--status-fd=2", "-bsau", handler->signer.key,
                          NULL};
    if (!is_signable_payload(payload->data, payload->length))
        reply_with_error(handler, "the sandbox signs only git commits and tags");
    else if (format == FORMAT_SSH)
        sign_with_ssh(handler, payload);
    else
        reply_with_result(handler, run_trusted_program(handler, argv, payload));
}

/* A signature must not make gpg contact a server or change the keyring. */
static void verify_with_gpg(struct handler *handler)
{
    const struct buffer *fields = handler->request->fields, *signature = &fields[REQUEST_SIGNATURE];
    const char *argv[] = {handler->signer.program,
                          "--no-auto-key-retrieve",
                          "--no-auto-key-import",
                          "--keyid-format=long",
                          "--status-fd=1",
                          "--verify",
                          create_file(handler, ".signature", signature->data, signature->length),
                          "-",
                          NULL};
    reply_with_result(handler, run_trusted_program(handler, argv, &fields[REQUEST_PAYLOAD]));
}

/* git trims punctuation from the committer's name, and its releases differ on which. */
static bool is_same_key(const char *trusted, const char *requested)
{
    static const char trimmed[] = " .,:;\"'\\";
    /* git keeps the newline after a default key. */
    requested = text_copy(requested, strcspn(requested, "\n"));
    if (!trusted || !text_ends(trusted, ">"))
        return text_same(trusted, requested);
    struct strings trusted_words = text_split(trusted, trimmed);
    struct strings requested_words = text_split(requested, trimmed);
    return text_equal(strings_join(&trusted_words, " "), strings_join(&requested_words, " "));
}

static void dispatch_request(struct handler *handler, enum signature_format format)
{
    const struct strings *environment = &handler->signer.environment;
    const char *operation = get_field(handler, REQUEST_OPERATION);
    const char *gnupg_home = get_gnupg_home(environment_find(environment, "GNUPGHOME"),
                                            environment_find(environment, "HOME"));
    if (handler->signer.default_key_command && text_among(operation, "sign default-key"))
        find_default_key(handler);
    if (text_equal(operation, "default-key")) {
        reply_with_default_key(handler);
        return;
    }
    /* A test suite's own keys, and ssh-keygen's verification, work inside the sandbox. */
    if (!handler->signer.program ||
        (format != FORMAT_SSH && !text_equal(get_field(handler, REQUEST_GNUPG_HOME), gnupg_home)))
        return;
    if (text_equal(operation, "sign") &&
        is_same_key(handler->signer.key, get_field(handler, REQUEST_KEY)))
        sign_payload(handler, format);
    else if (text_equal(operation, "verify") && format == FORMAT_OPENPGP)
        verify_with_gpg(handler);
}

struct message handle_signing_request(const struct policy *policy, const struct git_config *config,
                                      const char *directory, const struct message *request)
{
    struct handler handler = {request, .file_prefix = text_format("%s/%d", directory, getpid())};
    enum signature_format format = FORMAT_OPENPGP;
    while (format < FORMAT_COUNT &&
           !text_equal(get_field(&handler, REQUEST_FORMAT), get_signature_format_name(format)))
        format++;
    if (format == FORMAT_COUNT) {
        reply_with_error(&handler, "the signature format is not openpgp, x509 or ssh");
        return handler.reply;
    }
    handler.signer = find_signer(policy, config, format);
    buffer_add(&handler.reply.fields[REPLY_PROGRAM], handler.signer.configured_program);
    dispatch_request(&handler, format);
    LIST_EACH (file, &handler.created_files)
        unlink(*file);
    return handler.reply;
}
