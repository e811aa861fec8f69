# `make soak COUNT=1000000 SEED=7` compares gatedsh's account of random commands with real bash.
# `make soak-executor COUNT=1000000 SEED=7` compares the executor's runs of random plans with bash's.

PACKAGES += gawk mawk original-awk busybox

SOAK := $(BUILD)/tests/soak
SOAK_PROGRAMS := $(SOAK)/soak $(SOAK)/stand-in $(SOAK)/fork-server.so
EXECUTOR_SOAK_PROGRAMS := $(SOAK)/executor-soak $(SOAK)/plan-stub $(SOAK)/untimed-fork-server.so

.PHONY: soak soak-executor check-soak

soak soak-executor: COUNT ?= 100000
soak soak-executor: SEED ?= $(shell date +%s)
soak: $(SOAK_PROGRAMS)
	$(SOAK)/soak $(SEED) $(COUNT)

soak-executor: $(EXECUTOR_SOAK_PROGRAMS)
	$(SOAK)/executor-soak $(SEED) $(COUNT)

check: check-soak
check-soak: $(SOAK_PROGRAMS) $(EXECUTOR_SOAK_PROGRAMS)
	$(SOAK)/soak 1 3000
	$(SOAK)/executor-soak 1 2000

$(SOAK)/executor-soak: $(addprefix $(SOAK)/,executor_soak.o plan_generator.o) $(LIBRARY)
	$(LINK) $(LINK_STATIC) -o $@ $^ $(LIBS)

$(SOAK)/soak: $(addprefix $(SOAK)/,soak.o account.o generator.o scratch.o) $(LIBRARY)
	$(LINK) -o $@ $^ $(LIBS)

# These run inside bash or under it, so they take no sanitizer.
COMPILE_SOAK_HELPER = mkdir -p $(@D) && $(CHECKED_CC) -std=gnu23 -D_GNU_SOURCE $(WARNINGS) -Os -s -o $@ $<
FREESTANDING := -static -nostdlib -ffreestanding -fno-stack-protector -Wl,-z,noseparate-code

$(SOAK)/stand-in: tests/soak/stand_in.c tests/soak/protocol.h tests/soak/freestanding.h
	$(COMPILE_SOAK_HELPER) $(FREESTANDING)

$(SOAK)/plan-stub: tests/soak/plan_stub.c tests/soak/freestanding.h
	$(COMPILE_SOAK_HELPER) $(FREESTANDING)

$(SOAK)/fork-server.so: tests/soak/fork_server.c tests/soak/protocol.h
	$(COMPILE_SOAK_HELPER) -shared -fPIC

$(SOAK)/untimed-fork-server.so: tests/soak/fork_server.c tests/soak/protocol.h
	$(COMPILE_SOAK_HELPER) -shared -fPIC -DTIME_LIMIT_MICROSECONDS=0
