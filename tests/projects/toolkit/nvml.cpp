#include <nvml.h>

int main() { return nvmlInit(); }
