extern "C" {
    fn c_main(argc: i32, argv: *const *const u8) -> i32;
}

fn main() {
    std::process::exit(unsafe { c_main(1, std::ptr::null()) });
}
