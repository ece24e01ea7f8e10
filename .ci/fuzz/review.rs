//! Any bytes as the body of a review.

#![no_main]

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    driftgate::check_invariants(body);
});
