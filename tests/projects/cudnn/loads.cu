// Opens the libraries that cuDNN opens once it has a GPU to work on.
#include <cudnn.h>
#include <dlfcn.h>

#include <cstdio>
#include <string>

int main() {
  const std::string cuda = std::to_string(CUDART_VERSION / 1000);
  for (const std::string& name : {"libcublasLt.so." + cuda, "libnvrtc.so." + cuda, std::string("libcudnn_graph.so.9"),
                                  std::string("libcudnn_engines_runtime_compiled.so.9")}) {
    if (!dlopen(name.c_str(), RTLD_NOW)) return std::puts(dlerror()), 1;
  }
  std::printf("cudnn %zu.%zu\n", cudnnGetVersion() / 10000, cudnnGetVersion() / 100 % 100);
}
