// Uses parts of libstdc++ that older releases lack.
#include <format>
#include <iostream>
#include <stdexcept>

int main() {
  int sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < 100; ++i) sum += i;
  try {
    throw std::runtime_error(std::format("{} {:.1f}", sum, 0.5));
  } catch (const std::exception& error) {
    std::cout << "caught " << error.what() << '\n';
  }
}
