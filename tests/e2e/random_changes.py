"""Makes seeded random changes below ./tree, some by way of a directory outside the workspace.

Usage: random_changes.py SEED COUNT OUTSIDE_DIRECTORY. It imports little, because it starts often.
"""

import os
import stat
import sys

NAMES = ["a", "b", "c", "d"]
FILE_MODES = [0o644, 0o600, 0o755, 0o444, 0o640]
DIRECTORY_MODES = [0o755, 0o700, 0o555, 0o775]
RENAME_EXCHANGE = 2
state = int(sys.argv[1]) * 0x9E3779B97F4A7C15 + 1
outside_directory = sys.argv[3]
open_descriptors = []


def draw_number(limit):
    global state
    state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
    return (state >> 33) % limit


def choose_item(items):
    return items[draw_number(len(items))]


def list_paths(directory):
    for entry in sorted(os.scandir(directory), key=lambda entry: entry.name):
        yield entry.path, stat.S_IFMT(entry.stat(follow_symlinks=False).st_mode)
        if entry.is_dir(follow_symlinks=False):
            yield from list_paths(entry.path)


def choose_root():
    return outside_directory if draw_number(7) == 0 else "tree"


def choose_existing(*file_types):
    paths = [path for path, file_type in list_paths(choose_root()) if not file_types or file_type in file_types]
    if not paths:
        raise FileNotFoundError
    return choose_item(paths)


def choose_name():
    """A path that may or may not exist."""
    root = choose_root()
    directories = [root, *(path for path, file_type in list_paths(root) if file_type == stat.S_IFDIR)]
    return f"{choose_item(directories)}/{choose_item(NAMES)}"


def create_content():
    return b"%d\n" % draw_number(1000) * choose_item([0, 1, 1, 1, 3, 30000])


def open_file(path, flags):
    if os.path.lexists(path) and not stat.S_ISREG(os.lstat(path).st_mode):
        raise FileExistsError
    return os.open(path, flags, 0o666)


def write_file(path, flags):
    descriptor = open_file(path, os.O_WRONLY | flags)
    os.write(descriptor, create_content())
    os.close(descriptor)


def replace_file():
    path = choose_name()
    write_file(path + ".new", os.O_CREAT)
    os.rename(path + ".new", path)


def remove_tree(path):
    if not stat.S_ISDIR(os.lstat(path).st_mode):
        return os.unlink(path)
    for name in sorted(os.listdir(path)):
        remove_tree(f"{path}/{name}")
    return os.rmdir(path)


def change_mode():
    path = choose_existing(stat.S_IFREG, stat.S_IFDIR, stat.S_IFIFO)
    os.chmod(path, choose_item(DIRECTORY_MODES if os.path.isdir(path) else FILE_MODES))


def exchange_paths():
    import ctypes

    first, second = choose_existing().encode(), choose_existing().encode()
    ctypes.CDLL(None).renameat2(-100, first, -100, second, RENAME_EXCHANGE)


def keep_descriptor():
    open_descriptors.append(open_file(choose_existing(stat.S_IFREG), choose_item([os.O_RDONLY, os.O_RDWR])))


def use_descriptor():
    if not open_descriptors:
        return
    descriptor = choose_item(open_descriptors)
    match draw_number(3):
        case 0:
            os.write(descriptor, create_content())
        case 1:
            os.fchmod(descriptor, choose_item(FILE_MODES))
        case 2:
            with open(f"/proc/self/fd/{descriptor}", "wb") as file:
                file.write(create_content())


WEIGHTED_OPERATIONS = [
    (8, lambda: write_file(choose_name(), os.O_CREAT | os.O_TRUNC)),
    (4, lambda: write_file(choose_existing(stat.S_IFREG), choose_item([os.O_TRUNC, os.O_APPEND, 0]))),
    (1, lambda: os.truncate(choose_existing(stat.S_IFREG), draw_number(9))),
    (2, replace_file),
    (6, lambda: os.mkdir(choose_name())),
    (2, lambda: os.symlink(choose_item([*NAMES, "..", "missing"]), choose_name())),
    (1, lambda: os.mkfifo(choose_name())),
    (6, lambda: os.link(choose_existing(stat.S_IFREG, stat.S_IFLNK), choose_name(), follow_symlinks=False)),
    (4, lambda: os.unlink(choose_existing())),
    (2, lambda: remove_tree(choose_existing(stat.S_IFDIR))),
    (5, lambda: os.rename(choose_existing(), choose_name())),
    (4, lambda: os.rename(choose_existing(stat.S_IFDIR), choose_name())),
    (1, exchange_paths),
    (3, change_mode),
    (1, lambda: os.utime(choose_existing(), (1, draw_number(10**9)), follow_symlinks=False)),
    (1, lambda: os.setxattr(choose_existing(stat.S_IFREG, stat.S_IFDIR), "user.test", b"%d" % draw_number(9))),
    (2, keep_descriptor),
    (3, use_descriptor),
]
OPERATIONS = [operation for weight, operation in WEIGHTED_OPERATIONS for _ in range(weight)]

for _ in range(int(sys.argv[2])):
    try:  # noqa: SIM105 (contextlib takes longer to import than the changes do)
        choose_item(OPERATIONS)()
    except OSError:
        pass
