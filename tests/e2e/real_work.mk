# The toolchains that test_real_work.py builds with.

PACKAGES += cmake golang-go python3-venv python3-pytest cargo

VITE_VERSION := 8.4.6
VITE := build/vite-$(VITE_VERSION)

check-e2e: $(VITE)/installed
check-e2e: export VITE := $(abspath $(VITE))

$(VITE)/installed:
	$(call INSTALL_NPM_PACKAGE,vite@$(VITE_VERSION))
