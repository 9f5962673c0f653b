// Uses much that is newer than manylinux_2_28's libstdc++, and much that depends on the library's state.
#include <charconv>
#include <chrono>
#include <condition_variable>
#include <filesystem>
#include <format>
#include <fstream>
#include <future>
#include <iomanip>
#include <iostream>
#include <memory_resource>
#include <random>
#include <regex>
#include <sstream>

using namespace std::chrono_literals;

extern "C" void show(std::ostream &out) {
    std::ostringstream text;
    text.imbue(out.getloc());
    text << 1.5 << std::format(out.getloc(), " {:L} {:.2f} {:%F %r}", 1234567, 0.5, std::chrono::sys_seconds{1h});
    out << text.view() << ' ' << std::regex_match("ABC", std::regex("[a-c]+", std::regex::icase));

    auto later = std::async(std::launch::async, []() -> int { throw std::out_of_range("late"); });
    later.wait_for(60s);
    try {
        later.get();
    } catch (const std::logic_error &error) {
        out << ' ' << error.what();
    }
    double number = 0;
    std::pmr::string digits("2.25");
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    out << ' ' << *std::make_shared<double>(number) << ' ' << (std::random_device().entropy() >= 0);
    out << ' ' << std::ifstream(std::filesystem::path("/dev") / "null").is_open();
    std::cout << "module " << std::flush;
}

extern "C" void fail() { (void)std::filesystem::canonical("/no/such/file"); }

extern "C" void terminate_in(void (*callback)()) noexcept {
    try {
        callback();
    } catch (int) {
    }
}
