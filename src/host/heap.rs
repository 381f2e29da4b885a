//! The kernel clears each page when it is first written, which takes over a third of the time on a very large net.

use std::thread;

/// Below this, starting a thread costs more than it saves.
const LEAST_TEXT_BYTES: u64 = 1 << 20;
const HEAP_PER_TEXT_BYTE: u64 = 10;
const MOST_HEAP_BYTES: u64 = 256 << 20;
/// The kernel holds a lock on the address space for each step.
const STEP: usize = 2 << 20;

/// Has another core ready the pages that checking a text of this length will use.
pub fn prepare_for(text_bytes: u64) {
    if text_bytes < LEAST_TEXT_BYTES
        || thread::available_parallelism().is_ok_and(|cores| cores.get() == 1)
    {
        return;
    }
    // The allocator hands its arena out in order, so what comes next follows this.
    let probe = Vec::<u8>::with_capacity(STEP);
    let next = probe.as_ptr().addr().next_multiple_of(STEP);
    let length = text_bytes
        .saturating_mul(HEAP_PER_TEXT_BYTE)
        .min(MOST_HEAP_BYTES) as usize;
    let populate = |address: usize| {
        // SAFETY: this advice changes no byte and no mapping, and fails where nothing writable is mapped.
        unsafe {
            libc::madvise(
                address as *mut libc::c_void,
                STEP,
                libc::MADV_POPULATE_WRITE,
            ) == 0
        }
    };
    let _ = thread::Builder::new().spawn(move || (next..next + length).step_by(STEP).all(populate));
}
