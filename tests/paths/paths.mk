check-e2e: $(BUILD)/print-path-table

$(BUILD)/print-path-table: $(BUILD)/tests/paths/print_path_table.o $(LIBRARY)
	$(LINK) -o $@ $^
