#include "plan_generator.h"

constexpr size_t STAGE_COUNT_MAX = 4;

/* A stage that writes to a pipe needs a reader, or timing would decide whether it gets SIGPIPE. */
enum stage_kind : uint8_t {
    STAGE_ANY,    /* may write; does not read its pipe */
    STAGE_COPY,   /* reads its pipe to the end, and writes */
    STAGE_SILENT, /* neither reads nor writes a pipe */
    STAGE_FLOOD,  /* always gets SIGPIPE */
};

struct generator {
    struct generated_plan plan;
    uint64_t state;
    struct buffer heredoc_bodies; /* due after the next newline */
    size_t stage_index;
    bool is_in_pipeline;
};

/* SplitMix64 */
static size_t draw_below(struct generator *generator, size_t limit)
{
    uint64_t value = generator->state += 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return (value ^ value >> 31) % limit;
}

static bool draw_one_in(struct generator *generator, size_t count)
{
    return !draw_below(generator, count);
}

#define PICK(generator, ...) \
    ((const char *[]){ \
        __VA_ARGS__})[draw_below(generator, COUNT_OF(((const char *[]){__VA_ARGS__})))]
#define ADD_ANY(generator, ...) buffer_add(&(generator)->plan.text, PICK(generator, __VA_ARGS__))

static void add_blank(struct generator *generator)
{
    if (draw_one_in(generator, 12))
        ADD_ANY(generator, "  ", "\t", " \\\n", " \\\n ");
    else
        ADD_ANY(generator, " ");
}

static void add_newline(struct generator *generator)
{
    buffer_add_char(&generator->plan.text, '\n');
    buffer_add(&generator->plan.text, buffer_text(&generator->heredoc_bodies));
    generator->heredoc_bodies.length = 0;
}

static void add_word(struct generator *generator)
{
    do {
        if (draw_one_in(generator, 3))
            ADD_ANY(generator, "''", "\"\"", "'a b'", "\"c  d\"", "\\ ", "\\\\", "'\\n'", "\\$",
                    "\"\\$x\"", "'$x'", "\"a\\b\"", "$'\\t'", "$'a\\'b'", "'*'", "\\?", "\"'\"",
                    "'\"'", "'a\nb'", "\"a\nb\"", "\"a\\\nb\"", "a\\\nb", "é", "'~'", "\\~", "\\#",
                    "\"!\"", "\\;", "'|'", "\"\\`\"", "x$'\\x41'", "\"$\"'x'");
        else
            ADD_ANY(generator, "a", "b", "file", "-n", "-e", "-E", "-ne", "--", "-", "--help",
                    "x=", "=", ":", "~", "~/", "~/d", "x~1", "/", ".", "a#", "!", "{}", "{", "]",
                    "%", "a,b", "1x", "@", "^", "+", "if", "time", "done");
    } while (draw_one_in(generator, 4));
}

static void add_heredoc(struct generator *generator)
{
    bool strips_tabs = draw_one_in(generator, 4), is_quoted = draw_one_in(generator, 2);
    buffer_add(&generator->plan.text, strips_tabs ? "<<-" : "<<");
    buffer_add(&generator->plan.text, is_quoted
                                          ? PICK(generator, "'END'", "\"END\"", "\\END", " 'END'")
                                          : PICK(generator, "END", " END"));
    for (size_t count = draw_below(generator, 4); count; count--)
        buffer_add(&generator->heredoc_bodies,
                   is_quoted && draw_one_in(generator, 2)
                       ? PICK(generator, "$x `y` $(z)\n", "a\\\n", "\\$\n")
                       : PICK(generator, "line\n", "\n", "\ttab\n", "'a' \"b\"\n", "~ * # c\n",
                              " END\n", "END2\n", "a\\b\n"));
    buffer_add(&generator->heredoc_bodies, strips_tabs ? "\tEND\n" : "END\n");
}

static void add_output_redirect(struct generator *generator)
{
    ADD_ANY(generator, ">", ">", "> ", ">>", "2>", "2>>", "1>", ">|", "&>", "&>>", "1<>");
    if (draw_one_in(generator, 3)) {
        ADD_ANY(generator, "/dev/null", "/dev/null", "/dev/null", "/dev/null", "/dev/null",
                "missing/x", ".", "''", "/dev/full");
        return;
    }
    /* Stages of one pipeline do not share a file. */
    buffer_format(&generator->plan.text, "%s%zu", PICK(generator, "o", "o", "'o '", "./o"),
                  generator->stage_index);
    generator->plan.has_output_files = true;
}

static void add_redirect(struct generator *generator, bool may_write)
{
    switch (draw_below(generator, may_write ? 8 : 5)) {
    case 0:
        ADD_ANY(generator, "<input", "< input", "0<input", "</dev/null", "<missing", "<~/input");
        break;
    case 1:
        add_heredoc(generator);
        break;
    case 2:
        ADD_ANY(generator, "<<<", "<<< ");
        add_word(generator);
        break;
    case 3:
    case 4:
        add_output_redirect(generator);
        break;
    default:
        ADD_ANY(generator, "2>&1", "2>&1", ">&2", "1>&2", "2>&2", "2>& 1");
    }
}

static void add_assignments(struct generator *generator)
{
    while (draw_one_in(generator, 7)) {
        ADD_ANY(generator, "A=", "A=", "B=", "KEPT=", "HOME=", "_x1=");
        if (!draw_one_in(generator, 5))
            add_word(generator);
        add_blank(generator);
    }
}

static void add_arguments(struct generator *generator)
{
    for (size_t count = draw_below(generator, 4); count; count--) {
        add_blank(generator);
        add_word(generator);
    }
}

static void add_silent_command(struct generator *generator)
{
    if (draw_one_in(generator, 2)) {
        ADD_ANY(generator, "true", "true", "false", "false", ":", "true --help", "'false' x");
    } else if (draw_one_in(generator, 2)) {
        ADD_ANY(generator, "cd d", "cd d", "cd ..", "cd", "cd ~/d/e", "cd .", "cd link",
                "cd ~/link/..", "cd d/../d/", "cd ./d//e", "cd link/../e", "cd ~");
    } else {
        add_assignments(generator);
        if (draw_one_in(generator, 4))
            ADD_ANY(generator, "raise 1", "raise 2", "raise 3", "raise 9", "raise 11", "raise 13",
                    "raise 15", "raise  '6' \"a\"");
        else
            ADD_ANY(generator, "status 0", "status 0", "status 1", "status 3", "status 127",
                    "status 130", "status 255");
    }
}

static void add_failing_command(struct generator *generator)
{
    if (draw_one_in(generator, 3)) {
        ADD_ANY(generator, "cd missing", "cd input", "cd missing/..", "cd input/..");
        return;
    }
    add_assignments(generator);
    ADD_ANY(generator, "missing", "missing", "./missing", "'a b'", "unexecutable", "~/input", "~/d",
            "no-shebang", "~/bin/no-shebang", "bad-interpreter", "directory", "\"if\"");
    add_arguments(generator);
}

static void add_any_command(struct generator *generator)
{
    size_t choice = draw_below(generator, 40);
    if (choice < 1) {
        add_failing_command(generator);
    } else if (choice < 15) {
        add_silent_command(generator);
    } else if (choice < 17) {
        ADD_ANY(generator, "pwd");
    } else if (choice < 29) {
        ADD_ANY(generator, "echo", "echo", "echo", "\\echo", "e'ch'o");
        add_arguments(generator);
    } else if (choice < 31 && !generator->is_in_pipeline) {
        ADD_ANY(generator, "copy <o0", "copy <input", "copy <o1");
        buffer_add(&generator->plan.text, PICK(generator, "", " 2>/dev/null"));
    } else {
        add_assignments(generator);
        ADD_ANY(generator, "show", "show", "show", "warn", "~/bin/show", "\"show\"",
                "show-shadowed");
        add_arguments(generator);
    }
}

static void add_stage(struct generator *generator, enum stage_kind kind)
{
    if (kind == STAGE_FLOOD) {
        ADD_ANY(generator, "flood");
    } else if (kind == STAGE_COPY) {
        ADD_ANY(generator, "copy", "copy", "copy", "copy 2>&1", "copy >&2", "A=1 copy a");
    } else {
        if (draw_one_in(generator, 30)) {
            add_redirect(generator, kind == STAGE_ANY);
            add_blank(generator);
        }
        size_t start = generator->plan.text.length;
        (kind == STAGE_ANY ? add_any_command : add_silent_command)(generator);
        /* copy must not append to its own input. */
        while (!text_starts(generator->plan.text.data + start, "copy") &&
               draw_one_in(generator, 5)) {
            add_blank(generator);
            add_redirect(generator, kind == STAGE_ANY);
        }
    }
}

static void add_operator(struct generator *generator, const char *symbol)
{
    ADD_ANY(generator, " ", " ", "");
    buffer_add(&generator->plan.text, symbol);
    if (draw_one_in(generator, 10))
        add_newline(generator);
    else
        ADD_ANY(generator, " ", " ", "");
}

static void add_pipeline(struct generator *generator)
{
    size_t count = 1;
    while (count < STAGE_COUNT_MAX && draw_one_in(generator, count == 1 ? 5 : 3))
        count++;
    enum stage_kind kinds[STAGE_COUNT_MAX];
    for (size_t i = count; i-- > 0;) {
        if (i + 1 < count && kinds[i + 1] != STAGE_COPY)
            kinds[i] = draw_one_in(generator, 3) ? STAGE_FLOOD : STAGE_SILENT;
        else
            kinds[i] = i && !draw_one_in(generator, 3) ? STAGE_COPY : STAGE_ANY;
    }
    generator->plan.has_pipeline |= generator->is_in_pipeline = count > 1;
    for (size_t i = 0; i < count; i++) {
        if (i)
            add_operator(generator,
                         kinds[i] == STAGE_COPY && draw_one_in(generator, 8) ? "|&" : "|");
        generator->stage_index = i;
        add_stage(generator, kinds[i]);
    }
}

static void add_line_end(struct generator *generator)
{
    if (draw_one_in(generator, 4))
        ADD_ANY(generator, ";", " ", " # a comment; \\", " ;  #");
    do
        add_newline(generator);
    while (draw_one_in(generator, 6));
    if (draw_one_in(generator, 12))
        ADD_ANY(generator, "# a line\n", "  ");
}

struct generated_plan generate_plan(uint64_t seed)
{
    struct generator generator = {.state = seed};
    if (draw_one_in(&generator, 30))
        ADD_ANY(&generator, "\n", " ", "# first\n");
    add_pipeline(&generator);
    for (size_t count = draw_below(&generator, 4); count; count--) {
        if (draw_one_in(&generator, 5))
            add_line_end(&generator);
        else
            add_operator(&generator, PICK(&generator, "&&", "&&", "||", ";", ";"));
        add_pipeline(&generator);
    }
    if (generator.heredoc_bodies.length || draw_one_in(&generator, 5))
        add_line_end(&generator);
    return generator.plan;
}
