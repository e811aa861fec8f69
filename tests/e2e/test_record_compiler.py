"""The compiler of *.programs files names each mistake by file and line."""

import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import BINARY

START = "program a\nexample read-only: a\n"
# What follows START, the line of the mistake, and words of its message.
MISTAKES = [
    ("flags -x", 3, "unknown keyword 'flags'"),
    ("flag", 3, "something must follow 'flag'"),
    ("flag x", 3, "must start with '-'"),
    ("flag -x = text", 3, "unexpected '='"),
    ("flag -x\noption -y -x = text", 4, "'-x' is already on line 3"),
    ("flag -x ->", 3, "a mark must follow"),
    ("flag -x -> any", 3, "cannot be the name of a mark"),
    ("flag -x :", 3, "an outcome must follow"),
    ("flag -x : runs", 3, "unknown outcome 'runs'"),
    ("flag -x : hazard=fire", 3, "unknown hazard 'fire'"),
    ("flag -x : writes=.", 3, "unknown role 'writes'"),
    ("flag -x : write=", 3, "lacks its value"),
    ("flag -x \\\n  -y\nflag -y", 5, "'-y' is already on line 3"),
    ("option -x", 3, "needs '= ROLE'"),
    ("option -x = text text text", 3, "unexpected 'text'"),
    ("style loose", 3, "unknown style 'loose'"),
    ("style no-case\nflag -X", 4, "lower case"),
    ("reader perl", 3, "unknown reader 'perl'"),
    ("reader sed\nreader awk", 4, "one reader"),
    ("form read", 3, "':' must follow"),
    ("form : read... write...", 3, "only one role"),
    ("form : read\nform operands=0 :", 4, "never reached"),
    ("form quiet : read", 3, "no option sets the mark 'quiet'"),
    ("flag -q -> quiet\nform quiet=1 : read", 4, "no option with a value"),
    ("form : : write=@archive", 3, "the mark 'archive'"),
    ("command b\nflag -q -> quiet\ncommand c\nform quiet :", 6, "the mark 'quiet'"),
    ("form $0=x : read", 3, "'0' is not a number from 1"),
    ("form operands>many : read", 3, "'many' is not a number"),
    ("form any= : read", 3, "unknown condition"),
    ("status 256 odd", 3, "not a number"),
    ("status 1", 3, "lacks its meaning"),
    ("status 1 one\nstatus 1 two", 4, "already has a meaning"),
    ("example safe: a", 3, "unknown example class"),
    ("example edit:", 3, "lacks its command"),
    ("program b", 3, "'b' needs an example"),
    ("program b a\nexample edit: b", 3, "'a' already has a record at test.programs:1"),
    ("command b c\ncommand b d|c", 4, "'c' already has a record"),
    ("command b c\ncommand d|b", 4, "write the alias 'b' before"),
    ("use common", 3, "no set 'common'"),
    ("set s\nform : read", 4, "a set holds only options"),
    ("set s\nset s", 4, "already a set"),
    ("set s\nuse s", 4, "uses itself"),
    ("use s t\nset s\nflag -x\nset t\noption -x = read", 3, "comes from two sets"),
]


class RecordCompiler(unittest.TestCase):
    def compile(self, text, mode="tables"):
        with tempfile.TemporaryDirectory() as directory:
            Path(directory, "test.programs").write_bytes(text.encode())
            argv = [BINARY.parent / "compile-records", mode, "test.programs"]
            return subprocess.run(argv, cwd=directory, capture_output=True, text=True)

    def tables(self, text):
        done = self.compile(text)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def test_a_mistake_is_named_with_its_line(self):
        for text, line, words in MISTAKES:
            with self.subTest(text):
                done = self.compile(START + text + "\n")
                self.assertEqual((done.returncode, done.stdout), (1, ""))
                self.assertTrue(done.stderr.startswith(f"test.programs:{line}: "), done.stderr)
                self.assertIn(words, done.stderr)

    def test_a_line_before_any_program_is_a_mistake(self):
        for text in ("flag -x", "command b", "example edit: a"):
            self.assertIn("test.programs:1: ", self.compile(text).stderr)

    def test_marks_pass_between_a_program_and_its_commands(self):
        self.tables(START + "flag -p -> up\nalso down : run\ncommand b\nflag -c -> down\nform up :\n")

    def test_crlf_and_a_byte_order_mark_change_nothing(self):
        text = START + "# note \\\n\n\tflag -x \\\n  -y\nstatus 1 no match\n"
        self.assertEqual(self.tables("\ufeff" + text.replace("\n", "\r\n")), self.tables(text))

    def test_equal_strings_and_options_are_stored_once(self):
        record = "program {}\nflag --quiet\nexample edit: a\n"
        tables = self.tables(record.format("a") + record.format("b"))
        self.assertEqual(tables.count("--quiet"), 1)
        rows = tables.split("record_options[] = {\n")[1].split("{0}};")[0]
        self.assertEqual(len(rows.splitlines()), 1)

    def test_examples_are_listed_as_written_with_their_helpers(self):
        text = START + "helper x\ncommand b\nhelper y\nexample deny: a b 'c  # d' : =\n"
        self.assertEqual(
            self.compile(text, "examples").stdout,
            "read-only\ttest.programs:2\tx\ta\ndeny\ttest.programs:6\tx y\ta b 'c  # d' : =\n",
        )
