# `make fuzz SECONDS=600 TARGETS='command awk'` runs libFuzzer under ASan and UBSan.
# `make coverage` runs the tests and prints the line coverage of the code that judges.

# llvm-22 has the symbolizer, without which a crash report has no function names.
DEVELOPMENT_PACKAGES += clang-22 libclang-rt-22-dev llvm-22

CLANG ?= clang-22
# It must come from the same GCC release as $(CC).
GCOV ?= gcov

FUZZ_TARGETS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))

.PHONY: fuzz fuzz-programs coverage

fuzz: SECONDS ?= 30
fuzz fuzz-programs: TARGETS ?= $(FUZZ_TARGETS)
fuzz: fuzz-programs
	python3 tests/fuzz/run.py $(BUILD)/fuzz $(SECONDS) $(TARGETS)

fuzz-programs:
	@$(REQUIRE_TOOL) clang $(CLANG)
	@ls "$$($(CLANG) -print-resource-dir)"/lib/*/libclang_rt.fuzzer* >/dev/null 2>&1 || { \
		echo "libFuzzer was not found. Run 'make setup', which installs libclang-rt-22-dev." >&2; exit 1; }
	$(MAKE) BUILD=$(BUILD)/fuzz CC="$(CLANG)" CFLAGS='-O1 -g' SANITIZE=fuzzer-no-link,address,undefined \
		$(TARGETS:%=$(BUILD)/fuzz/fuzz_%)

$(FUZZ_TARGETS:%=$(BUILD)/fuzz_%): $(BUILD)/%: $(BUILD)/tests/fuzz/%.o $(BUILD)/tests/fuzz/fuzz.o $(LIBRARY)
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)

# A confined process cannot save its counts and says so on stderr, which fails some tests here.
coverage:
	[ ! -d $(BUILD)/coverage ] || find $(BUILD)/coverage -name '*.gcda' -delete
	-$(MAKE) -k BUILD=$(BUILD)/coverage CFLAGS='-O1 -g --coverage' check-unit check-e2e
	GCOV=$(GCOV) python3 tests/fuzz/coverage.py $(BUILD)/coverage parse effects policy
