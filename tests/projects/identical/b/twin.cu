// Nothing here is visible to another file.
namespace {
__global__ void first(float* p) { *p *= 2; }
struct Launcher {
  ~Launcher() { first<<<1, 1>>>(nullptr); }
} launcher;
}  // namespace
