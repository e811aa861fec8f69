"""What the tests of undo share. They change only files that they have created themselves."""

import hashlib
import os
import stat
from pathlib import Path

from sandboxing import SandboxTest


def read_tree(root, with_links=True):
    """Each path's mode, content and attributes, and the first path that is a hard link of it."""
    tree, first_names = {}, {}
    for path in sorted([root, *Path(root).rglob("*")]):
        status, name = path.lstat(), str(path.relative_to(root))
        content = os.readlink(path) if path.is_symlink() else None
        if stat.S_ISREG(status.st_mode):
            content = hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()[:8]
        keys = os.listxattr(path, follow_symlinks=False)
        attributes = {key: os.getxattr(path, key, follow_symlinks=False) for key in keys if key.startswith("user.")}
        first_name = first_names.setdefault(status.st_ino, name) if with_links else None
        tree[name] = (stat.filemode(status.st_mode), content, attributes, first_name)
    return tree


class UndoTest(SandboxTest):
    needs_monitor = True
    maxDiff = None

    def setUp(self):
        super().setUp()
        self.store = self.home / ".local/state/gatedsh/undo"
        self.write("script", '#!/bin/bash\nset -e\neval "$CODE"\n')

    def run_code(self, code, **options):
        """Run shell code as an unknown program, in the workspace sandbox."""
        return self.auto("./script", env={"CODE": code}, **options)

    def undo(self, *arguments, **options):
        return self.gatedsh("undo", *arguments, **options)

    def list_ids(self):
        lines = self.succeeds(self.undo("--list")).splitlines()
        return [line.split()[0] for line in lines if not line.startswith(" ")]

    def read_text(self, name):
        return (self.project / name).read_text()
