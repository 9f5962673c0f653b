NVCC = nvcc -arch=sm_90 -Xcompiler -fPIC

all: plain.o debug.o lines.o hidden.o rdc twins.so static.a shared.so build/saxpy

plain.o: kernel.cu
	$(NVCC) -c $< -o $@
debug.o: kernel.cu
	$(NVCC) -g -c $< -o $@
lines.o: kernel.cu
	$(NVCC) -lineinfo -c $< -o $@
hidden.o: a/twin.cu
	$(NVCC) -c $< -o $@
rdc: kernel.cu a/twin.cu
	$(NVCC) -rdc=true $^ -o $@
%/twin.o: %/twin.cu
	$(NVCC) -dc $< -o $@
twins.so: a/twin.o b/twin.o
	$(NVCC) -shared $^ -o $@
static.a: plain.o hidden.o
	$(AR) rcs $@ $^
shared.so: plain.o hidden.o
	$(NVCC) -shared $^ -o $@
build/saxpy:
	cmake -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo
	$(MAKE) -C build
