# The sanitizers and the fuzz targets. They need clang with its run-time libraries.
RUST_HOST = $(shell rustc --print host-tuple)
SANITIZED := $(TARGET)/sanitized
FUZZ_SECONDS ?= 1200

# Each kind of build has a folder, flags for Rust, and flags for clang.
RUSTFLAGS_address := -Zsanitizer=address
RUSTFLAGS_thread := -Zsanitizer=thread
RUSTFLAGS_fuzz := -Zsanitizer=address -Cpasses=sancov-module $(addprefix -Cllvm-args=-sanitizer-coverage-,\
	level=3 inline-8bit-counters pc-table trace-compares)
CLANG_address := -fsanitize=address,undefined -fno-sanitize-recover=all
CLANG_thread := -fsanitize=thread
CLANG_fuzz := -O1 $(CLANG_address)
# Optimising takes longer than the tests, but repays itself in a long run.
CARGO_address := --config profile.dev.opt-level=0 -Zprofile-hint-mostly-unused \
	--config 'profile.dev.package."*".hint-mostly-unused=true'
# ThreadSanitizer must see inside the standard library's locks, which takes its source: the component rust-src.
CARGO_thread := -Zbuild-std $(CARGO_address)

.PHONY: lint-fuzz test-sanitizers test-races fuzz-files fuzz-calls $(addprefix sanitized-,address thread fuzz)

$(addprefix sanitized-,address thread fuzz): sanitized-%:
	RUSTC_BOOTSTRAP=1 RUSTFLAGS="$(RUSTFLAGS_$*)" $(CARGO) rustc --locked --lib --crate-type cdylib $(CARGO_$*) \
		--target $(RUST_HOST) --target-dir $(SANITIZED)/$*
	@ln -sf $(RUST_HOST)/debug/libdynet_rs.so $(SANITIZED)/$*/$(SONAME)

$(SANITIZED)/exports.inc: tests/fuzz/exports.py tests/fuzz/handles.h include/dynet_rs.h
	@mkdir -p $(@D)
	PYTHONPATH=bindings/generator $(PYTHON) $< include/dynet_rs.h >$@.new && mv $@.new $@

define sanitized_programs
COMPILE_$1 = $(WARNINGS) -gline-tables-only $(CLANG_$1) -pthread -Iinclude $$< -o $$@
SANITIZE_$1 = $$(COMPILE_$1) $(SANITIZED)/$1/$(SONAME) -Wl,-rpath,$(SANITIZED)/$1 -lm $(LDFLAGS)

$(SANITIZED)/$1/tests/c/%: tests/c/%.c include/dynet_rs.h $(wildcard tests/c/*.h) | sanitized-$1
	@mkdir -p $$(@D)
	clang -std=c99 $$(SANITIZE_$1)

$(SANITIZED)/$1/expr.pch: bindings/cpp/dynet/expr.h include/dynet_rs.h $(CPP_HEADERS)
	@mkdir -p $$(@D)
	clang++ -std=c++11 -Ibindings/cpp -x c++-header -fpch-instantiate-templates $$(COMPILE_$1)

$(SANITIZED)/$1/tests/cpp/%: tests/cpp/%.cc $(SANITIZED)/$1/expr.pch $(wildcard tests/cpp/*.h) | sanitized-$1
	@mkdir -p $$(@D)
	clang++ -std=c++11 -Ibindings/cpp -isystem $(EIGEN) -include-pch $(SANITIZED)/$1/expr.pch $$(SANITIZE_$1)

$(SANITIZED)/$1/fuzz-%: tests/fuzz/%.cc $(SANITIZED)/exports.inc $(wildcard tests/fuzz/*.h) | sanitized-$1
	clang++ -std=c++17 -fsanitize=fuzzer -I$(SANITIZED) $$(SANITIZE_$1)
endef
$(foreach kind,address thread fuzz,$(eval $(call sanitized_programs,$(kind))))

# A refused allocation must come back to the library. A fuzzer's are refused early, which keeps each input quick.
SANITIZER_OPTIONS := ASAN_OPTIONS=allocator_may_return_null=1 TSAN_OPTIONS=allocator_may_return_null=1
FUZZ = mkdir -p $1-inputs && DYNET_THREADS=1 $(SANITIZER_OPTIONS:ASAN_OPTIONS=%=ASAN_OPTIONS=max_allocation_size_mb=24:%) \
	$1 -timeout=20 -max_len=1024 -print_final_stats=1 -print_funcs=0 -entropic=0 -detect_leaks=0 -artifact_prefix=$1- $2 $1-inputs

# A sanitizer holds on to freed memory, so the tests that measure it are left out.
SANITIZED_TESTS = $(filter-out %_memory,$(NATIVE_TESTS:$(PROGRAMS)/%=$(SANITIZED)/address/%))
test-sanitizers: $(SANITIZED_TESTS) $(SANITIZED)/address/fuzz-files $(SANITIZED)/address/fuzz-calls
	@for program in $(SANITIZED_TESTS); do echo $$program; $(SANITIZER_OPTIONS) $$program || exit 1; done
	$(call FUZZ,$(SANITIZED)/address/fuzz-files,-verbosity=0 -seed=1 -runs=500)
	$(call FUZZ,$(SANITIZED)/address/fuzz-calls,-verbosity=0 -seed=1 -runs=100 -len_control=0)

# ThreadSanitizer does not see the loads and stores of wide vectors.
test-races: export DYNET_ISA := portable
test-races: $(SANITIZED)/thread/tests/c/threads $(SANITIZED)/thread/tests/cpp/graph
	@for program in $^; do echo $$program; $(SANITIZER_OPTIONS) $$program || exit 1; done

fuzz-calls: FUZZ_FLAGS += -len_control=0 -max_len=400
fuzz-files fuzz-calls: fuzz-%: $(SANITIZED)/fuzz/fuzz-%
	$(call FUZZ,$<,-max_total_time=$(FUZZ_SECONDS) $(FUZZ_FLAGS))

lint: lint-fuzz
lint-fuzz:
	ruff check tests/fuzz && ruff format --check tests/fuzz && MYPYPATH=bindings/generator mypy --strict tests/fuzz
