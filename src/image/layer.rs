//! One layer, read as a stream: what it holds, and what it removes from the layers below.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, BufRead, BufReader, Read};

use itertools::Itertools;
use tar::EntryType;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::error::Error;
use super::limits::{self, Deadline, HEADER_BYTES};

const BUFFER_BYTES: usize = 128 << 10;
/// How much of an image's scripts and templates is kept in passing, to save reading a layer again.
const KEPT_TEXT_BYTES: u64 = 32 << 20;
/// How much is kept when a layer is read again after all.
const NEIGHBOUR_BYTES: u64 = 16 << 20;
const TEXT_ENDINGS: [&str; 7] = [".yaml", ".yml", ".j2", ".tpl", ".tgz", ".sh", "entrypoint"];

/// Many slow images may be under way at once. A program that finds no room is read again in its turn.
static KEPT_PROGRAMS: Semaphore = Semaphore::const_new(limits::AT_ONCE);

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Folder,
    /// `entry` is the place in the tar of the content, which hard links share.
    File {
        entry: usize,
        size: u64,
        is_executable: bool,
    },
    Symlink(String),
    /// A hard link to a file of a lower layer.
    Hardlink(String),
    /// A device or a pipe.
    Other,
}

/// Paths start with a slash, and the root is empty.
#[derive(Default)]
pub struct Layer {
    pub nodes: BTreeMap<String, Node>,
    whiteouts: HashSet<String>,
    opaque: HashSet<String>,
    /// Small files.
    pub kept: Contents,
    /// The one large file that was wanted, and its entry.
    pub program: Option<(usize, Vec<u8>, SemaphorePermit<'static>)>,
}

/// By entry.
pub type Contents = HashMap<usize, Vec<u8>>;

/// What an image's layers have cost so far.
pub struct Usage {
    pub deadline: Deadline,
    expanded: Cell<u64>,
    entries: Cell<usize>,
    names: Cell<usize>,
    text: Cell<u64>,
}

impl Usage {
    pub fn new(deadline: Deadline) -> Self {
        Self { deadline, expanded: 0.into(), entries: 0.into(), names: 0.into(), text: 0.into() }
    }

    pub fn count_entry(&self, path: &str, target: &str) -> Result<(), Error> {
        self.entries.update(|count| count + 1);
        if self.entries.get() > limits::ENTRIES {
            return Err(limits::too_many("files", limits::ENTRIES));
        }
        self.count_name(path)?;
        self.count_name(target)
    }

    fn count_name(&self, name: &str) -> Result<(), Error> {
        if name.len() > limits::PATH_BYTES {
            return Err(limits::too_large("the name of a file", limits::PATH_BYTES as u64));
        }
        self.names.update(|bytes| bytes + name.len());
        if self.names.get() > limits::NAME_BYTES {
            return Err(limits::too_large("the list of its files", limits::NAME_BYTES as u64));
        }
        Ok(())
    }

    fn has_room_for_text(&self, size: u64) -> bool {
        self.text.update(|bytes| bytes + size);
        self.text.get() <= KEPT_TEXT_BYTES
    }
}

fn is_text(name: &str) -> bool {
    TEXT_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Archives do not say how a layer is compressed, so its first bytes do.
pub fn decompressed<'a>(mut input: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut head = Vec::new();
    input.by_ref().take(4).read_to_end(&mut head)?;
    let input = BufReader::with_capacity(BUFFER_BYTES, io::Cursor::new(head.clone()).chain(input));
    Ok(match head[..] {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
        // The second is a frame to skip, which zstd:chunked may put first.
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
            Box::new(zstd::Decoder::with_buffer(input)?)
        }
        _ => Box::new(input),
    })
}

/// A name in a tar as a path from the root, which `..` cannot leave.
pub fn normal(name: &str) -> String {
    let mut parts = Vec::new();
    for part in name.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    parts.iter().flat_map(|part| ["/", part]).collect()
}

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl Layer {
    /// Lists a decompressed layer, and keeps the content of a file that is called `wanted`.
    pub fn scan(tar: impl Read, wanted: &str, usage: &Usage) -> Result<Self, Error> {
        let mut layer = Self::default();
        let mut wanted = wanted.to_owned();
        each_entry(tar, usage, |number, entry| {
            let path = normal(&String::from_utf8_lossy(&entry.path_bytes()));
            let target = String::from_utf8_lossy(&entry.link_name_bytes().unwrap_or_default()).into_owned();
            usage.count_entry(&path, &target)?;
            let (folder, name) = path.rsplit_once('/').unwrap_or_default();
            if name == ".wh..wh..opq" {
                layer.opaque.insert(folder.into());
                return Ok(());
            }
            if let Some(removed) = name.strip_prefix(".wh.") {
                layer.whiteouts.insert(format!("{folder}/{removed}"));
                return Ok(());
            }
            let node = match entry.header().entry_type() {
                EntryType::Directory => Node::Folder,
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    let size = entry.size();
                    if size <= limits::TEXT_BYTES {
                        if (name == wanted || is_text(name)) && usage.has_room_for_text(size) {
                            layer.kept.insert(number, content(entry)?);
                        }
                    } else if name == wanted
                        && size <= limits::SMALL_PROGRAM_BYTES
                        && layer.program.is_none()
                        && let Ok(permit) = KEPT_PROGRAMS.try_acquire()
                    {
                        layer.program = Some((number, content(entry)?, permit));
                    }
                    let is_executable = entry.header().mode().is_ok_and(|mode| mode & 0o111 != 0);
                    Node::File { entry: number, size, is_executable }
                }
                EntryType::Symlink => {
                    if name == wanted {
                        wanted = base_name(&target).into();
                    }
                    Node::Symlink(target)
                }
                EntryType::Link => match layer.nodes.get(&normal(&target)) {
                    Some(node) => {
                        if let Node::Symlink(copied) | Node::Hardlink(copied) = node {
                            usage.count_name(copied)?;
                        }
                        node.clone()
                    }
                    None => Node::Hardlink(normal(&target)),
                },
                EntryType::XGlobalHeader => return Ok(()),
                _ => Node::Other,
            };
            layer.nodes.insert(path, node);
            Ok(())
        })?;
        Ok(layer)
    }

    /// A folder need not have an entry of its own.
    pub fn get(&self, path: &str) -> Option<Node> {
        self.nodes.get(path).cloned().or_else(|| self.below(path).next().map(|_| Node::Folder))
    }

    pub fn below(&self, folder: &str) -> impl Iterator<Item = (&String, &Node)> {
        // `0` is the character after `/`.
        self.nodes.range(format!("{folder}/")..format!("{folder}0"))
    }

    /// The entries of the small files that are nearest to a path, and were not kept.
    pub fn neighbours(&self, path: &str) -> HashSet<usize> {
        let (before, after) = (self.nodes.range(..path.to_owned()), self.nodes.range(path.to_owned()..));
        let (mut entries, mut bytes) = (HashSet::new(), 0);
        for (_, node) in after.interleave(before.rev()) {
            if let Node::File { entry, size: size @ ..=limits::TEXT_BYTES, .. } = *node
                && !self.kept.contains_key(&entry)
            {
                // An empty file takes memory too.
                bytes += size + 64;
                if bytes > NEIGHBOUR_BYTES {
                    break;
                }
                entries.insert(entry);
            }
        }
        entries
    }

    /// Whether the layers below have lost this path, which this layer does not hold itself.
    pub fn hides(&self, path: &str) -> bool {
        let mut parents = path.match_indices('/').map(|(end, _)| &path[..end]);
        self.whiteouts.contains(path)
            || parents.any(|parent| {
                self.whiteouts.contains(parent)
                    || self.opaque.contains(parent)
                    || self.nodes.get(parent).is_some_and(|node| *node != Node::Folder)
            })
    }
}

/// Reads a layer again for entries that were not kept.
pub fn extract(tar: impl Read, wanted: &HashSet<usize>, usage: &Usage) -> Result<Contents, Error> {
    let mut found = Contents::new();
    stream(tar, wanted, usage, |number, bytes| {
        found.insert(number, bytes);
        Ok(())
    })?;
    Ok(found)
}

/// Likewise, for large files. Each is in memory only while `each` has it.
pub fn stream(
    tar: impl Read,
    wanted: &HashSet<usize>,
    usage: &Usage,
    mut each: impl FnMut(usize, Vec<u8>) -> Result<(), Error>,
) -> Result<(), Error> {
    each_entry(
        tar,
        usage,
        |number, entry| if wanted.contains(&number) { each(number, content(entry)?) } else { Ok(()) },
    )
}

fn content<R: Read>(entry: &mut tar::Entry<R>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(entry.size() as usize);
    entry.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads to the very end of the stream, since that is where its digest is checked.
fn each_entry<R: Read>(
    tar: R,
    usage: &Usage,
    mut visit: impl FnMut(usize, &mut tar::Entry<Metered<R>>) -> Result<(), Error>,
) -> Result<(), Error> {
    let allowance = Cell::new(HEADER_BYTES);
    let input = BufReader::with_capacity(BUFFER_BYTES, tar);
    let mut archive = tar::Archive::new(Metered { input, usage, allowance: &allowance });
    for (number, entry) in archive.entries()?.enumerate() {
        let mut entry = entry?;
        let is_sparse = entry.header().entry_type().is_gnu_sparse();
        let stored = if is_sparse { entry.header().entry_size()? } else { entry.size() };
        if usage.expanded.get().saturating_add(stored) > limits::EXPANDED_BYTES {
            return Err(expands_too_far());
        }
        allowance.set(stored + HEADER_BYTES);
        visit(number, &mut entry)?;
    }
    allowance.set(u64::MAX);
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    Ok(())
}

fn expands_too_far() -> Error {
    limits::too_large("what it expands to", limits::EXPANDED_BYTES)
}

struct Metered<'a, R> {
    input: BufReader<R>,
    usage: &'a Usage,
    /// What may be read before the next entry is reached.
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.input.buffer().is_empty() {
            self.usage.deadline.check()?;
        }
        let count = self.input.fill_buf()?.read(buffer)?;
        self.input.consume(count);
        self.usage.expanded.update(|bytes| bytes + count as u64);
        if self.usage.expanded.get() > limits::EXPANDED_BYTES {
            return Err(expands_too_far().into());
        }
        spend(self.allowance, count)?;
        Ok(count)
    }
}

/// Takes what the tar reader has read from what it may read before the next entry is reached.
pub fn spend(allowance: &Cell<u64>, bytes: usize) -> Result<(), Error> {
    let left = allowance.get().checked_sub(bytes as u64);
    allowance.set(left.ok_or_else(|| limits::too_large("the header of a file", HEADER_BYTES))?);
    Ok(())
}
