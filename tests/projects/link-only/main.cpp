void print_versions();

int main() { print_versions(); }
