#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| caffelint::fuzzing::hdf5(bytes));
