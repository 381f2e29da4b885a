//! The functions that the WebAssembly module exports. JavaScript fills the input buffer, calls a function, and then
//! reads the output buffer.

use std::sync::{LazyLock, Mutex};

use super::Engine;
use crate::base::memo::locked;

static ENGINE: LazyLock<Mutex<Engine>> = LazyLock::new(Mutex::default);
static INPUT: Mutex<Vec<u8>> = Mutex::new(Vec::new());
static OUTPUT: Mutex<String> = Mutex::new(String::new());
static MADE_FILE: Mutex<Vec<u8>> = Mutex::new(Vec::new());

fn take_input() -> Vec<u8> {
    std::mem::take(&mut locked(&INPUT))
}

/// Installs a panic hook that writes the message to the output buffer. In WebAssembly, a panic
/// cannot be caught and ends the instance.
#[unsafe(no_mangle)]
pub extern "C" fn caffelint_start() {
    std::panic::set_hook(Box::new(|panic| *locked(&OUTPUT) = panic.to_string()));
}

/// Allocates the input buffer for the next call, and returns its address.
#[unsafe(no_mangle)]
pub extern "C" fn caffelint_input(length: usize) -> *mut u8 {
    locked(&OUTPUT).clear();
    *locked(&MADE_FILE) = Vec::new();
    let mut input = locked(&INPUT);
    *input = vec![0; length];
    input.as_mut_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn caffelint_output() -> *const u8 {
    locked(&OUTPUT).as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn caffelint_output_length() -> usize {
    locked(&OUTPUT).len()
}

/// Returns the address of the file (such as an ONNX export) that the last request produced. The file's length is 0 if
/// the request produced none.
#[unsafe(no_mangle)]
pub extern "C" fn caffelint_made_file() -> *const u8 {
    locked(&MADE_FILE).as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn caffelint_made_file_length() -> usize {
    locked(&MADE_FILE).len()
}

/// Answers the JSON request in the input buffer.
#[unsafe(no_mangle)]
pub extern "C" fn caffelint_answer() {
    let answer = locked(&ENGINE).answer(&take_input());
    *locked(&OUTPUT) = answer;
    *locked(&MADE_FILE) = locked(&ENGINE).take_made_file();
}

/// Stores a binary file. The input buffer holds `file_length` bytes of content, followed by the
/// file's path.
#[unsafe(no_mangle)]
pub extern "C" fn caffelint_keep_binary(file_length: usize) {
    let mut bytes = take_input();
    let path = bytes.split_off(file_length);
    locked(&ENGINE).keep_binary(&String::from_utf8_lossy(&path), bytes);
}
