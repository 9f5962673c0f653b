use std::process::ExitCode;

fn main() -> ExitCode {
    cutool::cli::main()
}
