PACKAGES += procps

check-e2e: $(BUILD)/lesser-kernel

$(BUILD)/lesser-kernel: $(BUILD)/tests/kernel/lesser_kernel.o
	$(LINK) -o $@ $^

# `make check-kernels` runs the sandbox tests on Debian 12's own kernel under qemu, one guest at a time.
# ARCHITECTURES=aarch64 picks one guest, and TESTS=test_undo picks modules, classes or tests.

ARCHITECTURES ?= x86_64 aarch64
KERNELS := $(BUILD)/kernels
KERNEL_TEST_PACKAGES := cpio debian-archive-keyring e2fsprogs fakeroot kmod python3 qemu-system-arm qemu-system-x86
# The guest's tree is also the sysroot of the cross build, which leaves out the classifier and its libcurl.
GUEST_PACKAGES := curl git iproute2 mawk mount openssh-client openssl procps python3 wget \
	$(filter-out libcurl%,$(filter lib%,$(BUILD_PACKAGES)))
GUEST_PROGRAMS := gatedsh lesser-kernel print-path-table tests/fidelity/file-operations

# Emulation is slow, so each class runs in one variant, mostly that of an ordinary user.
# test_monitor.Races is left out: it takes longer than the rest of its module, and the guest has one CPU.
GUEST_TESTS := \
	$(addprefix test_sandbox.,ReadOnly EditsUnprivileged WorkspaceUnprivileged) \
	$(patsubst %,test_monitor.%Unprivileged,ProtectedNames SecretFiles Processes Servers) \
	$(addprefix test_jobs.,LifeCycleUnprivileged JobsUnprivileged) \
	$(addprefix test_undo.,RestoringForOrdinaryUser Bounds) \
	test_executor.ExecutorUnprivileged test_network.EnforcementAsUser \
	test_sandboxed_git.SandboxedGitUnprivileged test_path_table.PathTableUnprivileged \
	$(addprefix compare_sequences.,Unprivileged Container)
GUEST_COMMAND = COUNT=$(or $(COUNT),120) SEED=$(or $(SEED),1) PYTHONPATH=tests/fidelity \
	python3 tests/e2e/run.py --verbose $(or $(TESTS),$(GUEST_TESTS))

.PHONY: check-kernels always
.PRECIOUS: $(KERNELS)/%/guest/root.ext4 $(KERNELS)/%/compiler/installed

check-kernels:
	@$(MAKE) --no-print-directory setup SETUP_PACKAGES='$(BUILD_PACKAGES) $(KERNEL_TEST_PACKAGES)'
	@status=0; for architecture in $(ARCHITECTURES); do \
		$(MAKE) --no-print-directory check-kernel/$$architecture || status=1; \
	done; exit $$status

RUN_GUEST = tests/kernel/run-guest $(1) $(KERNELS)/$(1)/guest $(2) '$(GUEST_COMMAND)' $(GUEST_PROGRAMS)

# The file changes only when the list does, which rebuilds the guests.
$(KERNELS)/guest-packages: always
	@mkdir -p $(@D)
	@echo $(GUEST_PACKAGES) | cmp -s - $@ || echo $(GUEST_PACKAGES) >$@

$(KERNELS)/%/guest/root.ext4: tests/kernel/build-guest tests/kernel/initramfs-init $(KERNELS)/guest-packages
	tests/kernel/build-guest $* $(@D) $(GUEST_PACKAGES)

HOST_ARCHITECTURE := $(shell uname -m)
check-kernel/$(HOST_ARCHITECTURE): $(KERNELS)/$(HOST_ARCHITECTURE)/guest/root.ext4 $(GUEST_PROGRAMS:%=$(BUILD)/%)
	@$(call RUN_GUEST,$(HOST_ARCHITECTURE),$(BUILD))

CROSS_TOOL_PREFIX = $(abspath $(KERNELS))/$*/compiler/bin/$*-conda-linux-gnu-
CROSS_SYSROOT = $(abspath $(KERNELS))/$*/guest/root
CROSS_CC = $(CROSS_TOOL_PREFIX)gcc -specs=builtin.specs --sysroot=$(CROSS_SYSROOT) -Wl,--sysroot=$(CROSS_SYSROOT) \
	-isystem $(CROSS_SYSROOT)/usr/include/$*-linux-gnu -B$(CROSS_SYSROOT)/usr/lib/$*-linux-gnu

# The version check is off, since the newest cross compiler may be older than GCC 16. The record compiler is the host's.
check-kernel/%: $(KERNELS)/%/guest/root.ext4 $(KERNELS)/%/compiler/installed $(RECORD_COMPILER)
	@$(MAKE) --no-print-directory BUILD=$(KERNELS)/$*/build CC='$(CROSS_CC)' AR=$(CROSS_TOOL_PREFIX)ar REQUIRE_COMPILER= \
		RECORD_COMPILER=$(RECORD_COMPILER) --old-file=$(RECORD_COMPILER) $(GUEST_PROGRAMS:%=$(KERNELS)/$*/build/%)
	@$(call RUN_GUEST,$*,$(KERNELS)/$*/build)

# Debian 12's cross compiler is GCC 12, which has no constexpr.
$(KERNELS)/%/compiler/installed:
	@command -v micromamba >/dev/null || { \
		echo "micromamba was not found. Put it on PATH; it installs conda-forge's GCC for $*." >&2; exit 1; }
	micromamba create --quiet --yes --prefix $(abspath $(@D)) --override-channels -c conda-forge \
		'gcc_impl_linux-$(subst x86_64,64,$*)>=15'
	@touch $@
