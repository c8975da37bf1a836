//! Each check, on the examples that the fuzzer starts from, edited at random from a fixed seed.

use std::fs;

use super::*;

const CASES: usize = 1500;

fn read(file: &str) -> String {
    fs::read_to_string(format!("{}/fuzz/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Replaces a few bytes with a word, a byte, a piece of the input, or nothing.
fn edit(input: &mut Vec<u8>, words: &[&str], random: &mut fastrand::Rng) {
    let mut range = |longest: usize| {
        let start = random.usize(..=input.len());
        start..input.len().min(start + random.usize(..=longest))
    };
    let (replaced, piece) = (range(3), range(30));
    let replacement = match random.u8(..8) {
        0 => Vec::new(),
        1 => vec![random.u8(..)],
        2 => input[piece].to_vec(),
        _ => words[random.usize(..words.len())].into(),
    };
    input.splice(replaced, replacement);
}

#[test]
fn every_check_holds_for_edits_of_its_examples() {
    for (name, _) in CHECKS {
        let file = read(&format!("examples/{name}.txt"));
        let examples: Vec<_> = file.trim_end().split("\n\n").collect();
        let words: Vec<_> = examples.iter().flat_map(|it| it.split_inclusive(|c: char| !c.is_alphanumeric())).collect();
        let mut random = fastrand::Rng::with_seed(1);
        for case in 0..CASES {
            let mut input = examples[case % examples.len()].as_bytes().to_vec();
            let edits = if case < examples.len() { 0 } else { random.usize(1..=2) };
            (0..edits).for_each(|_| edit(&mut input, &words, &mut random));
            let outcome = std::panic::catch_unwind(|| run(name, &input));
            assert!(outcome.is_ok(), "{name} fails on {:?}", String::from_utf8_lossy(&input));
        }
    }
}
