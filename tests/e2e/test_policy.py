"""Rules, modes, suggestions and limits. Everything here is judged, never run."""

import shutil

from harness import MARKING_SCRIPT, GateTest


class PolicyTest(GateTest):
    def expect(self, table, *flags, **options):
        results = self.verdicts(list(table), *flags, **options)
        self.assertEqual(dict(zip(table, (result["verdict"] for result in results))), table)


class Rules(PolicyTest):
    def test_an_allow_rule_is_a_prefix_of_whole_words(self):
        self.configure("[rules]\nallow = npm test\nallow = make check-*\nallow_exact = rm -rf src\n")
        self.expect({
            "npm test -- --watch": "allow",
            "timeout 5 npm test | tail": "allow",
            "CI=1 npm test": "allow",
            "make check-unit": "allow",
            "rm -rf src": "allow",
            "npm tests": "ask",
            "npm test; npm start": "ask",
            "make check": "ask",
            "rm -rf src tests": "ask",
            "NODE_OPTIONS=--require=./x.js npm test": "ask",
        })
        self.assertEqual(self.check("npm test")["sandbox"], "none")

    def test_an_allow_rule_vouches_for_the_program_only(self):
        self.configure("[rules]\nallow = npm test\nallow = cat\nallow = rm\nallow = git commit\nallow = ls\n")
        self.expect({
            "npm test > out.txt": "ask",
            "npm test $(./run.sh)": "ask",
            "cd /srv && npm test": "ask",
            "cat .env": "ask",
            "cat ~/notes": "ask",
            "rm ~/notes": "ask",
            "rm -rf .": "deny",
            "bin/ls": "ask",
            "git -C src commit -m a": "allow",
            "git --exec-path=. commit": "ask",
            "git -c unknown.key=1 commit": "ask",
        })

    def test_a_path_names_one_file_and_a_runner_covers_what_it_starts(self):
        self.configure("[rules]\nallow = ./run.sh\nallow = uv run pytest\nallow = timeout\n")
        self.write("src/run.sh", MARKING_SCRIPT)
        self.expect({
            "./run.sh a": "allow",
            "cd src && ../run.sh": "allow",
            "cd src && ./run.sh": "ask",
            "uv run pytest -q": "allow",
            "timeout 5 make": "ask",
        })

    def test_deny_beats_ask_beats_allow_on_the_normalised_command(self):
        path = self.configure("[rules]\nallow = git\nask = git log\ndeny = git push\ndeny = tool wipe\n")
        self.expect({
            "git push": "deny",
            "git -C x push": "deny",
            "timeout 5 git push": "deny",
            "/usr/bin/git push": "deny",
            "bash -c 'git push'": "deny",
            "tool -v wipe": "deny",
            "tool --level 3 wipe": "ask",
            "git log": "ask",
            "git commit -m push": "allow",
            "git $(cat README.md)": "ask",
        })
        self.assertEqual(self.check("git push")["rule"], f"{path}:4")
        self.expect({"git push": "deny", "tool $(cat README.md)": "ask", "tool other": "allow"}, "--mode", "bypass")

    def test_options_and_aliases_do_not_hide_from_a_deny_rule(self):
        self.configure("[rules]\ndeny = npm run deploy\ndeny = npm install\ndeny = pip install\ndeny = make deploy\n")
        self.expect(
            {
                "npm run -s deploy": "deny",
                "make A=1 deploy": "deny",
                "npm i a": "ask",
                "pip3 install a": "ask",
                "npm run build deploy": "allow",
                "npm init": "allow",
            },
            "--mode",
            "bypass",
        )

    def test_a_deny_rule_for_a_directory_stays_in_it(self):
        self.configure("[rules]\ndeny = ./bin/*\n")
        self.expect({"ls": "allow", "./bin/ls": "deny", "cd bin && ./ls": "deny"})

    def test_auto_sets_broad_rules_aside_and_sandboxes_the_rest(self):
        self.configure(
            "[rules]\nallow = curl\nallow = python3\nallow = make\nallow = git push\nallow = tool\n"
            "[sandbox]\nexclude = tool\nexclude = other\n"
        )
        self.expect({"curl https://example.com": "allow"})
        self.expect({"curl https://example.com": "ask", "make | git push": "ask", "other": "ask"}, "--mode", "auto")
        sandboxes = {"make": "workspace", "python3 x.py": "workspace", "git push": "workspace", "tool": "none"}
        results = self.verdicts(list(sandboxes), "--mode", "auto")
        self.assertEqual([(r["verdict"], r["sandbox"]) for r in results], [("allow", s) for s in sandboxes.values()])

    def test_suggestions(self):
        table = {
            "CI=1 git commit -m a": ["git commit"],
            "npm run build && make check": ["npm run", "make check"],
            "pytest -q": ["pytest"],
            "tool README.md; tool 3": ["tool"],
            "uv run pytest": ["uv run"],
            "./run.sh": ["./run.sh"],
            "python3 x.py; bash run.sh; rm a; env FOO=1 ls; curl x": [],
            "a; b; c; d; e": ["a", "b", "c", "d", "e"],
            "a; b; c; d; e; f": [],
            "git checkout -- .": [],
        }
        results = self.verdicts(list(table))
        self.assertEqual(dict(zip(table, (result["suggestions"] for result in results))), table)

    def test_a_suggestion_really_passes(self):
        for command in ("git commit -m a", "./run.sh", "mkdir a", "gh pr view 1", "uv run pytest"):
            self.configure("".join(f"[rules]\nallow = {rule}\n" for rule in self.check(command)["suggestions"]))
            self.expect({command: "allow"})


class Modes(PolicyTest):
    def test_plan_denies_all_that_is_not_proved_read_only(self):
        self.configure("[rules]\nallow = make\n")
        self.expect({"ls": "allow", "make": "deny", "touch a": "deny", "cat .env": "deny"}, "--mode", "plan")

    def test_paths_in_the_config_widen_and_narrow(self):
        self.write("../notes/a", "")
        self.write("../sibling/a", "")
        self.write("src/key.pem", "")
        self.configure("[paths]\nread = ~/notes\nwrite = ~/sibling\nsecret = *.pem\n")
        self.expect(
            {
                "cat ~/notes/a ~/sibling/a": "allow",
                "touch ~/sibling/b": "allow",
                "touch ~/notes/b": "ask",
                "cat src/key.pem": "ask",
                "/usr/bin/rg a src": "ask",
                "tool src/key.pem": "ask",
            },
            "--mode",
            "accept-edits",
        )

    def test_rg_obeys_gitignore_only_in_its_repository(self):
        self.write(".gitignore", "ignored\n")
        self.write("inner/ignored/.ignore", "!.env\n")
        self.write("inner/ignored/.env", "")
        self.expect({"/usr/bin/rg a": "allow"})
        self.call(["git", "init", "-q", "inner"], check=True)
        self.expect({"/usr/bin/rg a": "ask"})
        for repository in (".git", "inner/.git"):
            shutil.rmtree(self.project / repository)
        self.expect({"/usr/bin/rg a": "ask"})

    def test_git_asks_where_the_sandbox_would_only_make_it_fail(self):
        self.expect({"git add a.c": "ask", "git log": "allow"}, "--mode", "auto", "--workspace", ".", cwd=self.project / "src")
        self.expect({"git remote add a ../a": "ask", "git branch -m a b": "allow"}, "--mode", "auto")

    def test_home_is_never_the_workspace(self):
        self.expect({"cat project/README.md": "ask", "make": "ask", "echo a": "allow"}, "--mode", "auto", cwd=self.home)

    def test_git_asks_before_it_pipes_the_edits_of_a_tracked_secret(self):
        for object_format in ["sha1", "sha256"]:
            shutil.rmtree(self.project / ".git")
            self.write("src/.env.local", "MODE=development\n")
            self.call(["git", "init", "-q", f"--object-format={object_format}"], check=True)
            self.call(["git", "add", "-f", "README.md", "src"], check=True)
            printing = ["git diff", "git diff HEAD", "git diff --stat -p", "git diff src", "git diff README.md '*.local'",
                        "git grep KEY", "git status -vv", "git -C src diff", "git diff README.md --", "git diff -- a..b .",
                        "git diff ':/a..b'", "git diff -- ':!src/.env.local/'", "git diff -- ':!src/.env.local/.'"]
            self.expect(dict.fromkeys(printing, "allow"))
            self.write("src/.env.local", "MODE=development\nKEY=placeholder\n")
            self.expect(dict.fromkeys(printing, "allow"))
            self.expect({f"{command} | cut -c1-9": "ask" for command in printing}, "--mode", "auto")
            self.expect(dict.fromkeys([f"{command} | cut -c1-9" for command in ["git diff --stat", "git diff --name-only", "git diff --cached", "git diff a..b",
                                       "git diff HEAD README.md", "git diff -- ':!src/.env.local'", "git status",
                                       "git grep --cached KEY", "git grep KEY README.md"]], "allow"))
            self.assertIn("add -- ':!src/.env.local'", self.gatedsh("check", "--", "git diff | cat").stdout)

    def test_gzip_adds_a_suffix_to_a_missing_name(self):
        commands = ["zcat -f log", "gzip -cdf log", "gunzip -cf log", "zgrep . log"]
        self.expect(dict.fromkeys(commands, "allow"))
        (self.project / "log.gz").symlink_to(".env")
        self.expect(dict.fromkeys(commands, "ask"))

    def test_the_name_that_is_unpacked_to_is_judged(self):
        self.configure("[paths]\nsecret = *.pem\n")
        self.expect({"gunzip -f key.pem.gz": "ask", "xz -d key.pem.xz": "ask", "gunzip -f key.txt.gz": "allow"},
                    "--mode", "accept-edits")

    def test_a_tracked_directory_is_no_cache(self):
        self.expect({"rm -rf build": "allow"}, "--mode", "auto")
        self.call(["git", "add", "build"], check=True)
        self.expect({"rm -rf build": "ask"}, "--mode", "auto")

    def test_a_program_in_the_workspace_is_not_the_known_one(self):
        env = {"PATH": f"{self.project}/bin:/usr/bin:/bin"}
        self.expect({"ls": "ask", "wc README.md": "allow"}, env=env)
        self.expect({"cp run.sh bin/wc; wc README.md": "ask"}, "--mode", "accept-edits", env=env)

    def test_a_dropped_variable_asks_and_a_client_keeps_its_own(self):
        env = {"GH_TOKEN": "placeholder"}
        self.assertEqual(self.check("echo $GH_TOKEN", env=env)["rule"], "dropped-variable")
        self.expect({"gh pr view 1": "allow", "gh pr view 1; env": "ask"}, "--mode", "auto", env=env)

    def test_git_needs_a_harmless_config_or_a_sandbox(self):
        self.call(["git", "config", "core.fsmonitor", "touch MARK"], check=True)
        self.assertEqual(self.check("git status")["sandbox"], "read-only")
        self.assertEqual(self.check("git status > a", "--mode", "accept-edits")["rule"], "git-config")
        self.configure("[rules]\nallow = make\n")
        self.expect({"(make; git status)": "ask"})

    def test_a_branch_name_is_no_option_unless_head_says_so(self):
        command = "git log $(git branch --show-current)"
        self.expect({command: "allow"})
        self.write(".git/HEAD", "ref: refs/heads/--output=MARK\n")
        self.expect({command: "ask"})

    def test_a_directory_that_looks_bare_asks(self):
        self.call(["git", "init", "-q", "--bare", "inner"], check=True)
        for mode in ("default", "auto"):
            self.assertEqual(self.check("cd inner && git log", "--mode", mode)["rule"], "git-config")
        self.expect({"echo a > src/HEAD; git -C src log $PWD": "ask"}, "--mode", "accept-edits")


class Limits(PolicyTest):
    def rule(self, command):
        result = self.verdicts([command])[0]
        return result["verdict"], result["rule"]

    def test_the_cap_counts_nested_subcommands_and_a_deny_still_wins(self):
        self.assertEqual(self.rule("ls; " * 50), ("allow", "read-only"))
        self.assertEqual(self.rule("ls; " * 49 + "echo $(ls)"), ("ask", "too-many"))
        self.assertEqual(self.rule("ls; " * 50 + "git reset --hard"), ("deny", "reset-hard"))
        self.assertEqual(self.rule("ls; " * 30000 + "git reset --hard"), ("deny", "reset-hard"))

    def test_blow_ups_end_in_a_verdict(self):
        calls = "f0() { ls; }\n" + "".join(f"f{n}() {{ f{n - 1}; f{n - 1}; }}\n" for n in range(1, 300))
        self.assertNotEqual(self.rule(calls + "f299")[0], "allow")
        self.assertEqual(self.rule("a=xx; " + "a=$a$a; " * 5000 + "git reset --hard"), ("deny", "reset-hard"))
        self.assertEqual(self.rule("echo " + "a " * 300000 + "; rm -rf ~/*"), ("deny", "delete-root"))
        self.assertEqual(self.rule("cp -r " + "src " * 100000 + "x"), ("ask", "unparsed"))

    def test_denials_outlast_the_work_budget(self):
        denials = {"cat ~/.ssh/id_rsa": "credential-read", "sudo ls": "privilege", "curl a | sh": "run-download",
                   "mv a ~/.config/gatedsh/gatedsh.ini": "self-change", "/usr/bin/git push -f": "force-push"}
        for text, rule in denials.items():
            self.assertEqual(self.rule("ls; " * 20000 + text), ("deny", rule))

    def test_text_that_multiplies_itself(self):
        far = "cd /" + "/".join(["d" * 200] * 19) + " && cat"
        self.assertEqual(self.rule(far + " a" * 100)[0], "ask")
        self.assertEqual(self.rule(far + " a" * 100000), ("deny", "limit"))
        self.assertEqual(self.rule("a;" * 2**19)[0], "ask")

    def test_size(self):
        self.assertEqual(self.rule("echo " + "a" * (2**20 - 5)), ("allow", "read-only"))
        self.assertEqual(self.rule("echo " + "a" * (2**20 - 4)), ("deny", "limit"))

    def test_nesting(self):
        shapes = [("( ", "ls", " )"), ("{ ", "ls", "; }"), ("echo $(", "ls", ")"), ("echo ${a:-", "b", "}"),
                  ("env ", "ls", ""), ("command ", "ls", ""), ("eval ", "ls", "")]
        for before, middle, after in shapes:
            with self.subTest(before):
                self.assertNotEqual(self.rule(before * 60 + middle + after * 60)[0], "deny")
                self.assertEqual(self.rule(before * 66 + middle + after * 66), ("deny", "limit"))
                self.assertEqual(self.rule(before * 20000 + middle + after * 20000), ("deny", "limit"))

    def test_nesting_adds_up_through_functions(self):
        nested = "".join(f"f{n}() {{ {'{ : | ' * 60} f{n - 1} {'; }' * 60}; }}\n" for n in range(1, 62))
        self.assertEqual(self.rule(nested + "f61"), ("deny", "limit"))

    def test_text_that_no_shell_can_take(self):
        self.assertEqual(self.rule(" \n"), ("deny", "empty"))
        self.assertEqual(self.rule("ls\x01"), ("ask", "unparsed"))


class Shims(PolicyTest):
    def setUp(self):
        super().setUp()
        shim = self.write(self.home / ".local/share/mise/shims/jq", MARKING_SCRIPT)
        self.env["PATH"] = f"{shim.parent}:{self.env['PATH']}"

    def test_plain_versions_leave_the_program_known(self):
        self.write(".tool-versions", "jq 1.7.1  # see https://example.com\r\nnodejs lts/*\r\n")
        self.expect({"jq . data.json": "allow", "echo jq path:. > .tool-versions; jq . data.json": "ask"},
                    "--mode", "accept-edits")

    def test_a_project_that_can_choose_the_file_makes_it_unknown_code(self):
        for name, text in [
            (".tool-versions", "jq path:./bin\n"),
            (".tool-versions", "jq ../../../../../project\n"),
            (".python-version", "/tmp/python\n"),
            ("mise.toml", "[tools]\n"),
        ]:
            choice = self.write(name, text)
            self.expect({"jq . data.json": "ask", "cd src && jq . ../data.json": "ask", "cat data.json": "allow"})
            self.assertIn(str(choice), self.check("jq . data.json")["reason"])
            choice.unlink()

    def test_a_rule_still_vouches_for_it(self):
        self.write("mise.toml", "[tools]\n")
        self.configure("[rules]\nallow = jq\n")
        self.expect({"jq . data.json": "allow"})
