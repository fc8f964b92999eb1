use std::ops::Range;
use std::process::Command;

use super::executable::Executable;
use super::*;

/// The bytes of `tests/operators/tiny`.
fn tiny(go: &str, architecture: &str, linking: &str) -> Vec<u8> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/build-operator");
    let output = Command::new(script).args(["tiny", go, architecture, linking]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    std::fs::read(String::from_utf8(output.stdout).unwrap().trim()).unwrap()
}

/// The calls that a program gets to with these settings.
fn calls(program: &Program, settings: &[(&str, &str)]) -> Vec<String> {
    let given = |setting: &Setting| match settings.iter().find(|(name, _)| *name == setting.name()) {
        Some((_, value)) => Given::Value(value.to_string()),
        None => Given::Unset,
    };
    let reached = program.calls.iter().filter(|call| call.when.answer(&given) != Answer::Fails);
    let line = |call: &Call| {
        let resource = call.target.as_ref().map_or("?", |target| target.name.as_str());
        format!("{:?} {resource}/{} at {}", call.operation, call.subresource.as_deref().unwrap(), call.place)
    };
    reached.map(line).collect()
}

#[test]
fn every_release_architecture_and_way_to_link_gives_the_same_calls() {
    let native = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
    let mut builds = vec![("amd64", "plain"), ("amd64", "pie"), ("arm64", "plain"), ("arm64", "pie")];
    // The C compiler builds only for its own system.
    if cfg!(target_os = "linux") {
        builds.extend([(native, "cgo"), (native, "cgo-pie")]);
    }
    for go in ["1.18", "1.26"] {
        for (architecture, linking) in &builds {
            let program = read(&tiny(go, architecture, linking)).unwrap();
            let always =
                ["List secrets/ at main.go:34", "List services/ at main.go:34", "List nodes/ at main.go:44"];
            let optional = ["DeleteCollection configmaps/ at main.go:22", "Create pods/exec at main.go:26"];
            let build = format!("{go} {architecture} {linking}");
            assert_eq!(calls(&program, &[("MODE", "debuggers")]), always, "{build}");
            let settings = [("prune", "true"), ("MODE", "debugging")];
            assert_eq!(calls(&program, &settings), [&optional[..], &always].concat(), "{build}");
            assert_eq!(program.flags["prune"].default.as_deref(), Some("false"), "{build}");
        }
    }
}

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
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(2_000, |rounds| rounds.parse::<u64>().unwrap()) / 20;
    for original in [tiny("1.18", "arm64", "pie"), tiny("1.26", "amd64", "plain")] {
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
