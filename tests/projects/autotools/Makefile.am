bin_PROGRAMS = app
app_SOURCES = main.c kernel.cu
app_LDADD = -lstdc++
BUILT_SOURCES = answer.h

answer.h: generate.cpp
	$(CXX_FOR_BUILD) $< -o generate && ./generate >$@

.cu.o:
	$(NVCC) -c $< -o $@
