//! Keeps Mesa from printing an error that is none.

/// Mesa looks for a Wayland desktop whenever adapters are listed. Where there is no login session,
/// as in a container, it prints "error: XDG_RUNTIME_DIR is invalid or not set" and carries on.
///
/// An absolute `WAYLAND_DISPLAY` keeps it quiet. A made-up `XDG_RUNTIME_DIR` would too, but newer
/// Mesa creates files there and crashes if it cannot.
///
/// Safe Rust cannot set a variable of its own process, so this starts the program anew. Call it
/// before any input is read. If the restart fails, the only harm is that line.
pub(crate) fn restart_quietly() {
    #[cfg(target_os = "linux")]
    if ["XDG_RUNTIME_DIR", "WAYLAND_DISPLAY"].iter().all(|name| std::env::var_os(name).is_none())
        && let Ok(program) = std::env::current_exe()
    {
        use std::os::unix::process::CommandExt;
        let _ = std::process::Command::new(program)
            .args(std::env::args_os().skip(1))
            .env("WAYLAND_DISPLAY", "/dev/null")
            .exec();
    }
}
