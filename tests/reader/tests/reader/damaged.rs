//! Executables that are damaged.

use std::ops::Range;

use reader::analysis::go::executable::Executable;
use reader::analysis::go::read;

use crate::compile;

/// The headers, which every read depends on, and the code that is interpreted.
fn tender_parts(file: &[u8]) -> Vec<Range<usize>> {
    let executable = Executable::open(file).unwrap();
    let offset_of = |part: &[u8]| part.as_ptr() as usize - file.as_ptr() as usize;
    let pclntab = executable.memory.find(b"\xff\xff\xff\0\0").find(|at| executable.memory.u8(at + 6) == 8);
    let pclntab = pclntab.unwrap() - 1;
    let mut tables = executable.memory.pointers_to(pclntab, 4);
    tables.push(pclntab);
    tables.extend(executable.memory.find(b"\xff Go buildinf:"));

    let mut parts = vec![0..1024, 0..file.len()];
    for start in tables.into_iter().map(|address| offset_of(executable.memory.tail(address))) {
        parts.push(start..file.len().min(start + 400));
    }
    for function in executable.functions().map(|id| executable.function(id)) {
        if function.symbol().package == "main" {
            parts.push(offset_of(function.code())..offset_of(function.code()) + function.code().len());
        }
    }
    parts
}

/// `FUZZ_ROUNDS=1000000 cargo test mutated` runs it for longer.
#[test]
fn a_mutated_executable_is_read_or_refused_without_a_panic() {
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(8_000, |rounds| rounds.parse::<u64>().unwrap()) / 20;
    for original in [compile("tiny 1.18 arm64 pie"), compile("constructs 1.26 amd64 plain")] {
        let parts = tender_parts(&original);
        let mut refusals = 0;
        for seed in 0..rounds {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut file = original.clone();
            let part = rng.choice(&parts).unwrap();
            for _ in 0..rng.usize(1..4 + part.len() / 200) {
                file[rng.usize(part.clone())] = [0, 0xff, rng.u8(..)][rng.usize(..3)];
            }
            if seed % 16 == 0 {
                file.truncate(rng.usize(..file.len()));
            }
            refusals += u64::from(read(&file).is_err());
        }
        assert!(0 < refusals && refusals < rounds, "{refusals} of {rounds} were refused");
    }
}
