"""A sandbox gets the package managers' user settings, and never the credentials among them."""

import shutil
import unittest

from sandboxing import SandboxTest

HOST = "packages.example.invalid"
SECRET = "hunter2placeholder"
# Each file's settings, and the lines with credentials that a user may add to them.
SETTINGS = {
    ".npmrc": (
        f"registry=https://{HOST}/\nalways-auth=true\n",
        [f"//{HOST}/:_authToken={SECRET}", f"_auth = {SECRET}", f"; _password={SECRET}", f'key="{SECRET}"'],
    ),
    ".yarnrc": (f'registry "https://{HOST}/"\n', [f'"//{HOST}/:_authToken" "{SECRET}"']),
    ".yarnrc.yml": (f"npmRegistryServer: https://{HOST}\n", [f"npmAuthToken: {SECRET}", f"npmAuthIdent: a:{SECRET}"]),
    ".bunfig.toml": (f'[install.registry]\nurl = "https://{HOST}"\n', [f'token = "{SECRET}"']),
    ".config/pnpm/rc": (f"registry=https://{HOST}/\n", [f"//{HOST}/:_authToken={SECRET}"]),
    ".config/pip/pip.conf": (
        f"[global]\nindex-url = https://{HOST}/simple\n",
        [f"extra-index-url =\n  https://user:{SECRET}@{HOST}/b", f"proxy = http://{SECRET}@{HOST}"],
    ),
    ".config/uv/uv.toml": (f'index-url = "https://{HOST}"\n', [f'publish-url = "https://a:{SECRET}@{HOST}"']),
    ".cargo/config.toml": (f'[registries.own]\nindex = "sparse+https://{HOST}/"\n', [f'token = "{SECRET}"']),
    ".config/go/env": (f"GOPRIVATE={HOST}\n", [f"GOPROXY=https://user:{SECRET}@{HOST},direct"]),
    ".gradle/gradle.properties": (
        f"systemProp.http.proxyHost={HOST}\n",
        [f"ossrhPassword={SECRET}", f"gpr.key={SECRET}", f"signing.password : {SECRET}"],
    ),
    ".m2/settings.xml": (
        f"<settings><mirror><url>https://{HOST}</url></mirror></settings>\n",
        [
            f"<server><id>a</id><password>{SECRET}</password></server>",
            f"<gpg.passphrase>\n{SECRET}\n</gpg.passphrase>",
            f"<httpHeaders><property><value>{SECRET}</value></property></httpHeaders>",
            f"<!-- <password>{SECRET}</password> -->",
        ],
    ),
}


class UserSettings(SandboxTest):
    def setUp(self):
        super().setUp()
        self.require_workspace_sandbox()

    def read_in_sandbox(self, name):
        return self.auto(self.script(f"cat ~/{name}"))

    def test_file_without_credentials_is_unchanged(self):
        for name, (settings, _) in SETTINGS.items():
            with self.subTest(name=name):
                self.write(self.home / name, settings)
                self.assertEqual(self.succeeds(self.read_in_sandbox(name)), settings)

    def test_credentials_are_removed(self):
        for name, (settings, credentials) in SETTINGS.items():
            for credential in credentials:
                for newline in ("\n", "\r\n"):
                    with self.subTest(name=name, credential=credential, newline=newline):
                        self.write(self.home / name, f"{settings}{credential}\n".replace("\n", newline))
                        output = self.succeeds(self.read_in_sandbox(name))
                        self.assertTrue(output.startswith(settings), output)
                        self.assertNotIn(SECRET, output)

    def test_file_that_cannot_be_filtered_is_reported(self):
        files = [
            (".bunfig.toml", f'[install]\nregistry = {{ url = "https://{HOST}", token = "{SECRET}" }}\n'),
            (".cargo/config.toml", f'[registry]\ntoken = """\n{SECRET}"""\n'),
            (".gradle/gradle.properties", f"password=\\\n{SECRET}\n"),
            (".m2/settings.xml", f"<settings><password>{SECRET}"),
            (".yarnrc.yml", f"npmAuthToken: {SECRET}\n".encode("utf-16")),
        ]
        for name, content in files:
            with self.subTest(name=name):
                self.write(self.home / name, content)
                result = self.read_in_sandbox(name)
                self.assertEqual(result.stdout, "")
                self.assertRegex(result.stderr, f"blocked .*{name}")

    def test_token_inside_a_toolchain_is_not_printed(self):
        self.write(self.home / ".cargo/config.toml", "[build]\njobs = 2\n")
        self.assertEqual(self.check("cat ~/.cargo/config.toml")["verdict"], "allow")
        self.write(self.home / ".cargo/config.toml", f'[registry]\ntoken = "{SECRET}"\n')
        self.assertEqual(self.check("cat ~/.cargo/config.toml")["verdict"], "ask")
        self.assertNotIn(SECRET, self.gate("grep -r token ~/.cargo").stdout)

    @unittest.skipUnless(shutil.which("npm"), "npm is not installed")
    def test_npm_has_the_users_registry(self):
        settings, credentials = SETTINGS[".npmrc"]
        moved = self.home / "moved/npmrc"
        cases = [(self.home / ".npmrc", {}), (moved, {"npm_config_userconfig": str(moved)})]
        for path, env in cases:
            for content in (settings, settings + credentials[0]):
                self.write(path, content)
                # The first run of a program has its reads monitored, and the second does not.
                for command in ["npm config get registry", *[self.script("npm config get registry")] * 2]:
                    with self.subTest(path=path, content=content, command=command):
                        self.assertEqual(self.succeeds(self.auto(command, env=env)), f"https://{HOST}/\n")
            path.unlink()

    def test_variable_names_a_copy_without_credentials(self):
        for name, variable in [(".config/pip/pip.conf", "PIP_CONFIG_FILE"), (".config/go/env", "GOENV")]:
            settings, credentials = SETTINGS[name]
            self.write(self.home / name, settings + credentials[0])
            output = self.succeeds(self.auto(self.script(f'cat "${variable}"')))
            self.assertTrue(output.startswith(settings), output)
            self.assertNotIn(SECRET, output)


class UserSettingsUnprivileged(UserSettings):
    unprivileged = True
