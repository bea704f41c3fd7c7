# The programs that need MPI. The library does not.
MPICC ?= mpicc
MPICXX ?= mpicxx
MPI_HEADERS := include/dynet_rs.h include/dynet_rs_mpi.h
# Open MPI's old C++ bindings are not free of warnings.
MPI_FLAGS := -DOMPI_SKIP_MPICXX -Iinclude -Ibindings/cpp

.PHONY: test-mpi mpi-programs lint-mpi

test-mpi: $(PROGRAMS)/tests/mpi/from_c $(PROGRAMS)/tests/mpi/from_cpp $(PROGRAMS)/examples/mpi_tagger
	tests/mpi/run.sh $^

mpi-programs: $(PROGRAMS)/examples/mpi_tagger $(PROGRAMS)/benches/ranks

$(PROGRAMS)/tests/mpi/from_c: tests/mpi/from_c.c tests/c/check.h $(MPI_HEADERS) | library
	@mkdir -p $(@D)
	$(MPICC) -std=c99 $(WARNINGS) $(CFLAGS) $(MPI_FLAGS) $< -o $@ $(LINK)

$(addprefix $(PROGRAMS)/,tests/mpi/from_cpp examples/mpi_tagger benches/ranks): $(PROGRAMS)/%: %.cc $(MPI_HEADERS) \
		$(CPP_HEADERS) $(wildcard tests/cpp/*.h benches/*.h) | library
	@mkdir -p $(@D)
	$(MPICXX) -std=c++11 $(WARNINGS) $(CXXFLAGS) $(MPI_FLAGS) $< -o $@ $(LINK)

lint: lint-mpi
lint-mpi:
	clang-format --dry-run --Werror include/dynet_rs_mpi.h
	$(MPICXX) -std=c++11 $(WARNINGS) $(MPI_FLAGS) -fsyntax-only benches/ranks.cc
	shellcheck tests/mpi/run.sh
