# DyNet's own C API: libdynet_c.so, which links to the engine's shared library.
DYNET_C_LIBRARY := $(LIB_DIR)/libdynet_c.so
DYNET_C_INCLUDE := bindings/dynet_c/include
DYNET_C_TESTS := $(addprefix $(PROGRAMS)/,$(basename $(wildcard tests/dynet_c/*.c)))

.PHONY: dynet-c dynet-c-headers test-dynet-c

all install test-install: dynet-c
header: dynet-c-headers
test: test-dynet-c

dynet-c: library
	$(CARGO) build --locked --target-dir $(CARGO_TARGET) --package dynet-c --profile $(PROFILE)
	@ln -sf libdynet_c.so $(LIB_DIR)/$(SONAME:libdynet_rs%=libdynet_c%)

dynet-c-headers:
	UPDATE_HEADER=1 $(CARGO) test --test dynet_c_headers headers_are_current

$(PROGRAMS)/tests/dynet_c/%: tests/dynet_c/%.c $(wildcard tests/dynet_c/*.h $(DYNET_C_INCLUDE)/*/*.h) | dynet-c
	@mkdir -p $(@D)
	$(CC) -std=c99 $(WARNINGS) -I$(DYNET_C_INCLUDE) $< -o $@ -L$(LIB_DIR) -ldynet_c -Wl,-rpath,$(LIB_DIR) -lm -pthread

test-dynet-c: $(DYNET_C_TESTS) dynet-c
	tests/exports.sh $(DYNET_C_LIBRARY) $(DYNET_C_INCLUDE)/dynet_c/api.h $(DYNET_C_TESTS)
	@for program in $(DYNET_C_TESTS); do echo $$program; $$program || exit 1; done
