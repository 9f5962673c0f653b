/* What the code that nvcc generates needs to hand its device code to the CUDA runtime. nvcc fixes every name here. */
#pragma once

#define FATBIN_CONTROL_SECTION_NAME ".nvFatBinSegment"
#define FATBIN_DATA_SECTION_NAME ".nv_fatbin"
#define FATBIN_PRELINK_DATA_SECTION_NAME "__nv_relfatbin"

#define FATBINC_MAGIC 0x466243b1
/* The record of one source, and that of a device link. */
#define FATBINC_VERSION 1
#define FATBINC_LINK_VERSION 2

typedef struct {
    int magic, version;
    const unsigned long long *data;
    void *filename_or_fatbins;
} __fatBinC_Wrapper_t;
