# The binary package.
DIST := $(TARGET)/dist/dynet-rs-$(VERSION)-$(shell uname -m).tar.gz
# The tests' own copy, so that a quick build never takes the place of a release.
TESTED_DIST := $(LIB_DIR)/dist/$(notdir $(DIST))
PACK = CARGO="$(CARGO)" PYTHON="$(PYTHON)" packaging/dist.sh $(LIBRARY) $(VERSION) $(SONAME) $(1) \
	$(if $(filter 1,$(MKL)),"$(MKLROOT)")

.PHONY: dist test-dist test-without-avx

dist: library dynet-c
	$(call PACK,$(DIST))

test: test-dist
test-dist: library dynet-c
	$(call PACK,$(TESTED_DIST))
	PYTHON="$(PYTHON)" tests/dist.sh $(TESTED_DIST)

# One build runs on any x86-64 processor. QEMU refuses the instructions that its model lacks.
test-without-avx: $(PROGRAMS)/tests/c/train
	qemu-x86_64 -cpu qemu64 $<
