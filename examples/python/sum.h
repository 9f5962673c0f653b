#pragma once
#include <vector>

bool has_gpu();

// Throws std::runtime_error if CUDA fails.
double sum_on_gpu(const std::vector<double>& numbers);
