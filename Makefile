# `make setup` installs what is missing, `make` builds, `make check` tests.
# Each part of the tree keeps its own rules in a .mk file beside its code.

VERSION := 0.3.0
BUILD ?= build
CFLAGS ?= -O2 -g
# Debian packages for `make setup`. The .mk files add to the lists for the build, for the tests, and
# for lint and fuzzing. Debian 12 has neither GCC 16 nor Node.js 26, so those are only checked.
BUILD_PACKAGES := binutils libc6-dev make git libinih-dev libjansson-dev
PACKAGES :=
DEVELOPMENT_PACKAGES :=

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
	-Wwrite-strings -Wundef -Wimplicit-fallthrough $(if $(WERROR),-Werror)

# SANITIZE=address,undefined links dynamically, because the sanitizers' runtimes need the loader.
ifdef SANITIZE
CODEGEN := -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
LINK_STATIC :=
else
CODEGEN := -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -fstack-protector-strong -fstack-clash-protection
# Packed relocations are a tenth of the size, and every start has to read them.
LINK_STATIC := -static-pie -Wl,-z,pack-relative-relocs
endif
CODEGEN += -fPIE -ffunction-sections -fdata-sections

SOURCE_FLAGS = -std=gnu23 -D_GNU_SOURCE -DGATEDSH_VERSION='"$(VERSION)"' -Isrc -I$(BUILD)/generated \
	$(TREE_SITTER_CFLAGS) $(CPPFLAGS)
CHECKED_CC = $(REQUIRE_COMPILER)$(CC)
COMPILE = $(CHECKED_CC) $(SOURCE_FLAGS) $(WARNINGS) $(CODEGEN) $(CFLAGS) -MMD -MP
LINK = $(CHECKED_CC) $(CODEGEN) $(CFLAGS) -Wl,--gc-sections,-z,relro,-z,now,-z,noexecstack $(LDFLAGS)

OTHER_PROGRAM_SOURCES := src/cli/main.c src/classifier/% src/programs/compiler/%
LIBRARY_SOURCES := $(filter-out $(OTHER_PROGRAM_SOURCES),$(sort $(wildcard src/*/*.c src/*/*/*.c src/*/*/*/*.c)))
LIBRARY_OBJECTS := $(LIBRARY_SOURCES:%.c=$(BUILD)/%.o)
LIBRARY := $(BUILD)/libgatedsh.a
LIBS = $(TREE_SITTER_LIBS) -linih -ljansson
# Headers that the build writes; every object waits for them.
GENERATED :=
PROGRAMS := $(BUILD)/gatedsh

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all clean

include grammar/grammar.mk $(wildcard src/*/*.mk tests/*.mk tests/*/*.mk)

all: $(PROGRAMS)

START_ORDER := src/cli/start_order.ld

$(BUILD)/gatedsh: $(BUILD)/src/cli/main.o $(LIBRARY) $(START_ORDER)
	$(LINK) $(LINK_STATIC) -Wl,-T,$(START_ORDER),-Map,$@.map -o $@ $(filter-out %.ld,$^) $(LIBS)
	$(if $(LINK_STATIC),@$(REJECT_RPATH))

# Objects of different directories share base names, so they are appended (q), not replaced (r).
$(LIBRARY): $(LIBRARY_OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/%.o: %.c Makefile | $(GENERATED)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) -c -o $@ $<

# A release tarball brings its dependencies' archives along, and has no other way to get them.
clean:
	[ ! -d $(BUILD) ] || find $(BUILD) -mindepth 1 ! -path '$(DEPS)/*.tgz' ! -path '$(DEPS)' -delete

-include $(shell find $(BUILD)/src $(BUILD)/tests -name '*.d' 2>/dev/null)
