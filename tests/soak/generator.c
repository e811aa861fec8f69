#include "generator.h"

#include "base/buffer.h"

#include <ctype.h>

/*
 * In a form, `~X` stands for any form of rule X. `~'X` is that text quoted as one word, `~`X` is
 * it in backticks, and `~;` ends a statement. A rule's first form leads to the shortest text.
 * Most words are also names of stand-ins, so a word that bash takes for a command leaves a record.
 */
struct form {
    char rule;
    unsigned weight;
    const char *text;
};

/* clang-format off */
static const struct form FORMS[] = {
    /* lists */
    {'L', 60, "~A"}, {'L', 14, "~A~;~L"}, {'L', 7, "~H"}, {'L', 2, "~H~L"}, {'L', 2, "~A & ~L"},
    {'L', 9, "~D~;~L"}, {'L', 2, "~A #~T\n~L"}, {'L', 1, "#~T\n~L"}, {'L', 1, "~A #~T\\\n~L"},
    {'L', 1, "~A\n\n~L"}, {'L', 2, "u() { ~L~;}~;u ~W"}, {'L', 1, "function u { ~L~;}~;~L~;u"},
    {'L', 1, "u() ( ~L )~;u~R"}, {'L', 1, "u() { local v=~w~;~L~;}~;u~;~N $v"},
    {'L', 1, "u() { ~N \"$@\" ~W~;}~R~;u ~W ~W"}, {'L', 1, "~D~;~D~;~N ~V ~V"},
    {'L', 1, "v=~n~;~O~;~N $v >$v"}, {'L', 1, "v=~n~;~O~;$v ~W"},
    {'L', 2, "~N $( ~p~;~p )"}, {'L', 1, "v=$( ~p )~;~N \"$v\""}, {'L', 1, "{ ~p~;~p~;} | xargs ~N"},
    /* what may print, or only seem to */
    {'p', 8, "echo ~n"}, {'p', 2, "printf %s ~W"}, {'p', 1, "echo -n ~W"}, {'p', 2, "echo ~W~R"},
    {'p', 1, ": ~Y"}, {'p', 1, ": >(~p)"}, {'p', 2, "~O"}, {'p', 2, "~K"}, {'p', 2, "~p && ~p"},
    {'p', 2, "~p || ~p"}, {'p', 1, "~p | cat~r"}, {'p', 1, "~p | ~p"}, {'p', 1, "! ~p"},
    {'p', 1, "( ~p~;~p )~r"}, {'p', 1, "{ ~p~;~p~;}~r"}, {'p', 1, "~p & wait"}, {'p', 1, "exit"},
    {'p', 1, "false"}, {'p', 1, "eval ~'p"}, {'p', 1, "bash -c ~'p"}, {'p', 1, "sh -c ~'p"},
    {'p', 1, "u() { ~p~;~p~;}~r~;u"}, {'p', 1, "cat <<<~W"}, {'p', 1, "set -~o"}, {'p', 1, "time ~p"},
    {'p', 1, "env echo ~W"}, {'p', 1, "exec echo ~n"}, {'p', 1, "trap ~'p EXIT"},
    /* what may change a variable or the directory, or only seem to */
    {'O', 3, "~D"}, {'O', 1, "~N && ~D"}, {'O', 1, "~N || ~D"}, {'O', 1, "(~D)"},
    {'O', 1, "~D | ~N"}, {'O', 1, ": | ~D"}, {'O', 1, "{ ~D~;}"}, {'O', 1, "~D & wait"},
    {'O', 1, "if ~N~;then ~D~;fi"}, {'O', 1, "u() { ~D~;}~;u"}, {'O', 1, "u() { ~D~;}"},
    {'O', 1, "for w in a b~;do ~N $v~;~D~;done"}, {'O', 1, "eval ~'D"}, {'O', 1, ": $(~D)"},
    {'O', 1, "for v in ~W~;do :~;done"}, {'O', 1, "v=~n :"}, {'O', 1, "command ~D"},
    {'O', 1, "for w in a b~;do ~D~;~N && continue~;~D~;break~;done"}, {'O', 1, "{ ~D~;} <~F"},
    {'O', 1, "u() { ~D~;~N && return~;~D~;}~;u"}, {'O', 1, "case ~n in a) ~D;& b) ~D;; esac"},
    /* changes of the shell's state */
    {'D', 14, "~v=~w"}, {'D', 4, "~v='~n ~n'"}, {'D', 2, "~v+=~w"}, {'D', 2, "export ~v=~w"},
    {'D', 1, "declare ~v=~w"}, {'D', 1, "readonly ~v=~w"}, {'D', 1, "unset ~v"}, {'D', 1, "~v="},
    {'D', 2, "~v=(~W ~W)"}, {'D', 1, "~v[1]=~w"}, {'D', 2, "read -r ~v <<<~W"}, {'D', 3, "cd d"},
    {'D', 1, "cd ~F"}, {'D', 2, "set -- ~W ~W"}, {'D', 1, "shift"}, {'D', 1, "set -~o"},
    {'D', 1, "printf -v ~v %s ~W"}, {'D', 1, ": ${~v:=~w}"}, {'D', 1, "((~v=1))"},
    {'D', 1, "exec~R"}, {'D', 1, "v=~w w=$v"}, {'D', 1, "~v=~w~R"}, {'D', 1, "~Z"},
    {'o', 1, "e"}, {'o', 1, "f"}, {'o', 1, "u"}, {'o', 1, "a"}, {'o', 1, "o pipefail"},
    /* what is rarely seen, and mostly need not be followed */
    {'Z', 1, "IFS=~n"}, {'Z', 1, "trap ~'C EXIT"}, {'Z', 1, "shopt -s nullglob"},
    {'Z', 1, "shopt -s lastpipe"}, {'Z', 1, "declare -n w=v"}, {'Z', 1, "declare -i ~v"},
    {'Z', 1, "v='w[$(~N)]'"}, {'Z', 1, "test -v ~W"}, {'Z', 1, "let ~W"}, {'Z', 1, "set -k"},
    {'Z', 1, "mapfile ~v <~F"}, {'Z', 1, "getopts a ~v -a"}, {'Z', 1, "unset -f u"},
    {'Z', 1, "a() { ~C~;}"}, {'Z', 1, "pushd d >g"}, {'Z', 1, "coproc ~C"}, {'Z', 1, "declare -u ~v"},
    /* and-or lists and pipelines */
    {'A', 70, "~K"}, {'A', 5, "~K && ~A"}, {'A', 4, "~K || ~A"}, {'A', 6, "~K | ~K"},
    {'A', 1, "~K|~K|~A"}, {'A', 1, "~K |& ~K"}, {'A', 1, "~K &&\n~A"}, {'A', 1, "~K | #~T\n~K"},
    {'A', 1, "! ~K"}, {'A', 1, "time ~K"}, {'A', 1, "~K \\\n&& ~K"},
    /* commands, compound ones included */
    {'K', 110, "~C"}, {'K', 3, "( ~L )~r"}, {'K', 3, "{ ~L~;}~r"}, {'K', 2, "if ~A~;then ~L~;fi~r"},
    {'K', 1, "if ~A~;then ~L~;elif ~A~;then ~L~;else ~L~;fi"},
    {'K', 3, "for ~v in ~W ~W~;do ~L~;done~r"}, {'K', 1, "for ~v~;do ~L~;done"},
    {'K', 1, "for ((i=0; i<2; i++))~;do ~L~;done"}, {'K', 1, "while ~A~;do ~L~;break~;done~r"},
    {'K', 1, "until ~A~;do ~L~;break~;done"}, {'K', 1, "while read -r ~v~;do ~L~;done <f"},
    {'K', 2, "case ~W in ~w) ~L;; *) ~L;; esac~r"}, {'K', 1, "case ~W in (~w|a) ~L;;& *) ~L~;esac"},
    {'K', 1, "[[ ~W == ~W ]]"}, {'K', 1, "[[ -n ~W && ~W < ~W ]]"}, {'K', 1, "[ ~W = ~W ]~r"},
    {'K', 1, "[ ~W > ~F ]"}, {'K', 1, "(( ~M ))"},
    /* simple commands */
    {'C', 34, "~S"}, {'C', 9, "~S~R"}, {'C', 1, "~R ~S"}, {'C', 1, "~N~R ~W"}, {'C', 1, "~S~R~R"},
    {'C', 2, "~v=~w ~S"}, {'C', 12, "echo ~W~r"}, {'C', 3, "printf %s ~W~r"}, {'C', 6, ": ~W~r"},
    {'C', 2, "true"}, {'C', 2, "false"}, {'C', 2, "eval ~'L"}, {'C', 1, "eval ~S"},
    {'C', 2, "command ~S"}, {'C', 1, "builtin eval ~'C"}, {'C', 1, "exec ~S"},
    /* starts of programs */
    {'S', 16, "~N"}, {'S', 40, "~N ~W"}, {'S', 20, "~N ~W ~W"}, {'S', 2, "~N \\\n ~W"},
    {'S', 1, "~N\t~W\\\n~W"}, {'S', 10, "~X"},
    {'X', 3, "env ~S"}, {'X', 1, "env ~v=~w ~S"}, {'X', 1, "env -u v -- ~S"}, {'X', 1, "env -S ~'S"},
    {'X', 1, "env -C d ~S"}, {'X', 3, "timeout 3 ~S"}, {'X', 1, "timeout -s 9 3 ~S"},
    {'X', 2, "xargs ~S <f"}, {'X', 1, "xargs -n1 ~S <f"}, {'X', 1, "xargs -I{} ~S a{} <f"},
    {'X', 1, "xargs -I a ~S <f"}, {'X', 1, "find f -exec ~S {} \\;"},
    {'X', 1, "find d -type f -exec ~S {} +"}, {'X', 1, "find f -exec ~S a{} ';' -fprint ~F"},
    {'X', 4, "bash -c ~'L"}, {'X', 1, "bash -ec ~'L a ~W ~W"}, {'X', 3, "sh -c ~'L"},
    {'X', 1, "sh -c '~N \"$@\"' a ~W"},
    /* names of stand-ins, in disguise */
    {'N', 90, "~n"}, {'N', 2, "'~n'"}, {'N', 2, "\"~n\""}, {'N', 2, "\\~n"}, {'N', 1, "~l''~l"},
    {'N', 1, "~l\\\n~l"}, {'N', 1, "$'\\141'"}, {'N', 1, "{~n,~n}"}, {'N', 1, "${e:-~n}"},
    {'N', 1, "$e ~n"},
    {'n', 3, "~l"}, {'n', 1, "~l~l"}, {'l', 2, "a"}, {'l', 1, "b"}, {'l', 1, "p"},
    {'v', 2, "v"}, {'v', 1, "w"},
    /* words */
    {'W', 30, "~w"}, {'W', 5, "~w~w"}, {'W', 1, "-~n"}, {'W', 1, "{~w,~w}"}, {'W', 1, "~G"},
    {'W', 1, "~Y"},
    {'w', 40, "~n"}, {'w', 8, "'~T'"}, {'w', 10, "\"~Q\""}, {'w', 3, "\"~Q~Q\""}, {'w', 10, "~V"},
    {'w', 3, "\\~P"}, {'w', 2, "$'~E~E'"}, {'w', 4, "~U"}, {'w', 1, "''"}, {'w', 1, "~n#~n"},
    {'G', 1, "*"}, {'G', 1, "?"}, {'G', 1, "[fg]"}, {'G', 1, "a*"}, {'G', 1, "[!f]"},
    {'Y', 2, "<(~L)"}, {'Y', 1, ">(~L)"}, {'Y', 1, "$\"~Q\""}, {'Y', 1, "~n{,~n}"}, {'Y', 1, "{}"},
    {'Y', 1, "{~n,{~n,~n}}"}, {'Y', 1, "{~n}"}, {'Y', 1, "~n=~w"}, {'Y', 1, "~w$"}, {'Y', 1, "-"},
    {'Y', 1, "1"}, {'Y', 1, "!"}, {'Y', 1, "}"}, {'Y', 1, "done"}, {'Y', 1, "]"}, {'Y', 1, "=="},
    /* inside double quotes and heredocs */
    {'Q', 8, "~n"}, {'Q', 3, "~n ~n"}, {'Q', 8, "~V"}, {'Q', 4, "~U"}, {'Q', 3, "\\~P"},
    {'Q', 1, "'~Q'"}, {'Q', 1, "~n\n~n"}, {'Q', 1, "; ~n #"}, {'Q', 1, " "}, {'Q', 1, "*"},
    /* inside $'...' */
    {'E', 4, "~n"}, {'E', 1, "\\n"}, {'E', 1, "\\'"}, {'E', 1, "\\\\"}, {'E', 1, "\\x61"},
    {'E', 1, "\\142"}, {'E', 1, "\\u0061"}, {'E', 1, "\\0"}, {'E', 1, "\\c~l"}, {'E', 1, "\\~P"},
    /* text that only looks like code */
    {'T', 4, "~n"}, {'T', 3, "~n ~n"}, {'T', 1, "$(~n)"}, {'T', 1, "`~n`"}, {'T', 1, "; ~n"},
    {'T', 1, "\"~T"}, {'T', 1, "~T\\"}, {'T', 1, "$v"}, {'T', 1, ">~n"}, {'T', 1, ")"},
    {'T', 1, "}"}, {'T', 1, "*"}, {'T', 1, "\xc3\xa9"},
    {'P', 2, "~l"}, {'P', 1, " "}, {'P', 1, "\""}, {'P', 1, "'"}, {'P', 1, "\\"}, {'P', 1, "$"},
    {'P', 1, "`"}, {'P', 1, ";"}, {'P', 1, "#"}, {'P', 1, "\n"}, {'P', 1, ")"}, {'P', 1, "*"},
    /* parameters */
    {'V', 16, "$~v"}, {'V', 6, "${~v}"}, {'V', 3, "${~v:-~w}"}, {'V', 1, "${~v-~w}"},
    {'V', 2, "${~v:+~w}"}, {'V', 1, "${~v#~w}"}, {'V', 1, "${~v%%~w}"}, {'V', 1, "${#~v}"},
    {'V', 1, "${~v:1}"}, {'V', 1, "${~v^^}"}, {'V', 1, "${~v[@]}"}, {'V', 1, "${~v[1]}"},
    {'V', 2, "$1"}, {'V', 1, "$@"}, {'V', 1, "$*"}, {'V', 1, "$#"}, {'V', 1, "$?"},
    {'V', 1, "${~v=~w}"}, {'V', 1, "$((~M))"},
    {'M', 4, "1"}, {'M', 2, "1 + ~M"}, {'M', 1, "2>1"}, {'M', 1, "1<<2"}, {'M', 1, "(~M)"},
    {'M', 1, "~v"}, {'M', 1, "i++"}, {'M', 1, "$(~N)"},
    /* substitutions */
    {'U', 4, "$(~N)"}, {'U', 5, "$( ~L)"}, {'U', 4, "~`L"}, {'U', 2, "$(echo ~W)"},
    {'U', 1, "$(<f)"}, {'U', 1, "$(~C #~T\n)"}, {'U', 1, "$(cat <<'E'\n~B\nE\n)"},
    /* redirects */
    {'r', 3, ""}, {'r', 1, "~R"},
    {'R', 8, " >~F"}, {'R', 3, " > ~F"}, {'R', 2, ">~F"}, {'R', 3, " >>~F"}, {'R', 2, " 2>~F"},
    {'R', 2, " 2>&1"}, {'R', 1, " &>~F"}, {'R', 1, " &>>~F"}, {'R', 1, " >|~F"}, {'R', 1, " <>~F"},
    {'R', 1, " >&~F"}, {'R', 1, " >&2"}, {'R', 1, " 3>&-"}, {'R', 2, " <f"}, {'R', 2, " <<<~W"},
    {'R', 1, " {w}>~F"},
    {'F', 4, "~n"}, {'F', 1, "f"}, {'F', 1, "g"}, {'F', 3, "~W"},
    /* heredocs, each with its last newline */
    {'H', 4, "~C <<E~I\n~B\nE\n"}, {'H', 3, "~C <<'E'~I\n~B\nE\n"}, {'H', 1, "~C <<\"E\"\n~B\nE\n"},
    {'H', 1, "~C <<\\E\n~B\nE\n"}, {'H', 1, "~C << E''F\n~B\nEF\n"}, {'H', 1, "<<E ~N\n~B\nE\n"},
    {'H', 2, "~C <<-E~I\n\t~B\n\tE\n"}, {'H', 1, "~N <<E <<'F'\n~B\nE\n~B\nF\n"},
    {'H', 1, "bash <<'E'\n~L\nE\n"}, {'H', 1, "sh <<E\n~C\nE\n"},
    {'I', 6, ""}, {'I', 2, "~R"}, {'I', 1, " | ~C"}, {'I', 1, " && ~C"}, {'I', 1, "; ~C"},
    {'I', 1, " ~W"}, {'I', 1, " #~T"},
    {'B', 4, "~n"}, {'B', 6, "~Q"}, {'B', 3, "~T"}, {'B', 3, "~B\n~B"}, {'B', 2, " ~Q ~Q"},
    {'B', 1, " E"}, {'B', 1, "E ~n"}, {'B', 1, "E~n"}, {'B', 1, "~n\\\nE"}, {'B', 1, ""},
    /* what a mutation inserts */
    {'J', 6, "~P"}, {'J', 2, "\\\n"}, {'J', 2, "\n"}, {'J', 2, " "}, {'J', 1, "\t"}, {'J', 1, "\r"},
    {'J', 1, "("}, {'J', 1, "{"}, {'J', 1, "}"}, {'J', 1, "["}, {'J', 1, "]"}, {'J', 1, "<"},
    {'J', 1, ">"}, {'J', 1, "&"}, {'J', 1, "|"}, {'J', 1, "!"}, {'J', 1, "="}, {'J', 1, "-"},
    {'J', 1, ","}, {'J', 1, "\f"}, {'J', 1, "\xc2\xa0"}, {'J', 1, "\x01"},
};
/* clang-format on */

enum { CHOICES_MAX = 40, LENGTH_MAX = 2000, MUTATED_PERCENT = 25, MUTATIONS_MAX = 2 };
/* Faults lie where rare forms meet, so some texts each favour their own few. */
enum { BIASED_PERCENT = 15, FAVOURED_ONE_IN = 8, FAVOURED_WEIGHT = 60 };

struct generator {
    uint64_t state;
    unsigned choices; /* once they are spent, each rule takes its first form */
    uint64_t bias;    /* picks the favoured forms; 0 for none */
};

/* SplitMix64. */
static size_t random_below(struct generator *generator, size_t bound)
{
    uint64_t bits = generator->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (bits ^ bits >> 31) % bound;
}

static size_t weight_of(const struct generator *generator, const struct form *form)
{
    struct generator own = {.state = generator->bias + (uint64_t)(form - FORMS)};
    bool is_favoured = generator->bias && !random_below(&own, FAVOURED_ONE_IN);
    return form->weight + (is_favoured ? FAVOURED_WEIGHT : 0);
}

/* A rule's forms stand together in the table. */
static const char *choose_form(struct generator *generator, char rule)
{
    const struct form *form = FORMS, *end = FORMS + COUNT_OF(FORMS);
    while (form->rule != rule)
        if (++form == end)
            fail("the generator has no rule %c", rule);
    if (!generator->choices && !char_in(rule, "nlv"))
        return form->text;
    generator->choices -= !char_in(rule, "nlv");
    size_t total = weight_of(generator, form);
    for (const struct form *other = form + 1; other < end && other->rule == rule; other++)
        total += weight_of(generator, other);
    for (size_t drawn = random_below(generator, total); drawn >= weight_of(generator, form); form++)
        drawn -= weight_of(generator, form);
    return form->text;
}

static void add_escaped(struct buffer *text, const char *open, const char *inner,
                        const char *special, char close)
{
    buffer_add(text, open);
    for (; *inner; inner++) {
        if (char_in(*inner, special))
            buffer_add_char(text, '\\');
        buffer_add_char(text, *inner);
    }
    buffer_add_char(text, close);
}

static void add_quoted(struct generator *generator, struct buffer *text, const char *inner)
{
    size_t style = random_below(generator, 8);
    if (style < 4)
        buffer_add_shell_word(text, inner);
    else if (style < 7)
        add_escaped(text, "\"", inner, "\"\\$`", '"');
    else
        add_escaped(text, "$'", inner, "'\\", '\'');
}

static const char *expand(struct generator *generator, char rule)
{
    struct buffer text = {0};
    for (const char *at = choose_form(generator, rule); *at; at++) {
        if (*at != '~')
            buffer_add_char(&text, *at);
        else if (*++at == '\'')
            add_quoted(generator, &text, expand(generator, *++at));
        else if (*at == '`')
            add_escaped(&text, "`", expand(generator, *++at), "`\\", '`');
        else if (*at != ';')
            buffer_add(&text, expand(generator, *at));
        else if (!text_ends(buffer_text(&text), "\n"))
            buffer_add(&text, random_below(generator, 3) ? "; " : "\n");
    }
    /* Each level of quotes multiplies a text. Cut here, it is still too long to be used. */
    return text_copy(buffer_text(&text), strnlen(buffer_text(&text), (size_t)2 * LENGTH_MAX));
}

/* Deletes, replaces or inserts at one byte. */
static const char *mutate(struct generator *generator, const char *text)
{
    if (!*text)
        return text;
    size_t at = random_below(generator, strlen(text)), kind = random_below(generator, 4);
    generator->choices = CHOICES_MAX;
    return text_format("%.*s%s%s", (int)at, text, kind ? expand(generator, 'J') : "",
                       text + at + (kind < 2));
}

bool command_is_contained(const char *text)
{
    /* Without 5 and 7 there is no octal escape for them, and without `_` no $_. */
    if (strpbrk(text, "/~.57_") || strpbrk(text, "ABDGHJKLMNOPQRUVWYZ"))
        return false;
    /* Nor may quotes and zeros hide a hexadecimal one. */
    for (const char *at = text; (at = strpbrk(at, "xu"));) {
        for (at++; *at == '0' || (*at && !isalnum((unsigned char)*at) && *at != ' ');)
            at++;
        if (*at == '2')
            return false;
    }
    return true;
}

const char *generate_command(uint64_t seed, uint64_t number)
{
    struct generator generator = {.state = seed};
    generator.state = random_below(&generator, SIZE_MAX) ^ number * 0xd1342543de82ef95;
    if (random_below(&generator, 100) < BIASED_PERCENT)
        generator.bias = random_below(&generator, SIZE_MAX);
    for (;;) {
        generator.choices = CHOICES_MAX;
        const char *text = expand(&generator, 'L');
        if (random_below(&generator, 100) < MUTATED_PERCENT)
            for (size_t left = 1 + random_below(&generator, MUTATIONS_MAX); left; left--)
                text = mutate(&generator, text);
        if (strlen(text) <= LENGTH_MAX && command_is_contained(text))
            return text;
    }
}
