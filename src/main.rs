/// The work is mostly small, short-lived allocations, on which the system's allocator spends a fifth of the CPU.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    skiperator::main()
}
