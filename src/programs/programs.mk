RECORD_FILES := $(sort $(wildcard src/programs/*.programs))
RECORD_COMPILER := $(BUILD)/compile-records
RECORD_COMPILER_SOURCES := $(wildcard src/programs/compiler/*.c) \
	$(patsubst %,src/base/%.c,arena buffer fail file file_cache path text)

LIBRARY_OBJECTS += $(BUILD)/generated/records.o

$(RECORD_COMPILER): $(RECORD_COMPILER_SOURCES:%.c=$(BUILD)/%.o)
	@echo "LD $@"
	@$(LINK) -o $@ $^

# The directory changes when a file is removed.
$(BUILD)/generated/records.c: $(RECORD_COMPILER) $(RECORD_FILES) src/programs
	@mkdir -p $(@D)
	@echo "GEN $@"
	@$(RECORD_COMPILER) tables $(RECORD_FILES) >$@

$(BUILD)/generated/records.o: $(BUILD)/generated/records.c src/programs/table.h src/programs/vocabulary.h
	@echo "CC $<"
	@$(COMPILE) -c -o $@ $<
