#include "report/sarif.h"

#include "base/json.h"

enum { RULES_MAX = 128, RULE_ID_SIZE = 48 };

struct sarif {
    struct json_writer writer; /* `output` is set by each call */
    size_t rule_count;
    char rules[RULES_MAX][RULE_ID_SIZE];
};

/* The results come first, because the rules that they use are known only at the end. */
struct sarif *sarif_begin(struct buffer *out)
{
    struct sarif *log = NEW(struct sarif);
    struct json_writer *writer = &log->writer;
    writer->output = out;
    begin_json_object(writer, NULL);
    write_json_string(writer, "$schema", "https://json.schemastore.org/sarif-2.1.0.json");
    write_json_string(writer, "version", "2.1.0");
    begin_json_array(writer, "runs");
    begin_json_object(writer, NULL);
    write_json_string(writer, "columnKind", "unicodeCodePoints");
    begin_json_array(writer, "results");
    return log;
}

static void remember_rule(struct sarif *log, const char *id)
{
    for (size_t i = 0; i < log->rule_count; i++)
        if (text_equal(log->rules[i], id))
            return;
    if (log->rule_count < RULES_MAX && strlen(id) < RULE_ID_SIZE)
        memcpy(log->rules[log->rule_count++], id, strlen(id) + 1);
}

static const char *format_uri(const char *path)
{
    struct buffer uri = {0};
    buffer_add(&uri, path[0] == '/' ? "file://" : "");
    for (; *path; path++) {
        char lower = (char)(*path | ' ');
        if ((lower >= 'a' && lower <= 'z') || char_in(*path, "0123456789/-._~"))
            buffer_add_char(&uri, *path);
        else
            buffer_format(&uri, "%%%02X", (unsigned char)*path);
    }
    return uri.data;
}

/* SARIF reads {0} as a placeholder and [text](target) as a link. */
static void write_message(struct json_writer *writer, const char *key, const char *text)
{
    struct buffer plain = {0};
    for (; *text; text++) {
        if (text[0] == ']' && text[1] == '(')
            buffer_add_char(&plain, '\\');
        else if (*text == '{' || *text == '}')
            buffer_add_char(&plain, *text);
        buffer_add_char(&plain, *text);
    }
    begin_json_object(writer, key);
    write_json_bytes(writer, "text", plain.data, plain.length);
    end_json_object(writer);
}

static void write_location(struct json_writer *writer, const struct annotation *annotation)
{
    begin_json_object(writer, NULL);
    begin_json_object(writer, "physicalLocation");
    begin_json_object(writer, "artifactLocation");
    write_json_string(writer, "uri", format_uri(annotation->in_tree));
    end_json_object(writer);
    begin_json_object(writer, "region");
    write_json_integer(writer, "startLine", (int64_t)annotation->start.line);
    write_json_integer(writer, "startColumn", (int64_t)annotation->start.column);
    write_json_integer(writer, "endLine", (int64_t)annotation->end.line);
    write_json_integer(writer, "endColumn", (int64_t)annotation->end.column);
    end_json_object(writer);
    end_json_object(writer);
    end_json_object(writer);
}

void sarif_add(struct sarif *log, struct buffer *out, const struct annotation *annotation,
               const char *line_fingerprint)
{
    struct json_writer *writer = &log->writer;
    writer->output = out;
    const char *id = annotation_rule_id(annotation->finding);
    remember_rule(log, id);
    begin_json_object(writer, NULL);
    write_json_string(writer, "ruleId", id);
    write_json_string(writer, "level", annotation_level(annotation->finding));
    write_message(writer, "message", annotation_message(annotation));
    if (line_fingerprint) {
        begin_json_object(writer, "partialFingerprints");
        write_json_string(writer, "primaryLocationLineHash", line_fingerprint);
        end_json_object(writer);
    }
    begin_json_array(writer, "locations");
    write_location(writer, annotation);
    end_json_array(writer);
    end_json_object(writer);
    buffer_add_char(out, '\n');
}

static const char *summary_of(const char *id)
{
    if (text_among(id, "deny-rule ask-rule"))
        return "A rule in the gatedsh configuration matches the command.";
    const char *summary = find_rule_summary(id);
    return summary ? summary : "gatedsh would not run the command unasked.";
}

static void write_rule(struct json_writer *writer, const char *id)
{
    begin_json_object(writer, NULL);
    write_json_string(writer, "id", id);
    write_message(writer, "shortDescription", summary_of(id));
    write_message(writer, "fullDescription", summary_of(id));
    write_message(writer, "help",
                  text_format("`gatedsh check` explains the verdict. If the command is meant, "
                              "put the comment `# gatedsh: ignore=%s` above it.",
                              id));
    end_json_object(writer);
}

static void write_tool(struct sarif *log)
{
    struct json_writer *writer = &log->writer;
    begin_json_object(writer, "tool");
    begin_json_object(writer, "driver");
    write_json_string(writer, "name", "gatedsh");
    write_json_string(writer, "version", GATEDSH_VERSION);
    begin_json_array(writer, "rules");
    for (size_t i = 0; i < log->rule_count; i++)
        write_rule(writer, log->rules[i]);
    end_json_array(writer);
    end_json_object(writer);
    end_json_object(writer);
}

void sarif_end(struct sarif *log, struct buffer *out, bool complete)
{
    struct json_writer *writer = &log->writer;
    writer->output = out;
    end_json_array(writer); /* results */
    write_json_value(writer, "invocations", pack_json("[{sb}]", "executionSuccessful", complete));
    write_tool(log);
    end_json_object(writer);
    end_json_array(writer); /* runs */
    end_json_object(writer);
    end_json_line(writer);
}
