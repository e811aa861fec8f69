# A program of its own, so that gatedsh itself stays static and has no network code.
BUILD_PACKAGES += libcurl4-openssl-dev
PROGRAMS += $(BUILD)/gatedsh-classify

$(BUILD)/gatedsh-classify: $(patsubst %.c,$(BUILD)/%.o,$(wildcard src/classifier/*.c)) $(LIBRARY)
	$(LINK) -pie -o $@ $^ -lcurl -ljansson
