# The Go and Julia bindings. They use the toolchains on the PATH, and find the library as users do: by pkg-config.
GO ?= go
GOFMT ?= gofmt
JULIA ?= julia

STAGE := $(LIB_DIR)/stage
STAGED := PKG_CONFIG_PATH=$(STAGE)/lib/pkgconfig
IN_GO := cd bindings/go && $(STAGED) CC="$(CC)" CGO_ENABLED=1 CGO_LDFLAGS=-Wl,-rpath,$(STAGE)/lib
# Go compiles its standard library anew for each set of flags, so every check uses this one.
CHECKED_GO = $(IN_GO) GOEXPERIMENT=cgocheck2 GOGC=400 GOFLAGS="-race '-gcflags=std=-N -l -dwarf=false'" $(GO)
RUN_JULIA := env $(STAGED) $(JULIA) --startup-file=no --project=bindings/julia
CHECKED_JULIA := $(RUN_JULIA) -O0

.PHONY: bindings stage test-bindings test-generator test-go test-julia test-languages lint-bindings lint-go bench-go

bindings:
	$(PYTHON) bindings/generator/generate.py

stage: library dynet-c
	packaging/install.sh $(LIBRARY) $(VERSION) $(SONAME) $(STAGE)

test-bindings: test-go test-julia test-languages

test-generator:
	$(PYTHON) bindings/generator/test_generate.py

test-go: test-generator stage
	$(CHECKED_GO) test -count=1 -vet=off ./...

# Interpreting is quicker for code that runs once, but only compiled code shows what the collector may free.
test-julia: test-generator stage
	$(CHECKED_JULIA) --compile=min bindings/julia/test/runtests.jl coverage expressions bad_input models
	$(CHECKED_JULIA) --threads=3 bindings/julia/test/runtests.jl lifetimes example

LANGUAGES := $(PROGRAMS)/tests/languages
$(LANGUAGES)/in_cpp: CXXFLAGS = -O0
test-languages: $(LANGUAGES)/in_c $(LANGUAGES)/in_cpp stage
	$(CARGO) build $(CARGO_FLAGS) --example in_rust
	$(CHECKED_GO) build -o $(LANGUAGES)/in_go ./internal/languages
	$(PYTHON) tests/languages/compare.py $(addprefix $(LANGUAGES)/in_,c cpp go) $(CARGO_TARGET)/debug/examples/in_rust \
		"$(CHECKED_JULIA) --compile=min tests/languages/in_julia.jl"

lint-bindings: lint-go
	ruff check bindings/generator tests/languages && ruff format --check bindings/generator tests/languages
	mypy --strict bindings/generator tests/languages

lint-go: stage
	@unformatted=$$($(GOFMT) -l bindings/go) && [ -z "$$unformatted" ] || { echo "run gofmt: $$unformatted"; exit 1; }
	$(CHECKED_GO) vet ./...

bench-go: stage
	$(IN_GO) $(GO) build -o $(PROGRAMS)/benches/workloads-go ./internal/workloads

# Each language whose toolchain is there joins `make bench`. BINDINGS= leaves them out.
BINDINGS ?= $(if $(shell command -v $(GO)),go) $(if $(shell command -v $(JULIA)),julia)
ifeq ($(SUITE),workloads)
  ifneq ($(filter go,$(BINDINGS)),)
    bench: bench-go
    override BENCH_FLAGS += --binding Go $(PROGRAMS)/benches/workloads-go
  endif
  ifneq ($(filter julia,$(BINDINGS)),)
    bench: stage
    override BENCH_FLAGS += --binding Julia "$(RUN_JULIA) benches/workloads.jl"
  endif
endif
