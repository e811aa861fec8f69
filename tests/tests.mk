PACKAGES += check libsubunit-dev python3

UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))

# The recipe of DIRECTORY/installed, for the package $(1).
# With --prefix, npm would ignore the global npmrc, which may name the registry and its certificate.
define INSTALL_NPM_PACKAGE
@$(REQUIRE_NODE)
@mkdir -p $(@D)
echo '{}' >$(@D)/package.json
cd $(@D) && npm install --no-save --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel error $(1)
@touch $@
endef

.PHONY: check check-unit check-e2e
check: check-unit check-e2e

check-unit: $(BUILD)/unit-tests
	$(BUILD)/unit-tests

# TESTS=test_hook picks one file, class or test. JOBS=1 runs one test module at a time.
check-e2e: all
	GATEDSH=$(abspath $(BUILD))/gatedsh CC="$(CC)" python3 tests/e2e/run.py $(JOBS:%=--jobs %) $(TESTS)

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(LIBRARY)
	$(LINK) -o $@ $^ $(LIBS) -lcheck_pic -lsubunit -lm -pthread
