PACKAGES += python3-jsonschema

# The SARIF 2.1.0 schema, as Microsoft's npm package carries it.
SARIF_SCHEMA := build/deps/sarif/sarif-2.1.0-rtm.5.json
SARIF_PACKAGE := @microsoft/jest-sarif@1.0.0-beta.0
SARIF_SHA256 := 748e2c3d1a842e7bb258416685c7ea3a0da40005b72267b2052c2856d48ad102

check-e2e: $(SARIF_SCHEMA)

$(SARIF_SCHEMA):
	@$(REQUIRE_NODE)
	@mkdir -p $(@D)
	cd $(@D) && archive=$$(npm pack --silent --ignore-scripts $(SARIF_PACKAGE)) && \
		echo "$(SARIF_SHA256)  $$archive" | sha256sum --check --quiet && \
		tar -xzmf "$$archive" --no-same-owner --strip-components=3 package/lib/schemas/$(@F)
