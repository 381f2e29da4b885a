#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    caffelint::fuzzing::prototxt(bytes);
    caffelint::fuzzing::fixes_settle(bytes);
    caffelint::fuzzing::formatting_settles(bytes);
});
