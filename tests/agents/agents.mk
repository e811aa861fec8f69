# `make check-agents` runs real agents offline against a scripted model.
# AGENTS='claude codex' selects agents, and TESTS=MODULE[.CLASS[.TEST]] selects tests.

# Claude Code's own sandbox needs bubblewrap and socat.
PACKAGES += bubblewrap curl iproute2 socat util-linux

AGENT_PACKAGE_claude := @anthropic-ai/claude-code@2.1.361
AGENT_PACKAGE_codex := @openai/codex@0.182.0
AGENT_PACKAGE_gemini := @google/gemini-cli@0.72.0
AGENT_PACKAGE_copilot := @github/copilot@1.0.102
AGENT_PACKAGE_opencode := opencode-ai@1.19.6
AGENT_PACKAGE_qwen := @qwen-code/qwen-code@0.35.1

ALL_AGENTS := claude codex gemini copilot opencode qwen
AGENTS ?= $(ALL_AGENTS)
AGENTS_DIRECTORY ?= build/agents
AGENT_PACKAGES = $(foreach agent,$(AGENTS),$(or $(AGENT_PACKAGE_$(agent)), \
	$(error AGENTS names '$(agent)', expected some of: $(ALL_AGENTS))))

.PHONY: check-agents install-agents

check-agents: all $(BUILD)/lesser-kernel install-agents
	GATEDSH=$(abspath $(BUILD))/gatedsh AGENTS='$(AGENTS)' AGENTS_DIRECTORY=$(abspath $(AGENTS_DIRECTORY)) \
		tests/agents/run $(TESTS)

# With --prefix, npm would ignore the global npmrc, which may name the registry and its certificate.
install-agents:
	@$(REQUIRE_NODE)
	@mkdir -p $(AGENTS_DIRECTORY)
	@cd $(AGENTS_DIRECTORY) && { [ -f package.json ] || echo '{}' >package.json; } && missing= && \
		for package in $(AGENT_PACKAGES); do \
			grep -qF "\"$${package%@*}\": \"$${package##*@}\"" package.json || missing="$$missing $$package"; \
		done && { [ -z "$$missing" ] || \
		npm install --save-exact --ignore-scripts --no-audit --no-fund --loglevel error $$missing; }
