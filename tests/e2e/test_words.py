"""Random words with the characters that tests/soak keeps out: `/`, `.` and `~`.

They are only ever printf's arguments, and hold no operator and no command substitution.
"""

import os
import random

from harness import GateTest

PIECES = [
    *"ab019/.,:=-+~~{{}}*?[]", "..", "{a,b}", "{1..3}", "{a..c}", "{01..3..2}", "~/", "src/", "k=",
    "''", '""', "'~'", '"/"', "\\~", "\\,", "\\{", "\\*", "\\ ", "$'\\x2f'", "$v", '"$v"', "$w", "$e", "$g",
    '"$@"', "$*", "${v%/*}", "${v##*/}", '"${v%.*}"', "${v:2:3}", "${v/a/b}", "${u:-~}", "${u:-~/a b}",
    '"${u:-~}"', "${e:+a}", "${v:+$g}", "${#v}", '"${l[@]}"', "${l[1]}", "$t", "$HOME",
]  # fmt: skip
PRELUDE = "v=src/a.c w=' a  b ' e= g='src/*' t=~/a:~; l=(a 'b c' ''); set -- p 'q r'; "
COUNT = int(os.environ.get("WORDS", 4000))


class Words(GateTest):
    def test_what_is_reported_as_known_is_what_bash_passes(self):
        draw = random.Random(int(os.environ.get("SEED", 1)))
        words = ["".join(draw.choices(PIECES, k=draw.randint(1, 6))) for _ in range(COUNT)]
        calls = [f"printf '%s\\0' start {word}" for word in words]
        claims = []
        for call, result in zip(calls, self.verdicts([PRELUDE + call for call in calls])):
            effects = result["subcommands"][-1]["effects"]
            start = effects[0]
            is_followed = all(effect["kind"] != "hazard" for s in result["subcommands"] for effect in s["effects"])
            if is_followed and None not in start["words"]:
                claims.append((call, start["words"][2:]))
        self.assertGreater(len(claims), COUNT // 2)

        script = PRELUDE + "\n" + "".join(f"{call}\necho\n" for call, _ in claims)
        lines = self.call(["bash", "--norc"], input=script).stdout.split("\n")
        wrong = [(call, words, line.split("\0")[:-1]) for (call, words), line in zip(claims, lines)]
        self.assertFalse([case for case in wrong if case[1] != case[2]][:20])
        self.assertEqual(len(lines), len(claims) + 1)
