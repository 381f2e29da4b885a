//! Delays Ctrl-C until all files that are being written are complete.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, PoisonError};

#[cfg(unix)]
const SIGNALS: &[c_int] = &[libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];
#[cfg(not(unix))]
const SIGNALS: &[c_int] = &[libc::SIGINT];

/// The number of the OS signal that was received and is being delayed, or 0 if there is none.
static PENDING: AtomicI32 = AtomicI32::new(0);
static HOLDS: Mutex<Holds> = Mutex::new(Holds {
    count: 0,
    replaced: Vec::new(),
});

struct Holds {
    count: usize,
    /// Each signal, with its previous handler.
    replaced: Vec<(c_int, libc::sighandler_t)>,
}

/// While a guard exists, a termination signal is only recorded. The signal is raised again when the
/// last guard is dropped.
pub struct InterruptGuard(());

impl InterruptGuard {
    pub fn hold() -> Self {
        let mut holds = HOLDS.lock().unwrap_or_else(PoisonError::into_inner);
        if holds.count == 0 {
            for &signal in SIGNALS {
                let previous = set_handler(signal, noting_handler());
                // A signal that was ignored must stay ignored, such as SIGHUP under nohup.
                if previous == libc::SIG_IGN {
                    set_handler(signal, previous);
                }
                holds.replaced.push((signal, previous));
            }
        }
        holds.count += 1;
        Self(())
    }

    pub fn is_interrupted(&self) -> bool {
        PENDING.load(Ordering::SeqCst) != 0
    }
}

impl Drop for InterruptGuard {
    fn drop(&mut self) {
        let mut holds = HOLDS.lock().unwrap_or_else(PoisonError::into_inner);
        holds.count -= 1;
        if holds.count > 0 {
            return;
        }
        for (signal, previous) in holds.replaced.drain(..) {
            set_handler(signal, previous);
        }
        let signal = PENDING.swap(0, Ordering::SeqCst);
        if signal != 0 {
            // SAFETY: raise takes no pointer, and this is a signal that the process was sent.
            unsafe { libc::raise(signal) };
        }
    }
}

fn noting_handler() -> libc::sighandler_t {
    extern "C" fn note(signal: c_int) {
        PENDING.store(signal, Ordering::SeqCst);
        // Install the handler again, because Windows resets a signal's handler each time it calls it.
        if cfg!(windows) {
            set_handler(signal, noting_handler());
        }
    }
    note as *const () as libc::sighandler_t
}

/// Installs `handler` for the signal, and returns the previous handler.
fn set_handler(signal: c_int, handler: libc::sighandler_t) -> libc::sighandler_t {
    // SAFETY: the handler either came from the system or is `note`, which is async-signal-safe.
    unsafe { libc::signal(signal, handler) }
}
