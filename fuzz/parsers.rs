//! One binary for all checks, since each would link the whole operator. `CHECK` names the one to run.

#![no_main]

use std::sync::LazyLock;

static CHECK: LazyLock<String> = LazyLock::new(|| std::env::var("CHECK").expect("CHECK names a file of examples/"));

libfuzzer_sys::fuzz_target!(|input: &[u8]| skiperator::fuzzing::run(&CHECK, input));
