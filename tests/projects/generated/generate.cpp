// Runs during the build, and so must be compiled for the build machine.
#include <iostream>

int main() { std::cout << "#define ANSWER " << 6 * 7 << "\n"; }
