GENERATED += $(BUILD)/generated/default_config.h

# gatedsh.ini as a string literal. Comments become empty lines, which keeps the line numbers.
# With #embed, every start would parse the comments: 10% more instructions for `check -- pwd`.
$(BUILD)/generated/default_config.h: gatedsh.ini
	@mkdir -p $(@D)
	sed -e 's/^[[:space:]]*[#;].*//' -e 's/[\\"]/\\&/g' -e 's/.*/"&\\n"/' $< >$@
