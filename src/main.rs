//! The binary that kubectl runs as `kubectl rbac-probe`.

fn main() -> std::process::ExitCode {
    rbac_probe::main()
}
