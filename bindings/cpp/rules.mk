.PHONY: test-cpp-headers
test: test-cpp-headers
test-cpp-headers:
	tests/cpp_headers.sh $(EIGEN)
