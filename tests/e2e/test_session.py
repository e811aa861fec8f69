"""Places, config layers and trust, as the binary finds them."""

import os
import pty
import pwd

from harness import GateTest


class Session(GateTest):
    def first_effect(self, command, *flags, **options):
        effects = self.check(command, *flags, **options)["subcommands"][0]["effects"]
        return next(effect for effect in effects if "path" in effect)

    def class_of(self, path, *flags, **options):
        return self.first_effect(f"cat {path}", *flags, **options)["class"]

    def test_the_workspace_is_the_work_tree_else_the_directory(self):
        self.assertEqual(self.class_of("../README.md", cwd=self.project / "src"), "workspace")
        self.assertEqual(self.class_of("../README.md", "--cwd", "src"), "workspace")
        self.assertEqual(self.class_of("README.md", "--workspace", "src"), "outside")
        plain = self.write(self.home / "plain/a", "").parent
        self.write(self.home / ".git/HEAD", "")
        self.assertEqual(self.class_of("a", cwd=plain), "workspace")
        self.assertEqual(self.class_of("../b", cwd=plain), "outside")

    def test_home_and_root_are_no_workspace(self):
        self.assertEqual(self.class_of("a", cwd=self.home), "outside")
        self.assertEqual(self.class_of("a", cwd="/"), "outside")
        for directory in [self.home, "/"]:
            self.assertEqual(self.class_of("README.md", "--workspace", directory), "outside")
        self.assertEqual(self.class_of("/a", env={"TMPDIR": "/"}), "outside")

    def test_home_is_resolved(self):
        link = self.root / "link"
        link.symlink_to(self.home)
        for home in [str(link), f"{self.home}/"]:
            self.assertEqual(self.class_of("../.ssh/id_ed25519", env={"HOME": home}), "secret")
            self.assertEqual(self.class_of("a", cwd=self.home, env={"HOME": home}), "outside")

    def test_a_config_behind_a_dangling_link_is_an_error(self):
        for name in [".config", ".config/gatedsh", ".config/gatedsh/gatedsh.ini"]:
            link = self.home / name
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(self.home / "moved")
            done = self.gate("touch MARK", "--mode", "bypass")
            self.assertEqual(done.returncode, 125)
            self.assertIn(f"{link} leads nowhere", done.stderr)
            link.unlink()
        self.assertFalse((self.project / "MARK").exists())

    def test_a_link_to_a_directory_without_a_config_is_no_error(self):
        (self.home / ".config").symlink_to(self.project / "src")
        self.assertEqual(self.gate("true").returncode, 0)

    def test_without_a_home_variable_passwd_tells(self):
        del self.env["HOME"]
        home = pwd.getpwuid(self.project.stat().st_uid).pw_dir
        flags = ["--config", "/dev/null"]
        self.assertEqual(self.class_of(f"{home}/.local/state/gatedsh/a", *flags), "protected")

    def test_pwd_is_inherited_only_if_it_names_the_directory(self):
        link = self.root / "link"
        link.symlink_to(self.project)
        for inherited, expected in [(link, link), ("/etc", self.project), (".", self.project)]:
            env = {"PWD": str(inherited)}
            start = self.check('echo "$PWD"', env=env)["subcommands"][0]["effects"][0]
            self.assertEqual(start["words"], ["echo", str(expected)])
            self.assertEqual(self.gate('echo "$PWD"', env=env).stdout, f"{expected}\n")

    def test_a_deleted_directory_proves_no_relative_path(self):
        def in_deleted(command):
            script = 'mkdir gone && cd gone && rmdir ../gone && exec "$@"'
            return self.call(["sh", "-c", script, "sh", self.binary, "--", command])

        done = in_deleted("cat ../README.md")
        self.assertEqual((done.returncode, done.stdout), (123, ""))
        self.assertIn("working directory no longer exists", done.stderr)
        self.assertEqual(in_deleted("echo a").stdout, "a\n")

    def test_own_files_cannot_be_changed(self):
        real = self.write("dotfiles/gatedsh.ini", "[hooks]\npre = ~/project/hooks/pre\n")
        user = self.configure("")
        user.unlink()
        user.symlink_to(real)
        own = [user, real, user.parent, self.binary, self.binary.parent / "gatedsh-classify", "hooks/pre",
               ".gatedsh.ini", "/etc/gatedsh.ini", self.home / ".local/state/gatedsh/trust/a"]
        commands = [f"{verb} {path}" for path in own for verb in ["rm", "touch"]]
        for command, result in zip(commands, self.verdicts(commands, "--mode", "bypass")):
            self.assertEqual(result["verdict"], "deny", command)

    def test_the_binary_is_guarded_however_it_was_started(self):
        link = self.project / "gate"
        link.symlink_to(self.binary)
        self.assertEqual(self.call(["./gate", "check", "--mode", "bypass", "rm gate"]).returncode, 2)
        script = self.write("step", f"#!{self.binary} --mode=bypass\ntouch -c {self.binary}\n")
        self.assertEqual(self.call([script]).returncode, 126)

    def test_a_link_that_a_command_could_plant_grants_nothing(self):
        target = self.write(self.home / "private/a", "").parent
        for link in [self.project / "out", self.home / "mine"]:
            link.symlink_to(target)
        for key in ["read", "write"]:
            self.configure(f"[paths]\n{key} = out\n")
            self.assertEqual(self.class_of(target / "a"), "outside")
            self.assertIn("could have made the link", self.gatedsh("check", "cat out/a").stderr)
        self.assertEqual(self.class_of(target / "a", env={"TMPDIR": f"{self.project}/out"}), "outside")
        self.configure("[paths]\nread = ~/mine\n")
        self.assertEqual(self.class_of(target / "a"), "readable")

    def test_a_broken_config_runs_nothing(self):
        config = self.configure("[gate]\nmode = bypass\nmood = good\n[rules]\ndeny\n")
        done = self.gate("touch MARK")
        self.assertEqual(done.returncode, 125)
        self.assertIn(f"{config}:3: mood: unknown key", done.stderr)
        self.assertIn(f"{config}:5: ", done.stderr)
        self.assertFalse((self.project / "MARK").exists())

    def test_config_is_found_by_xdg_or_named(self):
        self.configure("[rules]\ndeny = ls\n")
        other = self.write(self.home / "xdg/gatedsh/gatedsh.ini", "[rules]\nask = ls\n")
        self.assertEqual(self.check("ls")["verdict"], "deny")
        self.assertEqual(self.check("ls", env={"XDG_CONFIG_HOME": "../xdg"})["verdict"], "deny")
        self.assertEqual(self.check("ls", env={"XDG_CONFIG_HOME": f"{self.home}/xdg"})["rule"], f"{other}:2")
        self.assertEqual(self.check("ls", "--config", other)["verdict"], "ask")

    def test_an_option_of_zero_lifts_the_configured_limit(self):
        self.configure("[run]\nmax_output = 100\n")
        self.assertLess(len(self.gate("seq 1000").stdout), 1000)
        self.assertEqual(len(self.gate("seq 1000", "--max-output", "0").stdout.split()), 1000)

    def test_trust_pins_the_content(self):
        text = "[rules]\nallow = make\ndeny = wc\n"
        self.write(".gatedsh.ini", text)
        self.assertEqual(self.check("wc")["verdict"], "deny")
        self.assertIn("gatedsh trust", self.gatedsh("check", "make").stderr)
        self.assertIn("2 | allow = make", self.gatedsh("trust").stdout)
        self.assertEqual(self.check("make")["verdict"], "allow")
        self.assertEqual(self.gatedsh("trust", "--list").stdout, f"trusted  {self.project}\n")
        self.write(".gatedsh.ini", text + "allow = cc\n")
        self.assertEqual(self.check("make")["verdict"], "ask")
        self.assertEqual(self.gatedsh("trust", "--list").stdout, f"changed  {self.project}\n")
        self.write(".gatedsh.ini", text)
        self.assertEqual(self.gatedsh("trust", "--remove").returncode, 0)
        self.assertEqual(self.check("make")["verdict"], "ask")
        self.assertEqual(self.gatedsh("trust", "--list").stdout, "")

    def test_trust_hides_nothing_and_takes_no_broken_file(self):
        self.write(".gatedsh.ini", b"[rules]\n# \x1b[8m\rallow = make\n")
        self.assertIn("2 | # \\x1b[8m\n   3 | allow = make", self.gatedsh("trust").stdout)
        self.write(".gatedsh.ini", "[rule]\n")
        self.assertEqual(self.gatedsh("trust").returncode, 125)

    def test_trust_asks_on_a_terminal(self):
        self.write(".gatedsh.ini", "[rules]\nallow = make\n")
        for answer, verdict in [(b"\n", "ask"), (b"y\n", "allow")]:
            keyboard, terminal = pty.openpty()
            os.write(keyboard, answer)
            self.gatedsh("trust", stdin=terminal)
            os.close(keyboard)
            os.close(terminal)
            self.assertEqual(self.check("make")["verdict"], verdict)


class SessionAsUser(Session):
    unprivileged = True

    def test_an_unreadable_config_is_not_skipped(self):
        self.configure("[rules]\ndeny = ls\n").chmod(0)
        done = self.gate("ls")
        self.assertEqual(done.returncode, 125)
        self.assertIn("Permission denied", done.stderr)
