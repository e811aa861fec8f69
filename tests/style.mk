# `make check-style` runs the formatters and linters of C, Python and shell. `make format` rewrites.

DEVELOPMENT_PACKAGES += clang-format-22 clang-tidy-22 shellcheck

CLANG_FORMAT ?= clang-format-22
CLANG_TIDY ?= clang-tidy-22

# Debian 12 has no ruff, so unless one is on PATH it comes from conda-forge.
RUFF_VERSION := 0.16
FETCHED_RUFF := build/ruff-$(RUFF_VERSION)/bin/ruff
RUFF := $(or $(shell command -v ruff),$(FETCHED_RUFF))

C_FILES = $(shell find src tests grammar -name '*.[ch]')

# These scripts are older than the check and get no lint pass. Do not add to the list.
SHELLCHECK_EXCLUDED := .ci/run grammar/fetch src/packaging/make-deb src/packaging/make-tarball \
	src/packaging/completions/bash/gatedsh
# Fixtures are input for `gatedsh lint`, and faulty on purpose.
SHELL_FILES = $(filter-out $(SHELLCHECK_EXCLUDED) tests/e2e/fixtures/%,$(shell \
	find .ci src tests grammar -name __pycache__ -prune -o -type f -exec awk \
	'FILENAME ~ /\.(ba)?sh$$/ || /^.!.*[\/ ](ba|da)?sh( |$$)/ { print FILENAME } { nextfile }' {} +))

.PHONY: format check-style check-style-c check-style-python check-style-shell

format: $(filter $(FETCHED_RUFF),$(RUFF))
	@$(REQUIRE_TOOL) clang-tool $(CLANG_FORMAT)
	@$(CLANG_FORMAT) -i $(C_FILES)
	$(RUFF) format

check-style: check-style-python check-style-shell check-style-c

# FILES='a.c b.c' narrows it.
check-style-c: FILES ?= $(C_FILES)
check-style-c: $(GENERATED)
	@$(REQUIRE_TOOL) clang-tool $(CLANG_FORMAT)
	@$(REQUIRE_TOOL) clang-tool $(CLANG_TIDY)
	@$(CLANG_FORMAT) --dry-run --Werror $(FILES)
	@$(if $(filter %.c,$(FILES)),$(MAKE) --no-print-directory --keep-going --output-sync \
		$(if $(filter -j%,$(MAKEFLAGS)),,-j"$$(nproc)") $(addprefix tidy/,$(filter %.c,$(FILES))))

tidy/%.c: %.c
	@$(CLANG_TIDY) --quiet --checks="$$(echo $(EXEMPT_CHECKS:%=-%,) | tr -d ' ')" $< -- $(SOURCE_FLAGS) -fno-caret-diagnostics

check-style-python: $(filter $(FETCHED_RUFF),$(RUFF))
	$(RUFF) check
	$(RUFF) format --diff

check-style-shell:
	@command -v shellcheck >/dev/null || { echo "shellcheck was not found. Run 'make setup'." >&2; exit 1; }
	shellcheck $(SHELL_FILES)

$(FETCHED_RUFF):
	@command -v micromamba >/dev/null || { \
		echo "ruff was not found. Put ruff $(RUFF_VERSION) on PATH, or micromamba, which then installs it." >&2; exit 1; }
	micromamba create --quiet --yes --prefix $(abspath $(@D)/..) --override-channels -c conda-forge ruff=$(RUFF_VERSION)
