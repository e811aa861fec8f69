"""Each way to install, into a scratch folder, and the build's messages when a fetch goes wrong."""

import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from harness import BINARY, IS_SANITIZED, NOBODY, REPOSITORY, GateTest, get_compiler_command

ARCHIVES = (REPOSITORY / "grammar/pins.sha256").read_text().split()[1::2]
FETCHED = REPOSITORY / "build/deps"
BUILD_FILES = ["Makefile", "grammar/grammar.mk", "grammar/fetch", "grammar/pins.sha256", "src/packaging/require-tool"]
# Stand-ins for npm, in the test's PATH.
NPM_OFFLINE = '#!/bin/sh\ntouch "$HOME/NPM"\nexit 1\n'
NPM_FROM_HOME = '#!/bin/sh\nfor spec; do :; done\ncp "$HOME/registry/${spec%@*}-${spec#*@}.tgz" .\n'


def files_under(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()}


class PackagingTest(GateTest):
    unprivileged = True

    def setUp(self):
        if IS_SANITIZED:
            self.skipTest("packages are made from the ordinary build, not the sanitizers'")
        if not all((FETCHED / archive).exists() for archive in ARCHIVES):
            self.skipTest("this build fetched no parser")
        super().setUp()
        self.env["PATH"] = f"{self.home}/bin:{self.env['PATH']}"
        self.env["CC"] = get_compiler_command()
        self.write(self.home / "bin/node", "#!/bin/sh\necho v26.0.0\n")

    def needs_a_clone(self):
        if not (REPOSITORY / ".git").exists():
            self.skipTest("this tree is not a clone")

    def succeeds(self, argv, **options):
        done = self.call(argv, timeout=900, **options)
        self.assertEqual(done.returncode, 0, done.stdout[-2000:] + done.stderr[-2000:])
        return done.stdout

    def in_repository(self, *argv):
        """Run as the owner of the build under test, whose umask must not reach what is installed."""
        done = subprocess.run(argv, cwd=REPOSITORY, env=self.env, umask=0o077, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)

    def make(self, *arguments):
        self.in_repository("make", f"BUILD={os.path.relpath(BINARY.parent, REPOSITORY)}", *arguments)

    def hand_over(self, path):
        if self.switches_user:
            self.in_repository("chown", "-R", f"{NOBODY}:{NOBODY}", path)
        return path

    def does_its_job(self, prefix):
        self.binary = prefix / "bin/gatedsh"
        self.assertNotEqual(self.succeeds([self.binary, "--", "id -u"]), "0\n")
        self.assertIn("On branch main", self.succeeds([self.binary, "--", "git status | head -3"]))
        self.assertEqual(self.gate("./run.sh").returncode, 123)
        self.assertFalse((self.project / "MARK").exists())
        self.assertEqual(self.check("git push --force")["verdict"], "deny")
        self.assertIn("gatedsh-classify", self.succeeds([prefix / "bin/gatedsh-classify", "--version"]))

    def installs_from(self, tree):
        prefix = self.home / ".local"
        self.succeeds(["make", "-j2", "CFLAGS=-O0", "install", f"PREFIX={prefix}"], cwd=tree)
        shutil.rmtree(tree)
        self.does_its_job(prefix)


class Install(PackagingTest):
    def test_install_and_uninstall(self):
        stage = self.root / "a stage"
        prefix = stage / "opt/gate"
        places = [f"DESTDIR={stage}", "PREFIX=/opt/gate"]
        self.make("install", *places)
        pages = {f"share/man/man{page.suffix[1:]}/{page.name}" for page in (REPOSITORY / "man").iterdir()}
        others = {
            "share/doc/gatedsh/gatedsh.ini",
            "share/doc/gatedsh/licences/tree-sitter",
            "share/bash-completion/completions/gatedsh",
            "share/zsh/site-functions/_gatedsh",
            "share/fish/vendor_completions.d/gatedsh.fish",
        }
        self.assertEqual((pages | others) - files_under(prefix), set())
        self.assertEqual({path.stat().st_mode & 0o7777 for path in stage.rglob("*")}, {0o644, 0o755})
        self.does_its_job(prefix)

        (prefix / "bin/neighbour").touch()
        for _ in ["installed", "already gone"]:
            self.make("uninstall", *places)
        self.assertEqual(files_under(stage), {"opt/gate/bin/neighbour"})
        self.assertEqual(list(stage.rglob("*gatedsh*")), [])

    def test_from_the_deb(self):
        self.make("deb", f"DIST={self.root}")
        (package,) = self.root.glob("gatedsh_*.deb")
        root = self.home / "root"
        self.succeeds(["dpkg-deb", "--raw-extract", package, root])
        self.does_its_job(root / "usr")
        self.succeeds(["md5sum", "--check", "--quiet", "DEBIAN/md5sums"], cwd=root)
        listing = self.succeeds(["dpkg-deb", "--contents", package])
        owners = {" ".join(line.split()[:2]) for line in listing.splitlines()}
        self.assertEqual(owners, {f"{mode} root/root" for mode in ["drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--"]})
        self.assertIn("usr/share/zsh/vendor-completions/_gatedsh", files_under(root))
        self.assertIn("usr/share/man/man1/gatedsh.1.gz", files_under(root))

        control = dict(re.findall(r"^(\S+): (.*)", (root / "DEBIAN/control").read_text(), re.MULTILINE))
        self.assertEqual(self.gatedsh("--version").stdout, f"gatedsh {control['Version']}\n")
        self.assertRegex(control["Depends"], r"libc6 .*libcurl4.*libjansson4 ")
        self.assertRegex(control["Built-Using"], r"glibc \(= ")
        notices = (root / "usr/share/doc/gatedsh/copyright").read_text()
        for licence in [FETCHED / "tree-sitter/LICENSE", FETCHED / "tree-sitter-bash/LICENSE"]:
            self.assertIn(licence.read_text(), notices)
        for library in ["libc6", "libinih", "libjansson", "libyaml"]:
            self.assertIn(Path(f"/usr/share/doc/{library}-dev/copyright").read_text(), notices)
        self.assertRegex(notices, r"(?s)======== libgcc.*GCC RUNTIME LIBRARY EXCEPTION")

    def test_from_the_tarball_offline(self):
        self.needs_a_clone()
        self.make("dist", f"DIST={self.root}")
        (tarball,) = self.root.glob("gatedsh-*.tar.gz")
        with tarfile.open(tarball) as archive:
            self.assertEqual({(member.uid, member.mode) for member in archive}, {(0, 0o644), (0, 0o755)})
        self.succeeds(["tar", "-xf", self.hand_over(tarball)], cwd=self.home)
        tree = self.home / tarball.name.removesuffix(".tar.gz")
        self.assertEqual(files_under(tree / "grammar/licences"), {"tree-sitter", "tree-sitter-bash", "icu"})
        self.write(self.home / "bin/npm", NPM_OFFLINE)
        self.write(self.home / "bin/node", NPM_OFFLINE)
        self.installs_from(tree)
        self.assertFalse((self.home / "NPM").exists())

    def test_the_tarball_is_reproducible(self):
        self.needs_a_clone()
        for name in ["first", "second"]:
            self.make("dist", f"DIST={self.root / name}")
        first, second = (path.read_bytes() for path in self.root.glob("*/gatedsh-*.tar.gz"))
        self.assertTrue(first == second)

    def test_from_a_clone(self):
        self.needs_a_clone()
        origin, tree = self.root / "origin.git", self.home / "clone"
        self.in_repository("git", "clone", "-q", "--bare", "--depth=1", REPOSITORY.as_uri(), origin)
        self.succeeds(["git", "clone", "-q", self.hand_over(origin).as_uri(), tree])
        for archive in ARCHIVES:
            self.write(self.home / "registry" / archive, (FETCHED / archive).read_bytes())
        self.write(self.home / "bin/npm", NPM_FROM_HOME)
        self.installs_from(tree)


class Fetch(PackagingTest):
    def failed_build(self, npm):
        """What make prints on stderr when it cannot get the parser."""
        self.write(self.home / "bin/npm", npm)
        for name in BUILD_FILES:
            self.write(name, (REPOSITORY / name).read_bytes())
        done = self.call(["make", "build/deps/fetched"])
        self.assertNotEqual(done.returncode, 0)
        self.assertLessEqual(files_under(self.project / "build/deps"), set(ARCHIVES))
        return done.stderr

    def test_a_failed_fetch_says_what_to_do(self):
        message = self.failed_build(NPM_OFFLINE)
        self.assertIn("Could not fetch tree-sitter", message)
        self.assertIn(f"put {ARCHIVES[0]} into build/deps", message)

    def test_a_wrong_checksum_stops_the_build(self):
        self.write(self.home / "registry" / ARCHIVES[0], (FETCHED / ARCHIVES[1]).read_bytes())
        self.assertIn(f"{ARCHIVES[0]} does not match grammar/pins.sha256", self.failed_build(NPM_FROM_HOME))
