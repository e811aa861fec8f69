# tree-sitter and its bash grammar. Setting TREE_SITTER_LIBS (and TREE_SITTER_CFLAGS) builds
# against system copies and fetches nothing.

TREE_SITTER_VERSION := 0.25.1
GRAMMAR_VERSION := 0.25.1
DEPS ?= build/deps

ifndef TREE_SITTER_LIBS
RUNTIME := $(DEPS)/tree-sitter/vendor/tree-sitter/lib
GRAMMAR := $(DEPS)/tree-sitter-bash/src
TREE_SITTER_CFLAGS := -isystem $(RUNTIME)/include
LIBRARY_OBJECTS += $(addprefix $(BUILD)/grammar/,runtime.o parser.o scanner.o)
GENERATED += $(DEPS)/fetched

$(DEPS)/fetched: grammar/pins.sha256
	grammar/fetch tree-sitter $(TREE_SITTER_VERSION) $(DEPS)
	grammar/fetch tree-sitter-bash $(GRAMMAR_VERSION) $(DEPS)
	@touch $@

COMPILE_DEPENDENCY = mkdir -p $(@D) && $(CHECKED_CC) $(CODEGEN) $(CFLAGS) -DNDEBUG -c -o $@

$(BUILD)/grammar/runtime.o: $(DEPS)/fetched grammar/grammar.mk
	$(COMPILE_DEPENDENCY) -std=gnu11 -I$(RUNTIME)/include -I$(RUNTIME)/src $(RUNTIME)/src/lib.c

# Before C23, the scanner's `create()` has no prototype, and clang's UBSan rejects the call to it.
$(BUILD)/grammar/%.o: $(DEPS)/fetched grammar/grammar.mk
	$(COMPILE_DEPENDENCY) -std=gnu23 -DTREE_SITTER_REUSE_ALLOCATOR -I$(GRAMMAR) $(GRAMMAR)/$*.c
endif
