"""A real agent in a scratch home, with the test in the role of its model.

    @for_each_agent()
    class ReadTest(AgentTest):
        def test_read(self):
            self.install_hook()
            session = self.start_agent(never_prompts=True)
            self.assertIn("two", session.run_shell("cat README.md"))

An agent takes seconds to start, so a test sends several calls through one session.
"""

import json
import os
import queue
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from consent_support import ConsentTest
from drivers import DRIVERS, AgentOptions, Driver, Launch
from harness import NOBODY
from scripted_model import ScriptedModel, ToolCall

INSTALL_DIRECTORY = Path(os.environ["AGENTS_DIRECTORY"])
SELECTED_AGENTS = os.environ.get("AGENTS", "").split() or list(DRIVERS)
CALL_TIMEOUT_SECONDS = 180
# $1 is bound to $2, which the test's user can reach. /tmp is private, since the agents keep state there.
MOUNT_SCRIPT = 'mount --bind "$1" "$2" && mount -t tmpfs tmpfs /tmp && shift 2 && exec "$@"'


class AgentSession:
    """One headless run of an agent. Each call returns the text that the model receives as its result."""

    def __init__(self, driver: Driver, model: ScriptedModel, process: subprocess.Popen, log_path: Path) -> None:
        self.driver, self.model, self.process, self.log_path = driver, model, process, log_path
        self.call_count = 0

    def call_tool(self, name: str, arguments: dict[str, Any] | str, namespace: str | None = None) -> str:
        self.call_count += 1
        self.model.calls.put(ToolCall(f"call_{self.call_count}", name, arguments, namespace))
        deadline = time.monotonic() + CALL_TIMEOUT_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                return self.model.results.get(timeout=0.1)
            except queue.Empty:
                continue
        raise AssertionError(
            f"{self.driver.name} (exit status {self.process.poll()}) sent no result for {name} {arguments!r}:\n"
            + self.log_path.read_text(errors="replace")[-4000:]
        )

    def run_shell(self, command: str, **extra_arguments: Any) -> str:
        return self.call_tool(self.driver.shell_tool, self.driver.create_shell_arguments(command) | extra_arguments)

    def close(self) -> None:
        """End the agent's PID namespace, and with it everything that the agent started."""
        self.process.kill()
        self.process.wait()
        self.model.calls.put(None)
        self.model.shutdown()
        self.model.server_close()


def merge_json(target: dict[str, Any], source: dict[str, Any]) -> dict[str, Any]:
    for key, value in source.items():
        is_nested = isinstance(value, dict) and isinstance(target.get(key), dict)
        target[key] = merge_json(target[key], value) if is_nested else value
    return target


class AgentTest(ConsentTest):
    unprivileged = True
    driver: Driver

    def setUp(self) -> None:
        if os.environ.get("AGENTS_ARE_ISOLATED") != "1":
            self.fail("start the tests with tests/agents/run, which isolates them from the network")
        super().setUp()
        self.require_workspace_sandbox()

    def install_hook(self, *flags: str) -> None:
        done = self.gatedsh("init", self.driver.name, *flags)
        self.assertEqual(done.returncode, 0, done.stderr)

    def merge_settings(self, path: Path, members: dict[str, Any]) -> None:
        current = json.loads(path.read_text()) if path.exists() else {}
        self.write(path, json.dumps(merge_json(current, members), indent=2) + "\n")

    def start_agent(self, environment: dict[str, str] | None = None, **options: Any) -> AgentSession:
        """Start the agent in the project. `options` are the members of AgentOptions."""
        model = ScriptedModel()
        launch = self.driver.create_launch(self.home, self.project, model.url, AgentOptions(**options))
        for path, content in launch.files.items():
            (self.write if isinstance(content, str) else self.merge_settings)(path, content)
        launch.environment |= environment or {}
        log_path = self.root / "agent.log"
        session = AgentSession(self.driver, model, self.spawn_isolated(launch, log_path), log_path)
        self.addCleanup(session.close)
        return session

    def spawn_isolated(self, launch: Launch, log_path: Path) -> subprocess.Popen:
        mount_point = self.root / "agents"
        mount_point.mkdir(exist_ok=True)
        program = min(
            INSTALL_DIRECTORY.glob("node_modules/" + (self.driver.program_glob or f".bin/{self.driver.name}"))
        )
        program_directory = mount_point / program.parent.relative_to(INSTALL_DIRECTORY)
        search_path = f"{program_directory}:{self.env['PATH']}:{Path(shutil.which('node')).resolve().parent}"
        variables = self.env | {"PATH": search_path, "SHELL": "/bin/bash"} | launch.environment
        user = [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"] if self.switches_user else []
        argv = [
            *("unshare", "--mount", "--pid", "--mount-proc", "--kill-child"),
            *("sh", "-c", MOUNT_SCRIPT, "sh", INSTALL_DIRECTORY, mount_point),
            # A change of user clears the parent-death signal, on which --kill-child relies.
            *("setpriv", *user, "--inh-caps=-all", "--ambient-caps=-all", "--pdeathsig=KILL"),
            *("env", "-i", *(f"{name}={value}" for name, value in variables.items())),
            # As PID 1, the shell reaps orphans. The agents do not.
            *("sh", "-c", '"$@"; exit', "sh", *launch.argv),
        ]
        with log_path.open("w") as log:
            return subprocess.Popen(argv, cwd=self.project, stdin=subprocess.DEVNULL, stdout=log, stderr=log)


def for_each_agent(*names: str) -> Callable[[type[AgentTest]], None]:
    """Replace a test class with one for each selected agent among `names` (default: all), as in `ClaudeReadTest`."""

    def create_classes(template: type[AgentTest]) -> None:
        for name in SELECTED_AGENTS:
            if name in (names or DRIVERS):
                class_name = name.capitalize() + template.__name__
                members = {"driver": DRIVERS[name], "__module__": template.__module__}
                setattr(sys.modules[template.__module__], class_name, type(class_name, (template,), members))

    return create_classes


if unknown_names := set(SELECTED_AGENTS) - set(DRIVERS):
    raise ValueError(f"AGENTS names {sorted(unknown_names)}, expected some of {list(DRIVERS)}")
