all: by-path by-home

by-path: version.cu
	nvcc $< -o $@

by-home: blas.cpp kernel.cu
	$(CUDA_HOME)/bin/nvcc -c kernel.cu
	$(CXX) -I$(CUDA_HOME)/include blas.cpp kernel.o -L$(CUDA_HOME)/lib64 -lcublas -lcudart -o $@
