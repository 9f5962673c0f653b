// Fills an array and sums it, on whatever device Kokkos was built for.
#include <Kokkos_Core.hpp>
#include <cstdio>

int main(int argc, char** argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  const long n = 100000;
  Kokkos::View<long*> squares("squares", n);
  Kokkos::parallel_for("fill", n, KOKKOS_LAMBDA(long i) { squares(i) = i * i; });
  long sum = 0;
  Kokkos::parallel_reduce("sum", n, KOKKOS_LAMBDA(long i, long& part) { part += squares(i); }, sum);

  const bool right = sum == (n - 1) * n * (2 * n - 1) / 6;
  std::printf("%s: the sum is %s\n", Kokkos::DefaultExecutionSpace::name(), right ? "right" : "wrong");
  return !right;
}
