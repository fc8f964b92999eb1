//! Builds small container images.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use itertools::Itertools;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const INDEX: &str = "application/vnd.oci.image.index.v1+json";

/// A layer that is being built.
pub struct Layer(tar::Builder<Vec<u8>>);

#[derive(Clone)]
pub struct Image {
    /// The config, and then each layer, gzipped.
    pub blobs: Vec<Vec<u8>>,
    /// Each with its media type. The last is the image's own, and refers to the others.
    pub manifests: Vec<(&'static str, Vec<u8>)>,
}

pub fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).join(""))
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(2));
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

fn descriptor(media_type: &str, bytes: &[u8]) -> Value {
    json!({"mediaType": media_type, "digest": digest(bytes), "size": bytes.len()})
}

pub fn layer() -> Layer {
    Layer(tar::Builder::new(Vec::new()))
}

impl Layer {
    pub fn file(mut self, path: &str, content: impl AsRef<[u8]>) -> Self {
        let mut header = tar::Header::new_gnu();
        header.set_mode(0o755);
        header.set_size(content.as_ref().len() as u64);
        self.0.append_data(&mut header, path, content.as_ref()).unwrap();
        self
    }

    pub fn symlink(mut self, path: &str, target: &str) -> Self {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(tar::EntryType::Symlink);
        header.set_size(0);
        self.0.append_link(&mut header, path, target).unwrap();
        self
    }

    pub fn tar(self) -> Vec<u8> {
        self.0.into_inner().unwrap()
    }
}

impl Image {
    /// `config` has `Entrypoint`, `Env` and the like. The lowest layer comes first.
    pub fn new(config: Value, layers: impl IntoIterator<Item = Layer>) -> Self {
        let tars = layers.into_iter().map(Layer::tar).collect_vec();
        let rootfs = json!({"type": "layers", "diff_ids": tars.iter().map(|tar| digest(tar)).collect_vec()});
        let config = json!({"os": "linux", "architecture": "amd64", "config": config, "rootfs": rootfs});
        let mut blobs = vec![config.to_string().into_bytes()];
        blobs.extend(tars.iter().map(|tar| gzip(tar)));
        let layers =
            blobs[1..].iter().map(|blob| descriptor("application/vnd.oci.image.layer.v1.tar+gzip", blob));
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": descriptor("application/vnd.oci.image.config.v1+json", &blobs[0]),
            "layers": layers.collect_vec(),
        });
        Self { blobs, manifests: vec![(MANIFEST, manifest.to_string().into())] }
    }

    /// As kubebuilder's Dockerfile makes one: a base, and the program in a layer above it.
    pub fn of_program(program: impl AsRef<Path>, env: &[&str]) -> Self {
        let layers =
            [layer().file("etc/passwd", ""), layer().file("manager", std::fs::read(program).unwrap())];
        Self::new(json!({"Entrypoint": ["/manager"], "Env": env}), layers)
    }

    /// A Helm operator for `Widget.images.test`, whose chart deploys one object of this core kind.
    pub fn helm(kind: &str) -> Self {
        Self::helm_with(&format!("apiVersion: v1\nkind: {kind}\n"), &[])
    }

    pub fn helm_with(template: &str, env: &[&str]) -> Self {
        let config = json!({"Entrypoint": ["/usr/local/bin/helm-operator", "run"], "WorkingDir": "/opt/helm", "Env": env});
        let content = layer()
            .file(
                "opt/helm/watches.yaml",
                "- {group: images.test, version: v1, kind: Widget, chart: charts/widget}",
            )
            .file("opt/helm/charts/widget/Chart.yaml", "name: widget")
            .file("opt/helm/charts/widget/templates/object.yaml", template);
        Self::new(config, [layer().file("usr/local/bin/helm-operator", "not read"), content])
    }

    /// Each image with its platform, such as `linux/arm64`.
    pub fn index(images: &[(&str, &Image)]) -> Self {
        let entry = |(platform, image): &(&str, &Image)| {
            let (os, architecture) = platform.split_once('/').unwrap();
            let mut entry = image.descriptor();
            entry["platform"] = json!({"os": os, "architecture": architecture});
            entry
        };
        let index = json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": images.iter().map(entry).collect_vec()});
        let mut manifests = images.iter().flat_map(|(_, image)| image.manifests.clone()).collect_vec();
        manifests.push((INDEX, index.to_string().into()));
        Self { blobs: images.iter().flat_map(|(_, image)| image.blobs.clone()).collect(), manifests }
    }

    fn descriptor(&self) -> Value {
        let (media_type, bytes) = self.manifests.last().unwrap();
        descriptor(media_type, bytes)
    }

    pub fn digest(&self) -> String {
        digest(&self.manifests.last().unwrap().1)
    }

    /// The files of an OCI layout.
    pub fn layout(&self) -> BTreeMap<String, Vec<u8>> {
        let blobs = self.blobs.iter().chain(self.manifests.iter().map(|(_, bytes)| bytes));
        let mut files: BTreeMap<_, _> =
            blobs.map(|blob| (format!("blobs/{}", digest(blob).replace(':', "/")), blob.clone())).collect();
        let index = json!({"schemaVersion": 2, "manifests": [self.descriptor()]});
        files.insert("index.json".into(), index.to_string().into());
        files.insert("oci-layout".into(), br#"{"imageLayoutVersion": "1.0.0"}"#.into());
        files
    }

    pub fn write_layout(&self, folder: &Path) {
        std::fs::create_dir_all(folder.join("blobs/sha256")).unwrap();
        for (path, bytes) in self.layout() {
            std::fs::write(folder.join(path), bytes).unwrap();
        }
    }

    /// What `docker save` writes for these images, each with its name.
    pub fn saved(images: &[(&str, &Image)]) -> Vec<u8> {
        let mut archive = layer();
        let mut entries = Vec::new();
        for (name, image) in images {
            let hex = |blob: &[u8]| digest(blob).replace("sha256:", "");
            let config = format!("{}.json", hex(&image.blobs[0]));
            archive = archive.file(&config, &image.blobs[0]);
            let layers = image.blobs[1..].iter().map(|blob| format!("{}/layer.tar", hex(blob))).collect_vec();
            for (path, blob) in layers.iter().zip(&image.blobs[1..]) {
                let mut tar = Vec::new();
                std::io::copy(&mut flate2::read::GzDecoder::new(&blob[..]), &mut tar).unwrap();
                archive = archive.file(path, tar);
            }
            entries.push(json!({"Config": config, "RepoTags": [name], "Layers": layers}));
        }
        archive.file("manifest.json", json!(entries).to_string()).tar()
    }
}
