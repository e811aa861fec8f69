# Comparisons of the same work inside and outside the sandbox.
# `make fidelity COUNT=N SEED=N` runs random sequences of file operations.
# `make check-cpython` runs CPython's tests of files, processes and sockets, which takes minutes.
# `make bench-interruptions` counts the calls that fail with EINTR under frequent signals.

DEVELOPMENT_PACKAGES += libpython3.11-testsuite

FIDELITY := $(BUILD)/tests/fidelity
FIDELITY_PROGRAMS := $(BUILD)/gatedsh $(BUILD)/lesser-kernel $(FIDELITY)/file-operations
FIDELITY_PYTHON = GATEDSH=$(abspath $(BUILD))/gatedsh PYTHONPATH=tests/e2e python3

.PHONY: fidelity check-fidelity check-cpython bench-interruptions

fidelity: COUNT ?= 100000
fidelity: SEED ?= $(shell date +%s)
fidelity: $(FIDELITY_PROGRAMS)
	COUNT=$(COUNT) SEED=$(SEED) $(FIDELITY_PYTHON) tests/fidelity/compare_sequences.py

check: check-fidelity
check-fidelity: $(FIDELITY_PROGRAMS)
	COUNT=600 SEED=1 $(FIDELITY_PYTHON) tests/fidelity/compare_sequences.py

check-cpython: $(BUILD)/gatedsh $(BUILD)/lesser-kernel
	$(FIDELITY_PYTHON) tests/fidelity/compare_cpython.py $(TESTS)

bench-interruptions: $(BUILD)/gatedsh
	@PYTHONPATH=tests/bench python3 tests/fidelity/interruptions.py $(BUILD) $(if $(ONLY),--only '$(ONLY)')

# It runs inside the sandbox and passes invalid arguments, so it takes no sanitizer.
$(FIDELITY)/file-operations: $(wildcard tests/fidelity/*.[ch])
	@mkdir -p $(@D)
	$(CHECKED_CC) -std=gnu23 -D_GNU_SOURCE $(WARNINGS) -O1 -o $@ $(filter %.c,$^)
