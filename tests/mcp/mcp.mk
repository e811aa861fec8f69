# The official MCP client, for tests/e2e/test_mcp_sdk.py.

MCP_SDK_VERSION := 1.32.3
MCP_SDK := build/mcp-sdk-$(MCP_SDK_VERSION)

check-e2e: $(MCP_SDK)/installed
check-e2e: export MCP_SDK := $(abspath $(MCP_SDK))

$(MCP_SDK)/installed:
	$(call INSTALL_NPM_PACKAGE,@modelcontextprotocol/sdk@$(MCP_SDK_VERSION))
