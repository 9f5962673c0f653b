// Loads the module into a process that has libstdc++ already, and shares streams, locales and exceptions with it.
#include <dlfcn.h>
#include <unistd.h>

#include <iostream>
#include <sstream>
#include <system_error>

struct Commas : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '_'; }
    std::string do_grouping() const override { return "\3"; }
};

int main() {
    void *module = dlopen("./module.so", RTLD_NOW);
    if (!module) return std::cerr << dlerror(), 1;
    std::ostringstream out, redirected;
    out.imbue(std::locale(out.getloc(), new Commas));
    auto *terminal = std::cout.rdbuf(redirected.rdbuf());
    reinterpret_cast<void (*)(std::ostream &)>(dlsym(module, "show"))(out);
    std::cout.rdbuf(terminal);
    std::cout << out.str() << ' ' << redirected.str();
    try {
        reinterpret_cast<void (*)()>(dlsym(module, "fail"))();
    } catch (const std::system_error &error) {
        std::cout << (error.code() == std::errc::no_such_file_or_directory) << std::uncaught_exceptions();
    }
    std::set_terminate([] { std::cout << " terminated" << std::endl, _exit(0); });
    reinterpret_cast<void (*)(void (*)())>(dlsym(module, "terminate_in"))([] { throw 1.0; });
    return 1;
}
