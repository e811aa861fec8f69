#include "network/dns_message.h"

#include "base/text.h"

#include <arpa/nameser.h>

constexpr uint16_t FLAG_RESPONSE = 0x8000;
constexpr uint16_t OPCODE_MASK = 0x7800;
constexpr uint16_t FLAG_TRUNCATED = 0x0200;
constexpr uint16_t FLAG_RECURSION_DESIRED = 0x0100;
constexpr uint16_t FLAG_RECURSION_AVAILABLE = 0x0080;
constexpr uint16_t STATUS_MASK = 0x000f;
constexpr uint16_t POINTER_TO_QUESTION = NS_CMPRSFLGS << 8 | NS_HFIXEDSZ;
constexpr uint16_t ANSWER_TTL_SECONDS = 30;

struct message_reader {
    const struct dns_message *message;
    size_t offset;
    bool has_failed;
};

struct dns_header {
    uint16_t flags, answer_count;
};

/* NULL past the end of the message. */
static const uint8_t *read_bytes(struct message_reader *reader, size_t count)
{
    reader->has_failed |= count > reader->message->length - reader->offset;
    if (reader->has_failed)
        return nullptr;
    reader->offset += count;
    return reader->message->bytes + reader->offset - count;
}

static uint8_t read_uint8(struct message_reader *reader)
{
    const uint8_t *byte = read_bytes(reader, 1);
    return byte ? *byte : 0;
}

static uint16_t read_uint16(struct message_reader *reader)
{
    uint8_t high = read_uint8(reader);
    return (uint16_t)(high << 8 | read_uint8(reader));
}

/* A dot or a NUL inside a label would make the text another name than the one on the wire. */
static void read_question_name(struct message_reader *reader, char name[HOST_NAME_SIZE])
{
    char text[NS_MAXCDNAME];
    size_t length = 0;
    bool is_plain = true;
    for (size_t size; (size = read_uint8(reader)); length += size + 1) {
        const uint8_t *label = read_bytes(reader, size);
        reader->has_failed |= size > NS_MAXLABEL || length + size + 1 >= sizeof(text);
        if (reader->has_failed)
            return;
        is_plain &= !memchr(label, '.', size) && !memchr(label, '\0', size);
        memcpy(text + length, label, size);
        text[length + size] = '.';
    }
    text[length] = '\0';
    if (!is_plain || !normalize_host_name(text, name))
        *name = '\0';
}

static void skip_name(struct message_reader *reader)
{
    for (size_t size; (size = read_uint8(reader));) {
        bool is_pointer = (size & NS_CMPRSFLGS) == NS_CMPRSFLGS;
        if (!read_bytes(reader, is_pointer ? 1 : size) || is_pointer)
            return;
    }
}

static struct dns_header read_question(struct message_reader *reader, struct dns_question *question)
{
    *question = (struct dns_question){.id = read_uint16(reader)};
    struct dns_header header = {.flags = read_uint16(reader)};
    uint16_t question_count = read_uint16(reader);
    header.answer_count = read_uint16(reader);
    read_bytes(reader, 2 * sizeof(uint16_t));
    read_question_name(reader, question->name);
    question->type = read_uint16(reader);
    uint16_t class = read_uint16(reader);
    question->end_offset = reader->offset;
    reader->has_failed |= question_count != 1 || class != ns_c_in || (header.flags & OPCODE_MASK);
    return header;
}

bool parse_dns_query(const struct dns_message *query, struct dns_question *question)
{
    struct message_reader reader = {.message = query};
    return !(read_question(&reader, question).flags & FLAG_RESPONSE) && !reader.has_failed;
}

static void read_record(struct message_reader *reader, enum dns_type expected_type,
                        struct dns_answer *answer)
{
    skip_name(reader);
    uint16_t type = read_uint16(reader);
    uint16_t class = read_uint16(reader);
    read_bytes(reader, NS_INT32SZ);
    size_t size = read_uint16(reader);
    const uint8_t *data = read_bytes(reader, size);
    if (!data || type != expected_type || class != ns_c_in ||
        size != (type == DNS_TYPE_A ? NS_INADDRSZ : NS_IN6ADDRSZ) ||
        answer->address_count == DNS_ADDRESSES_MAX)
        return;
    struct in6_addr *address = &answer->addresses[answer->address_count++];
    *address = map_ipv4_address(0);
    memcpy(address->s6_addr + sizeof(*address) - size, data, size);
}

bool parse_dns_response(const struct dns_message *response, const struct dns_question *question,
                        struct dns_answer *answer)
{
    struct message_reader reader = {.message = response};
    struct dns_question echoed;
    struct dns_header header = read_question(&reader, &echoed);
    if (reader.has_failed || !(header.flags & FLAG_RESPONSE) || echoed.id != question->id ||
        echoed.type != question->type || !text_equal(echoed.name, question->name))
        return false;
    uint8_t status = header.flags & STATUS_MASK;
    *answer = (struct dns_answer){
        .status = status == DNS_SUCCESS || status == DNS_NAME_ERROR ? status : DNS_SERVER_FAILURE,
        .is_truncated = header.flags & FLAG_TRUNCATED};
    for (size_t i = 0; !status && i < header.answer_count && !reader.has_failed; i++)
        read_record(&reader, question->type, answer);
    return !reader.has_failed || answer->is_truncated;
}

static void write_bytes(struct dns_message *message, const void *bytes, size_t count)
{
    memcpy(message->bytes + message->length, bytes, count);
    message->length += count;
}

#define WRITE_FIELDS(message, ...) \
    write_fields(message, (uint16_t[]){__VA_ARGS__}, COUNT_OF(((uint16_t[]){__VA_ARGS__})))

static void write_fields(struct dns_message *message, const uint16_t *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        write_bytes(message, &(uint16_t){htons(fields[i])}, sizeof(uint16_t));
}

void build_dns_query(const struct dns_question *question, struct dns_message *query)
{
    query->length = 0;
    WRITE_FIELDS(query, question->id, FLAG_RECURSION_DESIRED, 1, 0, 0, 0);
    struct strings labels = text_split(question->name, ".");
    LIST_EACH (label, &labels) {
        query->bytes[query->length++] = (uint8_t)strlen(*label);
        write_bytes(query, *label, strlen(*label));
    }
    query->bytes[query->length++] = 0;
    WRITE_FIELDS(query, question->type, ns_c_in);
}

void build_dns_response(const struct dns_question *question, const struct dns_answer *answer,
                        struct dns_message *message)
{
    message->length = 0;
    WRITE_FIELDS(message, question->id,
                 FLAG_RESPONSE | FLAG_RECURSION_DESIRED | FLAG_RECURSION_AVAILABLE | answer->status,
                 1, (uint16_t)answer->address_count, 0, 0);
    /* The question stays as it was sent, since some clients check its letter case. */
    message->length = question->end_offset;
    uint16_t size = question->type == DNS_TYPE_A ? NS_INADDRSZ : NS_IN6ADDRSZ;
    for (size_t i = 0; i < answer->address_count; i++) {
        WRITE_FIELDS(message, POINTER_TO_QUESTION, question->type, ns_c_in, 0, ANSWER_TTL_SECONDS,
                     size);
        write_bytes(message, answer->addresses[i].s6_addr + NS_IN6ADDRSZ - size, size);
    }
}
