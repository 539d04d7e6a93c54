//! The `flagfall` program.

fn main() -> std::process::ExitCode {
    flagfall::main()
}
