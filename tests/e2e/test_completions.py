"""The completions, in the real shells, against what --help says."""

import os
import pty
import re
import select
import subprocess

from harness import REPOSITORY, GateTest

COMPLETIONS = REPOSITORY / "src/packaging/completions"
PROMPT = b"READY>"
# In both shells, Escape * puts every match on the line, and the stand-in then saves its words.
RECORDER = f'PS1="{PROMPT.decode()}"\ngatedsh() {{ printf "%s\\n" "$@" >~/words; }}\n'
ZSH_SETUP = f"""
fpath=({COMPLETIONS}/zsh $fpath)
autoload -U compinit && compinit -uD
zle -C all-matches complete-word _generic
zstyle ':completion:all-matches:*' completer _all_matches _complete
zstyle ':completion:all-matches:*' insert true
bindkey -e '\\e*' all-matches
"""


class CompletionCases:
    """A subclass has `offers`, which gives the matches for the end of `gatedsh LINE`."""

    def usage(self, verb=""):
        return self.gatedsh(*verb.split(), "--help").stdout

    def verbs(self):
        verbs = re.findall(r"^  ([a-z]+)  ", self.usage(), re.MULTILINE)
        self.assertIn("check", verbs)
        return verbs

    def test_verbs(self):
        self.assertEqual(set(self.verbs()) - self.offers(""), set())
        self.assertEqual(self.offers("che"), {"check"})

    def test_options_are_those_of_the_usage(self):
        for verb in ["", *self.verbs()]:
            with self.subTest(verb):
                named = set(re.findall(r"(?<![\w-])(--[a-z][a-z-]*|-[a-zA-Z]\b)", self.usage(verb)))
                self.assertEqual(self.offers(f"{verb} -"), named | {"--help"})

    def test_values_are_those_that_gatedsh_takes(self):
        of_lint = ["lint --input", "lint --format", "lint --fail-on"]
        for option in ["check --mode", *of_lint, "log --verdict", "-o", "init"]:
            with self.subTest(option):
                # The complaint about a wrong value ends in the right ones.
                complaint = self.gatedsh(*option.split(), "wrong").stderr
                choices = re.split(r": (?:expected )?(?:one of )?", complaint)[-1]
                self.assertEqual(self.offers(f"{option} "), set(re.findall(r"[a-z-]+", choices)) - {"or"}, complaint)

    def test_operands_and_paths(self):
        for line, expected in {
            "--mode=acc": {"accept-edits"},
            "init --dry-run co": {"codex", "copilot"},
            "import co": {"codex"},
            "lint REA": {"README.md"},
            "import claude dat": {"data.json"},
            "check --config dat": {"data.json"},
            "check --cwd s": {"src"},
            "./ru": {"./run.sh"},
        }.items():
            with self.subTest(line):
                self.assertEqual({word.split("=")[-1].rstrip("/") for word in self.offers(line)}, expected)


class TerminalTest(GateTest):
    def start(self, *argv):
        self.terminal, other_end = pty.openpty()
        self.addCleanup(os.close, self.terminal)
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], other_end)
        shell = subprocess.Popen(["setsid", "--ctty", *argv], **self.process_options({"TERM": "dumb"}, **streams))
        os.close(other_end)
        self.addCleanup(shell.wait)
        self.addCleanup(shell.kill)
        self.wait_for(PROMPT)

    def wait_for(self, *marks):
        screen = b""
        while not re.search(b".*".join(marks), screen, re.DOTALL):
            self.assertTrue(select.select([self.terminal], [], [], 60)[0], screen)
            screen += os.read(self.terminal, 65536)

    def offers(self, line):
        os.write(self.terminal, f"gatedsh {line}\033*; echo DONE$((1+1))\n".encode())
        self.wait_for(b"DONE2", PROMPT)
        typed = len(f"{line}x".split()) - 1
        return set((self.home / "words").read_text().split()[typed:])


class Bash(CompletionCases, TerminalTest):
    def setUp(self):
        super().setUp()
        setup = self.write(self.home / "setup", f"{RECORDER}. {COMPLETIONS}/bash/gatedsh\n")
        self.start("bash", "--rcfile", setup, "-i")


class Zsh(CompletionCases, TerminalTest):
    def setUp(self):
        super().setUp()
        self.write(self.home / ".zshrc", RECORDER + ZSH_SETUP)
        self.start("zsh", "--no-globalrcs", "-i")


class Fish(CompletionCases, GateTest):
    def offers(self, line):
        script = "function gatedsh; end; source $argv[1]; complete -C $argv[2]"
        done = self.call(["fish", "-c", script, COMPLETIONS / "fish/gatedsh.fish", f"gatedsh {line}"])
        self.assertEqual(done.stderr, "")
        return {match.split("\t")[0] for match in done.stdout.splitlines()}
