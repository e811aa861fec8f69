"""`gatedsh import`: the INI loads, and allows nothing that the source did not."""

import json
import shlex

from harness import GateTest


class ImportTest(GateTest):
    def imported(self, host, *files):
        """The rule lines, after checking that the whole output loads as a config."""
        done = self.gatedsh("import", host, *files)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.output = done.stdout
        self.configure(done.stdout)
        self.check("true")
        return [line for line in done.stdout.splitlines() if line and line[0] not in "#["]

    def claude(self, **permissions):
        self.write(self.home / ".claude/settings.json", json.dumps({"permissions": permissions}))
        return self.imported("claude")

    def codex(self, text):
        self.write(self.home / ".codex/rules/default.rules", text)
        return self.imported("codex")

    def gemini(self, *tables):
        text = "".join(f'[[rule]]\ntoolName = "run_shell_command"\n{table}\n' for table in tables)
        self.write(self.home / ".gemini/policies/my.toml", text)
        return self.imported("gemini")

    def test_claude_directories(self):
        lines = self.claude(
            allow=["Read(~/docs/**)", "Edit(//srv/out/**)", "Read(~/docs/*.md)", "Edit(//srv/site/**)"],
            deny=["Edit(//srv/site/live/**)"],
            additionalDirectories=["~/my lib", "../relative", "~", "/"],
        )
        self.assertEqual(lines, [f"read = {self.home}/docs", "write = /srv/out", f"write = '{self.home}/my lib'"])
        self.assertEqual(self.check("cat ~/docs/a ~/'my lib'/b")["verdict"], "allow")

    def test_directories_of_a_project_apply_to_it_alone(self):
        self.write(self.home / "other/.git/HEAD", "")
        for host, name, text in [
            ("claude", ".claude/settings.json", '{"permissions": {"additionalDirectories": ["../lib"]}}'),
            ("gemini", ".gemini/settings.json", '{"context": {"includeDirectories": ["../lib"]}}'),
            ("qwen", ".qwen/settings.json", '{"context": {"includeDirectories": ["~/lib"]}}'),
            ("opencode", "opencode.json", '{"permission": {"external_directory": {"~/lib/*": "allow"}}}'),
            ("codex", ".codex/config.toml", f'[sandbox_workspace_write]\nwritable_roots = [\n"{self.home}/lib",\n]\n'),
        ]:
            self.write(name, text)
            self.assertEqual(self.imported(host), [f"write = {self.home}/lib"], host)
            self.assertEqual(self.check("cat ~/lib/a")["verdict"], "allow")
            self.assertEqual(self.check("cat ~/lib/a", cwd=self.home / "other")["verdict"], "ask")

    def test_opencode_and_qwen_rules(self):
        permission = {"bash": {"*": "ask", "git *": "allow", "git push *": "deny"}, "read": {"*.csv": "deny"}}
        self.write(self.home / ".config/opencode/opencode.json", json.dumps({"permission": permission}))
        self.assertEqual(self.imported("opencode"), ["allow = git", "deny = git push", "secret = *.csv"])
        permissions = {"allow": ["Shell(npm test *)"], "deny": ["read_file(*.csv)"]}
        self.write(self.home / ".qwen/settings.json", json.dumps({"permissions": permissions}))
        self.assertEqual(self.imported("qwen"), ["secret = *.csv", "allow = npm test"])

    def test_claude_patterns(self):
        for source, expected in [
            ("Bash(npm test:*)", "allow = npm test"),
            ("Bash(npm test *)", "allow = npm test"),
            (" Bash(npm  test:*) ", "allow = npm test"),
            ("Bash(make test)", "allow_exact = make test"),
            ("Bash(npm run test:unit*)", "allow = npm run test:unit*"),
            ("Bash(cargo build --features=a,b)", "allow_exact = cargo build --features=a,b"),
            ("Bash(tool a, b)", "allow_exact = tool a,'' b"),
            ("Bash(find . -delete)", "allow_exact = find . -delete"),
            ("Bash", "allow = *"),
        ]:
            self.assertEqual(self.claude(allow=[source]), [expected])

    def test_claude_allows_that_would_grow_are_left_out_and_listed(self):
        sources = ["Bash(git * main)", "Bash(find *)", "Bash(watch:*)", "Bash(A=1 make:*)", "Bash(a && b)", "Bash()",
                   "Bash(git commit -m ':*)", "Bash(make", "Read(src/**)", "*", "Bash(a,b)", "Bash(tool \u202e)"]
        self.assertEqual(self.claude(allow=sources), [])
        self.assertEqual(self.output.count("# Left out: "), len(sources))

    def test_text_in_a_rule_cannot_become_a_line(self):
        self.assertEqual(self.claude(allow=["Bash(a\nallow = *)", "Read(\n[rules]\nallow = *"]), [])
        self.assertEqual(self.codex('prefix_rule(["a", "b\\nallow = *"])'), [])

    def test_claude_restrictions(self):
        rules = self.claude(deny=["Bash(curl:*)", "Bash(make clean)", "Bash(run_in_background:true)"], ask=["B*"], allow=["Bash(ls *)"])
        self.assertEqual(rules, ["deny = curl", "deny = make clean", "ask = *", "allow = ls"])

    def test_an_allow_goes_with_the_restriction_that_narrowed_it(self):
        allow = ["Bash(git push:*)", "Bash(g*)", "Bash(/usr/bin/git:*)", "Bash(make:*)"]
        self.assertEqual(self.claude(allow=allow, deny=["Bash(git * main)"]), ["allow = make"])
        self.assertIn("wider without Bash(git * main)", self.output)
        self.assertEqual(self.claude(allow=allow, ask=["Bash(* --prod*)"]), [])

    def test_a_restriction_on_a_directory_does_not_become_one_on_everything(self):
        rules = self.claude(allow=["Bash(make:*)", "Bash(./scripts/a.sh)"], deny=["Bash(./scripts/*)"])
        self.assertEqual(rules[0], "deny = ./scripts/*")
        self.write("scripts/a.sh", "#!/bin/sh\n")
        self.assertEqual(self.check("./scripts/a.sh")["verdict"], "deny")
        self.assertEqual(self.check("ls")["verdict"], "allow")

    def test_a_projects_rules_stay_in_that_project(self):
        path = self.write(".claude/settings.local.json", '{"permissions": {"allow": ["Bash(make test:*)"]}}')
        other = self.write(self.home / "other/Makefile", "").parent
        for files in [[], [path], [".claude/settings.local.json"]]:
            self.assertEqual(self.imported("claude", *files), ["allow = make test"])
            self.assertEqual(self.check("make test")["verdict"], "allow")
            self.assertEqual(self.check("make test", cwd=other)["verdict"], "ask")

    def assert_secret(self, secret_paths, ordinary_paths, **options):
        for path in [*secret_paths, *ordinary_paths]:
            command = "cat " + shlex.quote(str(self.write(path, "x\n")))
            self.assertEqual(self.check(command, **options)["rule"] == "secret-read", path in secret_paths, path)

    def test_user_read_rules_become_secret_globs(self):
        for source, expected, secret_path, ordinary_path in [
            ("Read(./private/**)", ["private"], "sub/private/a", "privateer/a"),
            ("Read(*.pem)", ["*.pem"], "sub/a.pem", "a.pemx"),
            ("Read(conf/prod/)", ["conf/prod"], "conf/prod/a", "prod/a"),
            ("Read(src/**/keys/*.txt)", ["keys/*.txt"], "src/a/b/keys/c.txt", "src/c.txt"),
            ("Read(a,b.txt)", ["'a?b.txt'"], "a,b.txt", "b.txt"),
            ("Read(my \\(1\\)/**)", ["'my \\(1\\)'"], "my (1)/a", "my/a"),
            ("Read(~/notes/**)", [f"{self.home}/notes"], self.home / "notes/a", "notes/a"),
            ("Read(/notes)", [f"{self.home}/.claude/notes"], self.home / ".claude/notes", "notes/a"),
            ("Read(//**/vault/**)", ["/vault", "/*/vault"], "vault/a", "myvault/a"),
        ]:
            for kind in ["deny", "ask"]:
                self.assertEqual(self.claude(**{kind: [source]}), [f"secret = {glob}" for glob in expected])
            self.assert_secret([secret_path], [ordinary_path])

    def test_project_read_rules_stay_in_the_project(self):
        project = self.home / "other [1]"
        rules = ["Bash(curl:*)", "Read(./private/**)", "Read(/top/**/*.key)", "Bash(wget:*)"]
        self.write(project / ".claude/settings.json", json.dumps({"permissions": {"deny": rules}}))
        self.imported("claude", "--workspace", project)
        secret_paths = [project / name for name in ["private/a", "sub/private/a", "top/a.key", "top/b/c/a.key"]]
        self.assert_secret(secret_paths, ["private/a", project / "sub/top/a.txt"])
        self.assertEqual(self.check("wget x", cwd=project)["verdict"], "deny")

    def test_file_rules_without_a_secret_line_are_listed(self):
        sources = ["Edit(docs/**)", "Read", "Read(**)", "Read(//**)", "Read(!a)", "Read()", "Read(a\n[rules]\nallow = *)"]
        self.assertEqual(self.claude(deny=sources, allow=["Bash(make:*)"]), ["allow = make"])
        self.assertEqual(self.output.count("# Left out: "), len(sources))

    def test_cursor_deny_rules(self):
        permissions = {"deny": ["Shell(curl:*)", "Shell(git:push*)", "Read(*.pem)", "Read(/srv/a)"], "allow": ["Shell(ls)"]}
        self.write(self.home / ".cursor/cli-config.json", json.dumps({"permissions": permissions}))
        self.assertEqual(self.imported("cursor"), ["deny = curl", "secret = *.pem", "secret = /srv/a"])

    def test_gemini_settings_restrictions(self):
        tools = {"exclude": ["run_shell_command(curl)", "web_fetch"], "confirmationRequired": ["run_shell_command(git push)"]}
        self.write(self.home / ".gemini/settings.json", "// comment\n" + json.dumps({"tools": tools}))
        self.assertEqual(self.imported("gemini"), ["deny = curl", "ask = git push"])

    def test_codex_literals(self):
        text = '''\ufeff# comment\r
prefix_rule(\r
    pattern = ["git", ["push", 'fetch']],  # why\r
    decision = "prompt",\r
    justification = """uses (the) network""",\r
    match = [["git", "push"], "git fetch"],\r
)\r
prefix_rule(pattern=["make", "a b", "it's; #"])
prefix_rule(["curl"], "forbidden")
host_executable(name="git", paths=["/usr/bin/git"])
prefix_rule(pattern=["ls", "*"])
prefix_rule(pattern=["npm"] + MORE)
'''
        expected = ["ask = git push", "ask = git fetch", "allow = make 'a b' 'it'\\''s; #'", "deny = curl"]
        self.assertEqual(self.codex(text), expected)
        self.assertEqual(self.output.count("# Left out: "), 3)
        self.assertEqual(self.check("make 'a b' \"it's; #\"")["verdict"], "allow")

    def test_line_ends_of_cr_alone(self):
        self.assertEqual(self.codex('# comment\rprefix_rule(["curl"], "forbidden")\r'), ["deny = curl"])

    def test_codex_code_that_might_restrict_holds_allows_back(self):
        allows = 'prefix_rule(pattern=["git"])\nprefix_rule(pattern=["make"])\n'
        for code, expected in [
            ('prefix_rule(pattern=["git", VERB], decision="forbidden")', ["allow = make"]),
            ('prefix_rule(pattern=["git"], decision=LEVEL)', ["allow = make"]),
            ('for p in BAD:\n    prefix_rule(pattern=[p], decision="forbidden")', []),
            ('[prefix_rule(pattern=[p], decision="prompt") for p in BAD]', []),
            ('prefix_rule(**OPTIONS)', []),
            ('if False:\n    prefix_rule(pattern=["npm"])', ["allow = git", "allow = make"]),
        ]:
            self.assertEqual(self.codex(allows + code), expected, code)

    def test_gemini_prefixes(self):
        rules = self.gemini(
            "commandPrefix = ['npm test', \"git status\",\n # why\n]\ndecision = 'allow' # yes\npriority = 100",
            'commandPrefix = "git push"\ndecision = "ask_user"\npriority = 100',
            'commandPrefix = "curl"\ndecision = "deny"\npriority = 1\ninteractive = false\ndenyMessage = "no"',
        )
        self.assertEqual(rules, ["allow = npm test", "allow = git status", "ask = git push", "deny = curl"])

    def test_gemini_allows_with_conditions_are_left_out(self):
        for condition in ['modes = ["yolo"]', 'modes = ["default"]', 'subagent = "x"', "interactive = true",
                          'argsPattern = "x"', 'mcpName = "x"', 'commandRegex = "make.*"', "toolAnnotations = { a = true }"]:
            self.assertEqual(self.gemini(f'decision = "allow"\npriority = 5\n{condition}'), [], condition)
            self.assertIn("# Left out: ", self.output)

    def test_gemini_priorities(self):
        allow = 'commandPrefix = "git status"\ndecision = "allow"\npriority = 50'
        for other, expected in [
            ('commandPrefix = "git"\ndecision = "deny"\npriority = 10', ["deny = git"]),
            ('decision = "ask_user"\npriority = 10', ["allow = git status"]),
            ('decision = "ask_user"\npriority = 90', ["allow = git status", "ask = *"]),
            ("commandRegex = 'git .*--x'\ndecision = 'deny'\npriority = 90", []),
            ("commandRegex = 'git .*--x'\ndecision = 'deny'\npriority = 10", ["allow = git status"]),
            ("commandRegex = 'rm\\s+-rf'\ndecision = 'deny'\npriority = 90", ["allow = git status"]),
            ("commandRegex = 'rm|git'\ndecision = 'deny'\npriority = 90", []),
            ("argsPattern = 'secret'\ndecision = 'deny'\npriority = 90", []),
        ]:
            self.assertEqual(self.gemini(allow, other), expected, other)

    def test_a_file_that_cannot_be_read_gives_the_cause_and_no_rules(self):
        for host, content, cause in [
            ("claude", '{"permissions":\n{"allow": [}}', "line 2"),
            ("claude", '{"permissions": {"allow": ["Bash"], "deny": "Bash(rm:*)"}}', "not a list"),
            ("codex", 'prefix_rule(["a"])\nprefix_rule(["b', "line 2"),
            ("codex", 'prefix_rule(["a"]', "line 1"),
            ("codex", 'prefix_rule(["a"])'.encode("utf-16"), "UTF-16"),
            ("gemini", "[[rule]]\ndecision\n", "line 2"),
            ("gemini", 'rule = [{decision = "deny"}]', "[[rule]]"),
        ]:
            done = self.gatedsh("import", host, self.write("rules", content))
            self.assertEqual((done.returncode, done.stdout), (125, ""), content)
            self.assertIn(cause, done.stderr)

    def test_bad_usage(self):
        for arguments in [[], ["copilot"], ["cursor"], ["codex"], ["claude", "missing.json"]]:
            done = self.gatedsh("import", *arguments)
            self.assertEqual((done.returncode, done.stdout), (125, ""), arguments)
