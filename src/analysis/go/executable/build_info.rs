//! The Go release and the modules that went into a program. The format is that of `debug/buildinfo`.

use super::memory::{Memory, take_counted};

#[derive(Default)]
pub struct BuildInfo {
    /// Such as `go1.24.4`.
    pub go: String,
    pub main: Module,
    /// The import path of the package `main`.
    pub main_package: String,
    pub dependencies: Vec<Module>,
}

#[derive(Clone, Default)]
pub struct Module {
    pub path: String,
    pub version: String,
}

const MAGIC: &[u8] = b"\xff Go buildinf:";
const HEADER: usize = 32;
/// Set from Go 1.18: the strings follow the header, which no longer points to them.
const INLINE_STRINGS: u8 = 2;
const MAX_LINES: usize = 20_000;

impl BuildInfo {
    pub fn find(memory: &Memory) -> Option<Self> {
        let at = memory.find(MAGIC).find(|at| at % 16 == 0 && memory.u8(at + 14) == 8)?;
        if memory.u8(at + 15) & INLINE_STRINGS == 0 {
            let string = memory.pointer(at + 16);
            let go = memory.bytes(memory.pointer(string), memory.pointer(string + 8))?;
            return Some(Self { go: release(go), ..Self::default() });
        }
        let mut rest = memory.tail(at).get(HEADER..)?;
        let mut info = Self { go: release(take_counted(&mut rest)?), ..Self::default() };
        info.read_modules(&String::from_utf8_lossy(take_counted(&mut rest)?));
        Some(info)
    }

    fn read_modules(&mut self, text: &str) {
        for line in text.lines().take(MAX_LINES) {
            let fields: Vec<&str> = line.splitn(4, '\t').collect();
            if let ["path", package] = fields[..] {
                self.main_package = package.into();
            }
            let [key, path, version, ..] = fields[..] else { continue };
            let module = Module { path: path.into(), version: version.into() };
            match (key, self.dependencies.last_mut()) {
                ("mod", _) => self.main = module,
                ("dep", _) => self.dependencies.push(module),
                // A replacement. One by a folder has no version.
                ("=>", Some(replaced)) if version.starts_with('v') => replaced.version = module.version,
                _ => {}
            }
        }
    }

    /// `go build main.go` names no main module, and lists it as a dependency without a version.
    pub fn own_module(&self) -> Option<&Module> {
        if !self.main.path.is_empty() {
            return Some(&self.main);
        }
        self.dependencies.iter().find(|module| module.version == "(devel)")
    }

    /// The 24 of `go1.24.4`.
    pub fn minor(&self) -> Option<u32> {
        let (_, rest) = self.go.split_once("go1.")?;
        rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    }

    pub fn version_of(&self, path: &str) -> Option<&str> {
        self.dependencies.iter().find(|module| module.path == path).map(|module| module.version.as_str())
    }
}

/// The release without the experiments that may follow it. It goes into messages, so it is kept plain.
fn release(bytes: &[u8]) -> String {
    let text = bytes.strip_prefix(b"devel ").unwrap_or(bytes);
    let plain = text.iter().take(24).take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'.');
    plain.map(|byte| char::from(*byte)).collect()
}
