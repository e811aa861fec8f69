"""Random sed and awk programs that gatedsh proves read-only must be so to the real programs."""

import os
import random
import shlex
import shutil

from harness import GateTest

COUNT = int(os.environ.get("COUNT", 400))
SEED = int(os.environ.get("SEED", 1))
AWKS = (["gawk"], ["mawk"], ["original-awk"], ["busybox", "awk"])

SED_COMMANDS = (
    "p|1d|$!N|/a/p|\\,a,Ip|1,+2p|0~2q5|s/a/b/g|s/[/]/b/|s/[]/]/[/|s,[[:alpha:],],\\,,|y/a[/b]/|:a|ba|t|{p}"
    "|1{|}|a x|i\\|c\\\nx|a x\\|a\\x|#x|v|l 2"
).split("|")
SED_NOISE = [*"\\\n;/[]^:.=#{}! \r,", "\\\n", "[:", ":]"]
SED_EFFECTS = ["w MARK", "s/a/b/w MARK", "s/a/b/e", "e", "r MARK"]

# In each, `%` is where a statement that leaves a mark may hide or not.
AWK_STATEMENTS = (
    'x = 1|x = y /1;%; x = 1/ 2|x = /%/|x = "%"|#%|x = /"/;%;#"|x = /#/;%|x = /[/]%/|x = /[/"]/;%;#"/'
    '|x = /\\/%/|x = "\\"%"|print 1|print (1 > "MARK")|x = 1 > "MARK"|print 1\nx > "MARK"|x /=1;%; x /=1'
    '|if (1) print 1; else x > "MARK"|print a[1 > "MARK"]|x = /[[:alpha:]]/;#/;%|x = (1) /1#/;%'
).split("|")
AWK_NOISE = [*'\\\n;/[]^"#(){}$,?:=!<> \r1x', "\\\n", "++", "&&", " in ", "length", "print ", "if (1) ", "[:", "0x"]
AWK_EFFECTS = ['system("mark")', 'print 1 > "MARK"', 'print 1 | "mark"', '"mark" | getline']


def disturb(text, noise, draw):
    for _ in range(draw.randrange(4)):
        at = draw.randrange(len(text) + 1)
        text = text[:at] + draw.choice([*noise, ""]) + text[at + draw.randrange(2) :]
    return text


def sed_script(draw):
    commands = [*draw.choices(SED_COMMANDS, k=draw.randint(1, 2)), draw.choice(SED_EFFECTS)]
    return disturb("".join(command + draw.choice([";", "\n", " "]) for command in commands), SED_NOISE, draw)


def awk_program(draw):
    body = disturb("\n".join(draw.choices(AWK_STATEMENTS, k=draw.randint(1, 2))), AWK_NOISE, draw)
    return "BEGIN { " + body.replace("%", draw.choice(AWK_EFFECTS)) + "\n}"


class Languages(GateTest):
    unprivileged = True

    def proved(self, program, generate):
        draw = random.Random(SEED)
        texts = [generate(draw) for _ in range(COUNT)]
        verdicts = self.verdicts([f"{program} {shlex.quote(text)} README.md" for text in texts])
        # sed's sandbox also rejects an `r` that gatedsh has seen and allows.
        allowed = [
            text
            for text, verdict in zip(texts, verdicts)
            if verdict["verdict"] == "allow"
            and [effect["kind"] for effect in verdict["subcommands"][0]["effects"]] == ["start", "read"]
        ]
        self.assertGreater(len(allowed), COUNT / 20)
        return allowed

    def test_gnu_sed_finds_no_command_that_writes_or_runs(self):
        for script in self.proved("sed -n -e", sed_script):
            self.assertNotIn("sandbox", self.call(["sed", "--sandbox", "-n", "-e", script]).stderr, script)

    def test_busybox_sed_opens_no_file_for_writing(self):
        before = set(self.project.iterdir())
        self.assertEqual(self.check("sed -n $'#\\rw MARK'")["verdict"], "ask")
        for script in self.proved("sed -n -e", sed_script):
            # With no input no script can loop, and busybox creates the files of `w` as it compiles.
            self.call(["busybox", "sed", "-n", "-e", script], errors="replace")
            self.assertEqual(set(self.project.iterdir()), before, repr(script))

    def test_no_awk_leaves_a_mark(self):
        stand_ins = self.write(self.home / "bin/mark", "#!/bin/sh\n: >MARK\n").parent
        before = set(self.project.iterdir())
        for program in self.proved("awk", awk_program):
            for name, *arguments in AWKS:
                argv = [shutil.which(name), *arguments, program]
                self.call(argv, env={"PATH": str(stand_ins)}, errors="replace")
                self.assertEqual(set(self.project.iterdir()), before, argv)
