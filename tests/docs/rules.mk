# The code samples in the README and the docs.
SAMPLES := $(PYTHON) tests/docs/samples.py
SAMPLE_FLAGS := -Wall -Werror -Wno-unused -Iinclude {source} -o {program} $(LINK)

.PHONY: test-docs test-docs-bindings

test: test-docs
test-docs: library dynet-c
	$(SAMPLES) c --build '$(CC) -std=c99 -I$(DYNET_C_INCLUDE) $(SAMPLE_FLAGS) -ldynet_c'
	$(SAMPLES) cpp --build '$(CXX) -std=c++11 -Ibindings/cpp $(SAMPLE_FLAGS)'
	$(SAMPLES) rust --build 'rustc --edition 2024 -A unused --emit=metadata {source} -o {program} \
		--extern dynet_rs=$(LIB_DIR)/libdynet_rs.rlib $$(printf -- "-L %s " $(LIB_DIR)/build/*/*/out)'

test-bindings: test-docs-bindings
test-docs-bindings: stage
	$(SAMPLES) go --build '$(subst ','\'',$(CHECKED_GO)) build -o {program} {source}'
	$(SAMPLES) julia --run 'cd "$(CURDIR)" && $(CHECKED_JULIA) --compile=min {source}'
