# Code that is older than clang-tidy 22 gets no lint pass, so each file below is exempt from the one
# new check that it fails. Do not add to the list.

exempt_from_check = $(eval $(addprefix tidy/,$(2)): EXEMPT_CHECKS += $(1))

$(call exempt_from_check,bugprone-assignment-in-if-condition, \
	src/base/output.c src/parse/commands.c src/process/supervisor.c src/sandbox/run.c)
$(call exempt_from_check,bugprone-command-processor, \
	tests/unit/test_git.c)
$(call exempt_from_check,bugprone-inc-dec-in-conditions, \
	src/base/path.c src/effects/builtins/variables.c src/effects/languages/awk.c \
	src/effects/languages/sed.c tests/soak/stand_in.c)
$(call exempt_from_check,bugprone-unchecked-string-to-number-conversion, \
	src/effects/expand/parameters.c src/parse/braces.c)
$(call exempt_from_check,clang-analyzer-core.NullPointerArithm, \
	src/approve/identity.c src/effects/commands/output.c)
$(call exempt_from_check,clang-analyzer-security.ArrayBound, \
	src/effects/builtins/variables.c src/effects/commands/roles.c \
	src/hosts/adapters/gemini_rules.c src/parse/commands.c)
$(call exempt_from_check,clang-analyzer-unix.StdCLibraryFunctions, \
	src/approve/store.c tests/soak/scratch.c)
$(call exempt_from_check,clang-analyzer-unix.Stream, \
	src/git/index.c)
