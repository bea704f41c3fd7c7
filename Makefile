# Settings: MKL=1 links Intel's MKL; PROFILE=dev builds faster and checks more; PREFIX is where `install` puts things.
PREFIX ?= /usr/local
PROFILE ?= release
CARGO ?= cargo
PYTHON ?= python3
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
# Cargo cannot reach the job server of `make -j`, and would warn of that.
export CARGO_MAKEFLAGS :=

WARNINGS := -Wall -Wextra -Wpedantic -Werror
OPTIMISATION := $(if $(filter dev,$(PROFILE)),-O0,-O2)
CFLAGS ?= $(OPTIMISATION)
CXXFLAGS ?= $(OPTIMISATION)
# Only the test of users' nodes needs Eigen.
EIGEN ?= /usr/include/eigen3

ifeq ($(MKL),1)
  CARGO_TARGET := $(TARGET)/mkl
  CARGO_FLAGS := --features mkl
  export MKLROOT ?= $(TARGET)/mkl-wheels
  MKL_FILES := $(MKLROOT)/include/mkl_version.h
else
  CARGO_TARGET := $(TARGET)
endif
CARGO_FLAGS += --locked --target-dir $(CARGO_TARGET)
LIB_DIR := $(CARGO_TARGET)/$(if $(filter dev,$(PROFILE)),debug,$(PROFILE))
LIBRARY := $(LIB_DIR)/libdynet_rs.so
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml | head -n 1)
SONAME := libdynet_rs.so.$(firstword $(subst ., ,$(VERSION)))
PROGRAMS := $(LIB_DIR)/programs
CPP_HEADERS := $(shell find bindings/cpp -name '*.h')
LINK := -L$(LIB_DIR) -ldynet_rs -Wl,-rpath,$(LIB_DIR) -lm -pthread

.PHONY: all library header install demo bench test test-rust test-native test-exports test-install test-mkl lint clean

all: library

# With an example, dependencies get the features that they have under `cargo test`, so the tests reuse this build.
library: $(MKL_FILES)
	$(CARGO) build $(CARGO_FLAGS) --profile $(PROFILE) $(if $(filter dev,$(PROFILE)),--lib --examples)
	@ln -sf libdynet_rs.so $(LIB_DIR)/$(SONAME)

$(TARGET)/mkl-wheels/include/mkl_version.h:
	$(PYTHON) -m pip install --quiet --no-deps --ignore-installed --prefix $(TARGET)/mkl-staging \
		mkl-static==2026.2.0 mkl-include==2026.2.0
	mv "$$(dirname "$$(dirname "$$(find $(TARGET)/mkl-staging -name mkl_version.h)")")" $(TARGET)/mkl-wheels

header:
	UPDATE_HEADER=1 $(CARGO) test --test header

install: library
	packaging/install.sh $(LIBRARY) $(VERSION) $(SONAME) "$(DESTDIR)$(PREFIX)"

$(PROGRAMS)/%: %.c include/dynet_rs.h $(wildcard tests/c/*.h) | library
	@mkdir -p $(@D)
	$(CC) -std=c99 $(WARNINGS) $(CFLAGS) -Iinclude $< -o $@ $(LINK)

$(PROGRAMS)/%: %.cc include/dynet_rs.h $(CPP_HEADERS) $(wildcard tests/cpp/*.h benches/*.h) | library
	@mkdir -p $(@D)
	$(CXX) -std=c++11 $(WARNINGS) $(CXXFLAGS) -Iinclude -Ibindings/cpp -isystem $(EIGEN) $< -o $@ $(LINK)

TEXT ?= examples/data/alice.txt
demo: $(PROGRAMS)/examples/char_lm
	$< "$(TEXT)"

# SUITE is workloads or others. DATA is a folder of corpora, and DYNET lists builds of the suite against DyNet.
SUITE ?= workloads
bench: $(PROGRAMS)/benches/$(SUITE)
	$(PYTHON) benches/compare.py benches/$(SUITE).txt --ours $< \
		$(if $(DATA),--data "$(DATA)") $(addprefix --dynet ,$(DYNET)) $(BENCH_FLAGS)

test: test-rust test-exports test-native test-install

test-rust: $(MKL_FILES)
	$(CARGO) test $(CARGO_FLAGS)

# Each C or C++ file under tests/ is a program that exits with 0 when it passes.
NATIVE_TESTS := $(addprefix $(PROGRAMS)/,$(basename $(wildcard tests/c/*.c tests/cpp/*.cc)))
test-native: $(NATIVE_TESTS)
	@for program in $^; do echo $$program; $$program || exit 1; done

test-exports: library
	tests/exports.sh $(LIBRARY) include/dynet_rs.h

test-install: library
	tests/install.sh $(LIBRARY) $(VERSION) $(SONAME)

test-mkl:
	DYNET_PRODUCTS=mkl $(MAKE) MKL=1 PROFILE=dev test-with-mkl

.PHONY: test-with-mkl
test-with-mkl: $(PROGRAMS)/tests/c/train
	$(CARGO) test $(CARGO_FLAGS) --test operations --test products --test planner
	tests/mkl_is_called.sh $<

.PHONY: lint-rust lint-native lint-scripts
lint: lint-rust lint-native lint-scripts

lint-rust:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	RUSTDOCFLAGS='-D warnings' $(CARGO) doc --locked --no-deps

NATIVE_SOURCES = $(shell find bindings/cpp tests benches examples -name '*.h' -o -name '*.c' -o -name '*.cc')
lint-native:
	@clang-format --dry-run --Werror $(NATIVE_SOURCES) $(wildcard kernels/*.cu kernels/*.cuh)
	clang-tidy --quiet $(wildcard examples/*.c) -- -std=c99 -Iinclude
	clang-tidy --quiet benches/workloads.cc -- -std=c++11 -Iinclude -Ibindings/cpp

PYTHON_SOURCES := benches packaging tests/docs tests/fuzz
lint-scripts:
	shellcheck .ci/run tests/*.sh packaging/*.sh
	ruff check $(PYTHON_SOURCES) && ruff format --check $(PYTHON_SOURCES)
	MYPYPATH=bindings/generator mypy --strict $(PYTHON_SOURCES)
	$(PYTHON) benches/chart.py | diff - docs/speed.svg

clean:
	$(CARGO) clean

include bindings/dynet_c/rules.mk
include bindings/cpp/rules.mk
include bindings/rules.mk
include kernels/rules.mk
include tests/fuzz/rules.mk
include tests/mpi/rules.mk
include packaging/rules.mk
include tests/docs/rules.mk
