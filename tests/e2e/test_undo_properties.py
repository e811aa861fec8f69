"""Random sequences of changes, and kills at random system calls.

UNDO_SEQUENCES sets the number of sequences, and UNDO_SEED the first seed.
"""

import os
import random
import shutil
import signal
from pathlib import Path

from undo_support import UndoTest, read_tree

SEQUENCE_COUNT = int(os.environ.get("UNDO_SEQUENCES", "100"))
FIRST_SEED = int(os.environ.get("UNDO_SEED", "0"))
KILL_COUNT = 30
SEQUENCES_PER_TREE = 5
KILLED_CALLS = ["write", "write", "write", "renameat2", "renameat", "linkat", "unlinkat", "mkdirat", "statx", "openat"]


class RandomChangesTest(UndoTest):
    def setUp(self):
        super().setUp()
        self.write("random_changes.py", Path(__file__).with_name("random_changes.py").read_text())
        self.tree = self.project / "tree"
        self.outside = self.scratch_in_temp()

    def format_command(self, seed, count):
        return f"/usr/bin/python3 -IS random_changes.py {seed} {count} {self.outside}/files"

    def recreate_directory(self, path):
        if path.exists():
            for directory in [path, *path.rglob("*")]:
                if directory.is_dir() and not directory.is_symlink():
                    directory.chmod(0o755)
            shutil.rmtree(path)
        path.mkdir()
        owner = self.project.stat()
        os.chown(path, owner.st_uid, owner.st_gid)

    def populate_tree(self, seed):
        shutil.rmtree(self.store, ignore_errors=True)
        self.recreate_directory(self.tree)
        self.recreate_directory(self.outside / "files")
        self.succeeds(self.call(self.format_command(-seed - 1, 70).split()))

    def prepare_change(self, seed):
        """Returns a command. Hard links from earlier commands to the outside are removed first."""
        self.recreate_directory(self.outside / "files")
        return self.format_command(seed, 1 + seed % 37)

    def list_entries(self):
        return {path.name for path in self.store.glob("????????")}


class Sequences(RandomChangesTest):
    sequence_count = SEQUENCE_COUNT

    def test_undo_restores_the_tree_and_a_second_undo_the_changes(self):
        changed_count = 0
        for seed in range(FIRST_SEED, FIRST_SEED + self.sequence_count):
            if seed % SEQUENCES_PER_TREE == 0 or seed == FIRST_SEED:
                self.populate_tree(seed)
            command = self.prepare_change(seed)
            original, entries = read_tree(self.tree), self.list_entries()
            done = self.auto(command)
            self.assertEqual((done.returncode, done.stderr), (0, ""), f"seed {seed}")
            changed = read_tree(self.tree)
            changed_count += changed != original
            if self.list_entries() == entries:
                self.assertEqual(changed, original, f"seed {seed}")
                continue
            entries = self.list_entries()
            done = self.undo()
            self.assertEqual((done.returncode, done.stderr), (0, ""), f"seed {seed}")
            self.assertEqual(read_tree(self.tree), original, f"seed {seed}")
            if self.list_entries() != entries:
                done = self.undo()
                self.assertEqual((done.returncode, done.stderr), (0, ""), f"seed {seed}, second undo")
            self.assertEqual(read_tree(self.tree), changed, f"seed {seed}, second undo")
        self.assertGreater(changed_count, self.sequence_count * 0.7)

    def test_several_commands_are_undone_in_reverse_order(self):
        for first_seed in range(0, 40, 4):
            self.populate_tree(first_seed)
            history = []
            for seed in range(first_seed, first_seed + 4):
                command = self.prepare_change(seed)
                original, entries = read_tree(self.tree, with_links=False), self.list_entries()
                self.succeeds(self.auto(command))
                history += [(entry, original) for entry in self.list_entries() - entries]
            for entry, original in reversed(history):
                self.succeeds(self.undo(entry))
                self.assertEqual(read_tree(self.tree, with_links=False), original, f"seed {first_seed}")


class MergedSequences(Sequences):
    """The query gives each command of the line its own sandbox and journal."""

    sequence_count = SEQUENCE_COUNT // 5

    def setUp(self):
        super().setUp()
        self.write(self.home / "bin/gh", "#!/bin/sh\n")

    def prepare_change(self, seed):
        commands = [self.format_command(seed + 1000 * index, 20) for index in (1, 2)]
        return " && ".join(["gh pr view 7", super().prepare_change(seed), *commands])


class SequencesOfOrdinaryUser(Sequences):
    unprivileged = True


class Kills(RandomChangesTest):
    def call_with_kill(self, generator, arguments, calls=KILLED_CALLS, count_max=12):
        """Returns whether gatedsh reached the system call at which it gets SIGKILL."""
        call = generator.choice(calls)
        count = generator.randint(1, count_max * (5 if call in ("statx", "openat") else 1))
        inject = f"--inject={call}:signal=KILL:when={count}"
        done = self.call(["strace", "-f", "-b", "execve", f"--trace={call}", inject, self.binary, *arguments])
        return done.returncode == -signal.SIGKILL or "killed by SIGKILL" in done.stderr

    def test_killed_run_is_undone(self):
        generator, killed_count = random.Random(FIRST_SEED), 0
        for seed in range(FIRST_SEED, FIRST_SEED + KILL_COUNT * max(1, SEQUENCE_COUNT // 500)):
            self.populate_tree(seed)
            self.prepare_change(seed)
            original = read_tree(self.tree)
            self.call_with_kill(generator, ["--mode", "auto", "--", self.format_command(seed, 40)])
            listing = self.undo("--list").stdout
            killed_count += "interrupted" in listing
            if listing and " 0 files" not in listing:
                self.succeeds(self.undo())
            self.assertEqual(read_tree(self.tree), original, f"seed {seed}")
            self.succeeds(self.run_code("echo next > next.txt"))
        self.assertGreater(killed_count, KILL_COUNT // 4)

    def test_killed_undo_is_continued(self):
        generator, killed_count = random.Random(FIRST_SEED), 0
        for seed in range(FIRST_SEED, FIRST_SEED + KILL_COUNT * max(1, SEQUENCE_COUNT // 500)):
            self.populate_tree(seed)
            self.prepare_change(seed)
            original = read_tree(self.tree)
            self.succeeds(self.auto(self.format_command(seed, 40)))
            changed, [entry] = read_tree(self.tree), self.list_ids()
            whole_versions = {content for _, content, _, _ in [*original.values(), *changed.values()]}
            for _ in range(3):
                if not self.call_with_kill(generator, ["undo", entry]):
                    break
                killed_count += 1
                files = read_tree(self.tree).items()
                self.assertLessEqual({row[1] for name, row in files if ".gatedsh-undo" not in name}, whole_versions)
                listing = self.undo("--list").stdout
                if "gatedsh undo" in listing and "interrupted" not in listing:
                    break
            else:
                self.succeeds(self.undo())
            self.assertEqual(read_tree(self.tree), original, f"seed {seed}")
            self.succeeds(self.undo())
            self.assertEqual(read_tree(self.tree), changed, f"seed {seed}, second undo")
        self.assertGreater(killed_count, KILL_COUNT // 2)

    def test_killed_pruning_leaves_whole_entries(self):
        generator, killed_count = random.Random(FIRST_SEED), 0
        for _ in range(KILL_COUNT // 3):
            shutil.rmtree(self.store, ignore_errors=True)
            self.configure("")
            for number in range(5):
                self.write(f"{number}.txt", str(number) * 10_000)
                self.succeeds(self.run_code(f"echo changed > {number}.txt"))
            self.configure("[undo]\nmax_size = 25K\n")
            killed_count += self.call_with_kill(generator, ["undo", "--list"], ["unlinkat", "renameat"], 3)
            self.configure("")
            entries = sorted(self.list_entries())
            self.assertGreaterEqual(len(entries), 2)
            self.assertTrue(all(len(list((self.store / entry).iterdir())) == 2 for entry in entries))
            self.succeeds(self.undo(entries[-1]))
            self.assertEqual(self.read_text("4.txt"), "4" * 10_000)
            self.configure("[undo]\nmax_size = 25K\n")
            self.succeeds(self.run_code("echo changed > 4.txt"))
            self.wait_until(lambda: len(self.list_entries()) <= 3 and not list(self.store.glob("*.trash")))
        self.assertGreater(killed_count, 3)


class KillsOfOrdinaryUser(Kills):
    unprivileged = True
