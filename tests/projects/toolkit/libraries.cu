// Calls into the toolkit's smaller libraries, in ways that need no GPU.
#include <cufile.h>
#include <npp.h>
#include <nvFatbin.h>
#include <nvPTXCompiler.h>
#include <nvjpeg.h>

#include <cstdio>

int main() {
  int version;
  unsigned major, minor;
  if (!nppGetLibVersion() || nvjpegGetProperty(MAJOR_VERSION, &version) || nvFatbinVersion(&major, &minor) ||
      cuFileGetVersion(&version).err || nvPTXCompilerGetVersion(&major, &minor))
    return 1;
  std::printf("ptx compiler %u.%u\n", major, minor);
}
