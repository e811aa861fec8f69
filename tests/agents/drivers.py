"""How each agent is configured and started headless, and what its shell tool is called."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

API_KEY = "placeholder-key"
PROMPT = "go"


@dataclass
class AgentOptions:
    """`never_prompts` selects the mode that runs everything. Otherwise a prompt is a refusal, as no user is there."""

    never_prompts: bool = False
    has_own_sandbox: bool = False
    arguments: list[str] = field(default_factory=list)


@dataclass
class Launch:
    argv: list[str]
    environment: dict[str, str]
    # Text, or members to merge into the file's JSON object.
    files: dict[Path, str | dict[str, Any]] = field(default_factory=dict)


class Driver:
    name: str
    shell_tool: str
    persists_cwd = False
    add_directory_option = "--add-dir"
    # Below node_modules. Some launchers in .bin only work after an install script, and none is run.
    program_glob: str | None = None

    def create_launch(self, home: Path, project: Path, model_url: str, options: AgentOptions) -> Launch:
        raise NotImplementedError

    def create_shell_arguments(self, command: str) -> dict[str, Any]:
        return {"command": command, "description": "test"}


class ClaudeDriver(Driver):
    name = "claude"
    shell_tool = "Bash"
    program_glob = "@anthropic-ai/claude-code-linux-*/claude"
    persists_cwd = True

    def create_launch(self, home: Path, project: Path, model_url: str, options: AgentOptions) -> Launch:
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [API_KEY]},
            "projects": {str(project): {"hasTrustDialogAccepted": True}},
        }
        settings = {"sandbox": {"enabled": True, "failIfUnavailable": True}} if options.has_own_sandbox else {}
        environment = {
            "ANTHROPIC_BASE_URL": model_url,
            "ANTHROPIC_API_KEY": API_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
        }
        mode = "bypassPermissions" if options.never_prompts else "manual"
        return Launch(
            ["claude", "-p", PROMPT, "--permission-mode", mode, *options.arguments],
            environment,
            {home / ".claude.json": state, home / ".claude/settings.json": settings},
        )


class CodexDriver(Driver):
    """`codex exec` never prompts. Its sandbox is all that an option changes."""

    name = "codex"
    shell_tool = "exec_command"

    def create_launch(self, home: Path, project: Path, model_url: str, options: AgentOptions) -> Launch:
        config = (
            'model = "mock"\nmodel_provider = "mock"\ncheck_for_update_on_startup = false\n'
            "[analytics]\nenabled = false\n"
            f'[model_providers.mock]\nname = "mock"\nbase_url = "{model_url}/v1"\n'
            'wire_api = "responses"\nenv_key = "MOCK_API_KEY"\n'
            f'[projects.{json.dumps(str(project))}]\ntrust_level = "trusted"\n'
        )
        sandbox = "workspace-write" if options.has_own_sandbox else "danger-full-access"
        return Launch(
            ["codex", "exec", "--dangerously-bypass-hook-trust", "-s", sandbox, *options.arguments, "--", PROMPT],
            {"MOCK_API_KEY": API_KEY},
            {home / ".codex/config.toml": config},
        )

    def create_shell_arguments(self, command: str) -> dict[str, Any]:
        return {"cmd": command, "yield_time_ms": 30000}


class GeminiDriver(Driver):
    """Headless, Gemini CLI offers its shell tool only where it would not prompt."""

    name = "gemini"
    add_directory_option = "--include-directories"
    shell_tool = "run_shell_command"

    def create_launch(self, home: Path, project: Path, model_url: str, options: AgentOptions) -> Launch:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False},
        }
        approval = ["--yolo"] if options.never_prompts else ["--allowed-tools", self.shell_tool]
        return Launch(
            ["gemini", "-m", "gemini-2.5-flash", *approval, *options.arguments, "-p", PROMPT],
            {"GEMINI_API_KEY": API_KEY, "GOOGLE_GEMINI_BASE_URL": model_url},
            {
                home / ".gemini/settings.json": settings,
                home / ".gemini/trustedFolders.json": {str(project): "TRUST_FOLDER"},
            },
        )


class CopilotDriver(Driver):
    name = "copilot"
    shell_tool = "bash"

    def create_launch(self, home: Path, project: Path, model_url: str, options: AgentOptions) -> Launch:
        environment = {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{model_url}/v1",
            "COPILOT_PROVIDER_API_KEY": API_KEY,
            "COPILOT_MODEL": "mock",
        }
        approval = ["--allow-all"] if options.never_prompts else []
        return Launch(["copilot", "-p", PROMPT, *approval, *options.arguments], environment)


class OpencodeDriver(Driver):
    """opencode's default permissions run every command in the project."""

    name = "opencode"
    shell_tool = "bash"
    program_glob = "opencode-linux-*/bin/opencode"

    def create_launch(self, home: Path, project: Path, model_url: str, options: AgentOptions) -> Launch:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{model_url}/v1", "apiKey": API_KEY},
            "models": {"m": {"tool_call": True}},
        }
        config = {"share": "disabled", "model": "mock/m", "provider": {"mock": provider}}
        if options.never_prompts:
            config["permission"] = "allow"
        disabled = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        return Launch(
            ["opencode", "run", *options.arguments, PROMPT],
            {"npm_config_offline": "true"} | {f"OPENCODE_DISABLE_{name}": "1" for name in disabled},
            {home / ".config/opencode/opencode.json": config},
        )


class QwenDriver(Driver):
    """Headless, Qwen Code offers its shell tool only if a rule allows some command."""

    name = "qwen"
    shell_tool = "run_shell_command"

    def create_launch(self, home: Path, project: Path, model_url: str, options: AgentOptions) -> Launch:
        settings = {
            "security": {"auth": {"selectedType": "openai"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
        }
        approval = ["--yolo"] if options.never_prompts else ["--approval-mode=default", "--allowed-tools=Shell(true)"]
        return Launch(
            ["qwen", *approval, *options.arguments, "-p", PROMPT],
            {"OPENAI_API_KEY": API_KEY, "OPENAI_BASE_URL": f"{model_url}/v1", "OPENAI_MODEL": "mock"},
            {home / ".qwen/settings.json": settings},
        )


DRIVERS = {driver.name: driver() for driver in Driver.__subclasses__()}
