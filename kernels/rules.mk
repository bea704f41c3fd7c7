# The tests of the CUDA backend. Only test-cuda needs a GPU.
NVRTC := $(TARGET)/nvrtc/nvidia/cu13/lib
SIMULATOR := $(TARGET)/simulator
ON_SIMULATOR := LD_LIBRARY_PATH=$(SIMULATOR) DYNET_CACHE=$(SIMULATOR) DYNET_DEVICES=GPU:0
COMPILE_FOR_SIMULATOR := $(CXX) -std=c++20 -O1 -shared -fPIC -U_FORTIFY_SOURCE -fno-strict-aliasing -Wl,-Bsymbolic \
	-include $(abspath tests/simulator/threads.h)
GPU_SUITES := $(addprefix --test ,devices operations planner products faults training graph files ranks)

.PHONY: test-cuda test-kernels test-simulator test-simulator-whole

test-cuda: $(PROGRAMS)/examples/list_devices $(PROGRAMS)/tests/c/devices $(PROGRAMS)/tests/c/train $(PROGRAMS)/tests/cpp/train
	@if ! $< | grep -q GPU; then echo "test-cuda: SKIPPED, and nothing was tested: there is no GPU"; exit; fi; \
	set -ex; export DYNET_DEVICES=GPU:0; \
	$(CARGO) test $(CARGO_FLAGS) $(GPU_SUITES) -- --include-ignored --test-threads 1; \
	for program in $(wordlist 2,$(words $^),$^); do $$program; done

# Compiles every kernel with NVIDIA's own NVRTC.
test-kernels: $(NVRTC)
	LD_LIBRARY_PATH=$(NVRTC) $(CARGO) test $(CARGO_FLAGS) --lib -- --ignored kernels_compile

$(NVRTC):
	$(PYTHON) -m pip install --quiet --no-deps --target $(TARGET)/nvrtc 'nvidia-cuda-nvrtc==13.0.*'

# Runs the backend and its kernels on the CPU. The whole takes minutes.
test-simulator: $(SIMULATOR)/libcuda.so $(PROGRAMS)/tests/c/devices
	$(ON_SIMULATOR) $(CARGO) test $(CARGO_FLAGS) --test devices --test faults -- --include-ignored
	$(ON_SIMULATOR) $(PROGRAMS)/tests/c/devices

test-simulator-whole: $(SIMULATOR)/libcuda.so
	$(ON_SIMULATOR) $(CARGO) test $(CARGO_FLAGS) $(GPU_SUITES) -- --include-ignored

$(SIMULATOR)/libcuda.so: $(wildcard tests/simulator/*)
	@rm -rf $(@D) && mkdir -p $(@D)
	$(CXX) -std=c++20 -O3 $(WARNINGS) -shared -fPIC '-DCOMPILE="$(COMPILE_FOR_SIMULATOR)"' tests/simulator/driver.cc -o $@
	ln -s libcuda.so $(@D)/libnvrtc.so && ln -s libcuda.so $(@D)/libcublas.so
