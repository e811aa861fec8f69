# `make bench` reports on speed and growth; it never fails for a missed bound.
# CASES=FILE gives lint real commands, as JSON lines with the key "command".
# ONLY=TEXT keeps the rows whose names hold TEXT.

PACKAGES += hyperfine bubblewrap ripgrep

BENCH := $(BUILD)/tests/bench
BENCH_ARGUMENTS = $(BUILD) $(if $(ONLY),--only '$(ONLY)')

.PHONY: start-order bench bench-bounds bench-scale bench-growth bench-lint bench-jobs bench-network bench-programs

# One after the other, even under -j.
bench: bench-bounds
	@$(MAKE) --no-print-directory bench-scale
	@$(MAKE) --no-print-directory bench-growth
	@$(MAKE) --no-print-directory bench-lint
	@$(MAKE) --no-print-directory bench-jobs
	@$(MAKE) --no-print-directory bench-network

bench-bounds: bench-programs
	@python3 tests/bench/bounds.py $(BENCH_ARGUMENTS) $(if $(CASES),--cases '$(CASES)')

bench-scale: bench-programs
	@python3 tests/bench/scale.py $(BENCH_ARGUMENTS)

bench-growth: bench-programs
	@python3 tests/bench/growth.py $(BENCH_ARGUMENTS)

bench-jobs: $(BUILD)/gatedsh
	@python3 tests/bench/jobs.py $(BENCH_ARGUMENTS)

bench-lint: bench-programs
	@python3 tests/bench/lint_tree.py $(BENCH_ARGUMENTS)

bench-network: bench-programs
	@python3 tests/bench/network.py $(BENCH_ARGUMENTS)

# Rewrites the order of the code, which is worth doing before a release.
start-order: $(BUILD)/gatedsh
	python3 tests/bench/start_order.py $(BUILD) > $(BUILD)/start_order.ld
	cp $(BUILD)/start_order.ld $(START_ORDER)

bench-programs: $(BUILD)/gatedsh $(BENCH)/stopwatch $(BENCH)/parse_alone

$(BENCH)/stopwatch $(BENCH)/parse_alone: %: %.o $(LIBRARY)
	$(LINK) $(LINK_STATIC) -o $@ $^ $(LIBS)
