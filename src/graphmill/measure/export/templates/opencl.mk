CXXFLAGS ?= -O1 -Wall
PYTHON ?= python3

# The system's loader does not see the PoCL of `pip install "pyopencl[pocl]"`, so name it if there is no other.
OTHER_DRIVERS = $(OCL_ICD_VENDORS)$(OCL_ICD_FILENAMES)$(OPENCL_VENDOR_PATH)$(wildcard /etc/OpenCL/vendors/*.icd)
PIP_POCL = $(shell $(PYTHON) -c 'import pathlib, pyopencl; \
	print(next(pathlib.Path(pyopencl.__file__).parent.glob(".libs/libpocl*.so")))' 2>/dev/null)
DRIVER = $(if $(OTHER_DRIVERS),,$(if $(PIP_POCL),OCL_ICD_VENDORS="$(PIP_POCL)" ))

program: main.cpp kernels.h $(wildcard host/*.h) Makefile
	$(CXX) -std=c++17 $(CPPFLAGS) $(CXXFLAGS) main.cpp -o $@ $(LDFLAGS) -lOpenCL

run: program
	$(DRIVER)./program

clean:
	rm -f program

.PHONY: run clean
