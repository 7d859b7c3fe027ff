//! Keeps Mesa from printing an error that is none.

/// Mesa looks for a Wayland desktop whenever adapters are listed. Where there is no login session,
/// as in a container, it prints "error: XDG_RUNTIME_DIR is invalid or not set" and carries on.
///
/// Safe Rust cannot set a variable of its own process, so this starts the program anew with it.
/// Call it before any input is read. If the restart fails, the only harm is that line.
pub(crate) fn restart_quietly() {
    #[cfg(target_os = "linux")]
    if std::env::var_os("XDG_RUNTIME_DIR").is_none()
        && let Ok(program) = std::env::current_exe()
    {
        use std::os::unix::process::CommandExt;
        let _ = std::process::Command::new(program)
            .args(std::env::args_os().skip(1))
            .env("XDG_RUNTIME_DIR", "/nonexistent")
            .exec();
    }
}
