//! An image's layers as one tree of files. Layers are read from the top down, and only as far as a
//! question needs. Nothing is unpacked.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::io::Read;

use super::error::Error;
use super::layer::{self, Contents, Layer, Node, Usage, base_name};
use super::limits::{self, Deadline};

/// How many second readings of layers are remembered.
const REREADINGS: usize = 4;

/// Where layers come from.
pub trait Layers {
    fn count(&self) -> usize;

    /// A layer's tar, counted from the lowest. The reader fails at its end if the layer is damaged.
    fn open(&mut self, index: usize) -> Result<Box<dyn Read + '_>, Error>;
}

pub struct Files<'a> {
    source: Box<dyn Layers + 'a>,
    /// The layers read so far, the top one first.
    layers: Vec<Layer>,
    /// The small files of the latest second readings, each with how far down its layer is.
    reread: VecDeque<(usize, Contents)>,
    usage: Usage,
}

/// A regular file.
#[derive(Clone, Debug)]
pub struct File {
    /// With every link resolved.
    pub path: String,
    pub size: u64,
    pub is_executable: bool,
    depth: usize,
    entry: usize,
}

/// A path without links, what is there, and how far down its layer is.
type Found = (String, Node, usize);

impl<'a> Files<'a> {
    pub fn new(source: Box<dyn Layers + 'a>, deadline: Deadline) -> Self {
        Self { source, layers: Vec::new(), reread: VecDeque::new(), usage: Usage::new(deadline) }
    }

    pub fn file(&mut self, path: &str) -> Result<Option<File>, Error> {
        Ok(match self.resolve(path)? {
            Some((path, Node::File { entry, size, is_executable }, depth)) => {
                Some(File { path, size, is_executable, depth, entry })
            }
            _ => None,
        })
    }

    pub fn is_folder(&mut self, path: &str) -> Result<bool, Error> {
        Ok(matches!(self.resolve(path)?, Some((_, Node::Folder, _))))
    }

    pub fn read(&mut self, file: &File, limit: u64) -> Result<Vec<u8>, Error> {
        if file.size > limit {
            return Err(limits::too_large(&file.path, limit));
        }
        if file.size > limits::TEXT_BYTES { self.read_program(file) } else { self.read_text(file) }
    }

    /// A program is handed over, so that it is in memory once, and never beside another.
    fn read_program(&mut self, file: &File) -> Result<Vec<u8>, Error> {
        for (depth, layer) in self.layers.iter_mut().enumerate() {
            if let Some((entry, bytes, _permit)) = layer.program.take()
                && (depth, entry) == (file.depth, file.entry)
            {
                return Ok(bytes);
            }
        }
        Ok(self.extract(file, HashSet::new())?.remove(&file.entry).unwrap_or_default())
    }

    fn read_text(&mut self, file: &File) -> Result<Vec<u8>, Error> {
        let layer = &self.layers[file.depth];
        let reread = self.reread.iter().filter(|(depth, _)| *depth == file.depth).map(|(_, kept)| kept);
        if let Some(bytes) = reread.chain([&layer.kept]).find_map(|kept| kept.get(&file.entry)) {
            return Ok(bytes.clone());
        }
        // The rest of its chart or role is wanted next, and each file would cost a pass of its own.
        let contents = self.extract(file, layer.neighbours(&file.path))?;
        let bytes = contents.get(&file.entry).cloned().unwrap_or_default();
        self.reread.push_front((file.depth, contents));
        self.reread.truncate(REREADINGS);
        Ok(bytes)
    }

    /// Reads a file's layer again, for that file and for some other entries.
    fn extract(&mut self, file: &File, mut entries: HashSet<usize>) -> Result<Contents, Error> {
        entries.insert(file.entry);
        let index = self.source.count() - 1 - file.depth;
        layer::extract(self.source.open(index)?, &entries, &self.usage)
    }

    /// Hands over each of many files, with its position among them. Each layer is read once, in its own order.
    pub fn read_each(
        &mut self,
        files: &[File],
        limit: u64,
        mut each: impl FnMut(usize, &[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if let Some(file) = files.iter().find(|file| file.size > limit) {
            return Err(limits::too_large(&file.path, limit));
        }
        for depth in BTreeSet::from_iter(files.iter().map(|file| file.depth)) {
            let of_layer = files.iter().enumerate().rev().filter(|(_, file)| file.depth == depth);
            let positions: HashMap<usize, usize> =
                of_layer.map(|(position, file)| (file.entry, position)).collect();
            let tar = self.source.open(self.source.count() - 1 - depth)?;
            layer::stream(tar, &positions.keys().copied().collect(), &self.usage, |entry, bytes| {
                each(positions[&entry], &bytes)
            })?;
        }
        Ok(())
    }

    /// The bytes of a small file, if there is one at this path.
    pub fn small(&mut self, path: &str) -> Result<Option<Vec<u8>>, Error> {
        self.file(path)?.map(|file| self.read(&file, limits::TEXT_BYTES)).transpose()
    }

    /// Everything but folders at any depth below a folder, in order, each by its path from there.
    pub fn list(&mut self, folder: &str) -> Result<Vec<String>, Error> {
        let Some((folder, Node::Folder, _)) = self.resolve(folder)? else { return Ok(Vec::new()) };
        let mut paths = BTreeSet::new();
        let mut depth = 0;
        while self.load(depth, "")? {
            let (above, layer) = (&self.layers[..depth], &self.layers[depth]);
            for (path, node) in layer.below(&folder) {
                let is_covered = above.iter().any(|layer| layer.get(path).is_some() || layer.hides(path));
                if *node != Node::Folder && !is_covered {
                    paths.insert(path[folder.len() + 1..].to_owned());
                }
            }
            if layer.hides(&format!("{folder}/")) {
                break;
            }
            depth += 1;
        }
        Ok(paths.into_iter().collect())
    }

    /// Follows links as the kernel would inside the container.
    fn resolve(&mut self, path: &str) -> Result<Option<Found>, Error> {
        let reversed = |path: &str| -> Vec<String> {
            path.rsplit('/').filter(|part| !["", "."].contains(part)).map(Into::into).collect()
        };
        let mut pending = reversed(path);
        let mut here = String::new();
        let mut links = 0;
        while let Some(part) = pending.pop() {
            if part == ".." {
                here.truncate(here.rfind('/').unwrap_or(0));
                continue;
            }
            let next = format!("{here}/{part}");
            let wanted = pending.first().unwrap_or(&part).clone();
            match self.lookup(&next, &wanted)? {
                Some((Node::Folder, _)) => here = next,
                Some((Node::Symlink(target), _)) => {
                    links += 1;
                    if links > limits::LINKS {
                        return Err(Error::Damaged(format!("the links at {path} form a loop")));
                    }
                    if target.starts_with('/') {
                        here.clear();
                    }
                    pending.extend(reversed(&target));
                }
                Some((node, depth)) if pending.is_empty() => return Ok(Some((next, node, depth))),
                _ => return Ok(None),
            }
        }
        Ok(Some((here, Node::Folder, 0)))
    }

    /// What the highest layer that speaks of a path says. `wanted` is the file that the search is for.
    fn lookup(&mut self, path: &str, wanted: &str) -> Result<Option<(Node, usize)>, Error> {
        let (mut path, mut wanted) = (path.to_owned(), wanted.to_owned());
        let mut depth = 0;
        while self.load(depth, &wanted)? {
            match self.layers[depth].get(&path) {
                Some(Node::Hardlink(target)) => (wanted, path) = (base_name(&target).into(), target),
                Some(node) => return Ok(Some((node, depth))),
                None if self.layers[depth].hides(&path) => break,
                None => {}
            }
            depth += 1;
        }
        Ok(None)
    }

    /// Whether there is a layer this far down. It is read if it has not been.
    fn load(&mut self, depth: usize, wanted: &str) -> Result<bool, Error> {
        self.usage.deadline.check()?;
        let Some(index) = self.source.count().checked_sub(depth + 1) else { return Ok(false) };
        if depth == self.layers.len() {
            // A search of the PATH goes on below the program's layer, past its older copies.
            let holds_program = self.layers.iter().any(|layer| layer.program.is_some());
            let wanted = if holds_program { "" } else { wanted };
            self.layers.push(Layer::scan(self.source.open(index)?, wanted, &self.usage)?);
        }
        Ok(true)
    }
}

#[cfg(test)]
pub mod tests {
    use std::cell::RefCell;
    use std::io::Write;

    use tar::EntryType;

    use super::*;

    /// Each entry is `path=content`, `path -> symlink`, `path => hard link` or `path/`.
    pub fn tar(entries: &[&str]) -> Vec<u8> {
        let mut builder = tar::Builder::new(Vec::new());
        for entry in entries {
            let mut header = tar::Header::new_gnu();
            header.set_mode(0o755);
            header.set_size(0);
            let link = [(" -> ", EntryType::Symlink), (" => ", EntryType::Link)]
                .into_iter()
                .find_map(|(arrow, kind)| Some((entry.split_once(arrow)?, kind)));
            if let Some(((path, target), kind)) = link {
                header.set_entry_type(kind);
                builder.append_link(&mut header, path, target).unwrap();
            } else if let Some((path, content)) = entry.split_once('=') {
                header.set_size(content.len() as u64);
                builder.append_data(&mut header, path, content.as_bytes()).unwrap();
            } else {
                header.set_entry_type(EntryType::Directory);
                builder.append_data(&mut header, entry, &[][..]).unwrap();
            }
        }
        builder.into_inner().unwrap()
    }

    thread_local! {
        static OPENED: RefCell<Vec<usize>> = RefCell::default();
    }

    impl Layers for Vec<Vec<u8>> {
        fn count(&self) -> usize {
            self.len()
        }

        fn open(&mut self, index: usize) -> Result<Box<dyn Read + '_>, Error> {
            OPENED.with_borrow_mut(|opened| opened.push(index));
            Ok(layer::decompressed(&self[index][..])?)
        }
    }

    fn of_bytes(layers: Vec<Vec<u8>>) -> Files<'static> {
        OPENED.take();
        Files::new(Box::new(layers), Deadline::start())
    }

    /// The lowest layer comes first.
    pub fn files(layers: &[&[&str]]) -> Files<'static> {
        of_bytes(layers.iter().map(|entries| tar(entries)).collect())
    }

    fn text(files: &mut Files, path: &str) -> Option<String> {
        files.small(path).unwrap().map(|bytes| String::from_utf8(bytes).unwrap())
    }

    #[test]
    fn the_top_layer_wins_and_those_below_are_not_read() {
        assert_eq!(text(&mut files(&[&["a/b=old"], &["./a/b=new"]]), "/a/b").unwrap(), "new");
        assert_eq!(OPENED.take(), [1]);
    }

    #[test]
    fn a_whiteout_removes_a_path_and_all_below_it() {
        let mut files = files(&[&["a/b=1", "c=2", "d=3"], &[".wh.a=", ".wh.c="]]);
        assert_eq!(["/a/b", "/c", "/d"].map(|path| text(&mut files, path)), [None, None, Some("3".into())]);
    }

    #[test]
    fn whiteouts_leave_their_own_layer_alone() {
        let mut files =
            files(&[&["a/old=1", "b/old=1"], &["a/new=2", "a/.wh..wh..opq=", "b/new=2", ".wh.b="]]);
        assert_eq!(files.list("/").unwrap(), ["a/new", "b/new"]);
        assert_eq!(text(&mut files, "/b/old"), None);
    }

    #[test]
    fn a_file_hides_a_folder_even_under_a_later_folder() {
        let mut files = files(&[&["a/old=1"], &["a=file"], &["a/new=2"]]);
        assert_eq!(text(&mut files, "/a/old"), None);
        assert_eq!(files.list("/a").unwrap(), ["new"]);
    }

    #[test]
    fn a_link_may_be_any_component_and_lead_to_any_layer() {
        let mut files = files(&[&["bin -> usr/bin", "usr/bin/a -> ../../opt/b"], &["opt/b=1"]]);
        assert_eq!(files.file("/bin/a").unwrap().unwrap().path, "/opt/b");
    }

    #[test]
    fn a_link_cannot_leave_the_image() {
        assert_eq!(text(&mut files(&[&["a -> ../../../etc/b", "etc/b=inside"]]), "/a").unwrap(), "inside");
    }

    #[test]
    fn a_loop_of_links_is_an_error() {
        assert!(matches!(files(&[&["a -> b", "b -> /a"]]).file("/a"), Err(Error::Damaged(_))));
    }

    #[test]
    fn a_hard_link_keeps_its_content_when_its_target_changes() {
        let mut files = files(&[&["a=1", "b => a"], &["c => a"], &["a=2"]]);
        assert_eq!(["/b", "/c"].map(|path| text(&mut files, path).unwrap()), ["1", "1"]);
    }

    #[test]
    fn a_program_behind_a_link_costs_one_pass() {
        let program = format!("opt/real={}", "x".repeat(5 << 20));
        let mut files = files(&[&["bin/a -> /opt/real", &program]]);
        let file = files.file("/bin/a").unwrap().unwrap();
        assert_eq!(files.read(&file, u64::MAX).unwrap().len(), 5 << 20);
        assert_eq!(OPENED.take(), [0]);
    }

    #[test]
    fn every_member_of_gzip_and_frame_of_zstd_is_read() {
        let whole = tar(&["a=1", "b=2"]);
        let gzip = |part: &[u8]| {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
            encoder.write_all(part).and_then(|()| encoder.finish()).unwrap()
        };
        let zstd =
            |part: &[u8]| [&b"\x50\x2a\x4d\x18\0\0\0\0"[..], &zstd::encode_all(part, 1).unwrap()].concat();
        for layer in [whole.chunks(700).flat_map(gzip).collect(), whole.chunks(700).flat_map(zstd).collect()]
        {
            assert_eq!(text(&mut of_bytes(vec![layer]), "/b").unwrap(), "2");
        }
    }

    #[test]
    fn a_huge_file_is_refused_by_its_header() {
        let mut header = tar::Header::new_gnu();
        header.set_size(limits::EXPANDED_BYTES + 1);
        header.set_cksum();
        assert!(matches!(of_bytes(vec![header.as_bytes().to_vec()]).file("/a"), Err(Error::Limit(_))));
    }

    #[test]
    fn a_huge_name_is_refused() {
        for (length, limit) in [(5 << 10, "limit of 4 KiB"), (2 << 20, "limit of 1 MiB")] {
            let entry = format!("{}=", "a".repeat(length));
            assert!(files(&[&[&entry]]).file("/a").unwrap_err().to_string().contains(limit));
        }
    }

    #[test]
    fn a_target_counts_for_each_hard_link_that_copies_it() {
        let link = format!("a -> {}", "x".repeat(limits::PATH_BYTES));
        let mut entries = vec![link.as_str()];
        entries.resize(limits::NAME_BYTES / limits::PATH_BYTES, "b => a");
        assert!(files(&[&entries]).file("/c").unwrap_err().to_string().contains("limit of 64 MiB"));
    }

    #[test]
    fn the_files_that_were_not_kept_share_a_second_pass() {
        let mut files = files(&[&["d/a=1", "d/b=2"], &["d/c=3", "d/e=4"]]);
        files.list("/d").unwrap();
        OPENED.take();
        let texts = ["/d/b", "/d/c", "/d/a", "/d/e"].map(|path| text(&mut files, path).unwrap());
        assert_eq!(texts, ["2", "3", "1", "4"]);
        assert_eq!(OPENED.take(), [0, 1]);
    }

    #[test]
    fn a_large_program_is_not_kept_in_passing() {
        let mut header = tar::Header::new_gnu();
        header.set_path("a").unwrap();
        header.set_size(limits::SMALL_PROGRAM_BYTES + 512);
        header.set_cksum();
        let zeros = vec![0; limits::SMALL_PROGRAM_BYTES as usize + 512];
        let tar = header.as_bytes().chain(&zeros[..]);
        assert!(Layer::scan(tar, "a", &Usage::new(Deadline::start())).unwrap().program.is_none());
    }

    #[test]
    fn a_mutated_layer_never_panics() {
        let whole = tar(&["a/", "a/b=1", "c -> a/b", "d => a/b", "a/.wh.e="]);
        assert_eq!(text(&mut of_bytes(vec![whole.clone()]), "/c").unwrap(), "1");
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut bytes = whole.clone();
            let at = rng.usize(..bytes.len());
            bytes[at] = rng.u8(..);
            // Otherwise the checksum would stop nearly every case.
            let block = &mut bytes[at / 512 * 512..][..512];
            let mut header = tar::Header::from_byte_slice(block).clone();
            header.set_cksum();
            block.copy_from_slice(header.as_bytes());
            let mut files = of_bytes(vec![bytes]);
            let _ = (files.small("/c"), files.small("/d"), files.list("/a"));
        }
    }
}
