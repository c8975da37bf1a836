fn main() -> std::process::ExitCode {
    skiperator::main()
}
