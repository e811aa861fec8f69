# The required tool versions, and `make setup`, which installs the missing Debian packages.

REQUIRE_TOOL := src/packaging/require-tool
REQUIRE_NODE := $(REQUIRE_TOOL) node node

# Expands to nothing, and checks $(CC) at its first use in a recipe. A prerequisite would also run
# where nothing is compiled, as in `sudo make install`, whose PATH may lead to another compiler.
COMPILER_FAMILY := $(if $(findstring fuzzer,$(SANITIZE)),clang,gcc)
REQUIRE_COMPILER = $(eval REQUIRE_COMPILER :=)$(shell $(REQUIRE_TOOL) $(COMPILER_FAMILY) $(CC))$(if \
	$(filter 0,$(.SHELLSTATUS)),,$(error unsupported compiler CC=$(CC)))

# conda-forge's GCC adds an rpath by default, and glibc crashes at the start of a static PIE that has one.
REJECT_RPATH = ! readelf --dynamic $@ | grep -qE '\((RPATH|RUNPATH)\)' || { \
	echo "$@ was linked with an rpath and would crash at start-up. Remove -rpath from LDFLAGS," \
		"or for conda-forge's GCC add -specs=builtin.specs to CC." >&2; exit 1; }

# `make setup GOAL...` installs what those goals need, and `make setup` alone installs everything.
BUILD_GOALS := all install
TEST_GOALS := check check-unit check-e2e check-soak deb dist
SETUP_GOALS := $(or $(filter-out setup,$(MAKECMDGOALS)),everything)
SETUP_PACKAGES = $(sort $(BUILD_PACKAGES) \
	$(if $(filter-out $(BUILD_GOALS),$(SETUP_GOALS)),$(PACKAGES)) \
	$(if $(filter-out $(BUILD_GOALS) $(TEST_GOALS),$(SETUP_GOALS)),$(DEVELOPMENT_PACKAGES)))

.PHONY: setup
setup:
	@missing=$$(for package in $(SETUP_PACKAGES); do \
		dpkg-query -W -f '$${Status}' $$package 2>/dev/null | grep -q 'ok installed' || echo $$package; \
	done); \
	[ -z "$$missing" ] && exit; \
	echo "Installing the missing packages:" $$missing; \
	as_root=$$([ "$$(id -u)" = 0 ] || echo sudo); \
	$$as_root apt-get update && \
	$$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $$missing

# `make -j setup all` must not start to build before the packages are there.
ifneq ($(filter setup,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif
