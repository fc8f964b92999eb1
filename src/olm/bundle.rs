//! The objects that a bundle holds beside its ClusterServiceVersion, which the install must create.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use kube::core::{ApiResource, GroupVersionKind};
use serde::Deserialize;
use serde_json::{Value, json};

use super::csv::Csv;
use crate::manifests::{Kind, Packed, Parsed};
use crate::model::{
    Basis, BindingWrite, Level, Need, NeedScope, PolicyRule, Provenance, Requirement, ResourceName, RoleKind,
    RoleWrite,
};

/// A bundle keeps all of its objects in a folder of this name.
const FOLDER: &str = "manifests";

/// The objects of these files, each ClusterServiceVersion with the rest of its bundle.
pub fn objects_of(files: Vec<Parsed>, namespace: &str) -> Vec<Packed> {
    let mut bundles: HashMap<PathBuf, Vec<Value>> = HashMap::new();
    for file in files.iter().filter(|file| file.objects.iter().any(is_csv)) {
        if is_bundle(folder_of(&file.name)) {
            bundles.insert(folder_of(&file.name).into(), Vec::new());
        }
    }
    for file in &files {
        let Some(bodies) = bundles.get_mut(folder_of(&file.name)) else { continue };
        // What CRDs take is in the installer's probe.
        let objects =
            file.objects.iter().filter(|it| !is_csv(it) && it.kind != Kind::CustomResourceDefinition);
        bodies.extend(objects.map(|object| object.unpack().body));
        bodies.extend(file.others.iter().map(|it| json!({"apiVersion": it.api_version, "kind": it.kind})));
    }
    let mut objects = files.into_iter().map(|file| file.objects).concat();
    for csv in objects.iter_mut().filter(|object| is_csv(object)) {
        // A bundle goes wherever it is subscribed to.
        if csv.namespace == "placeholder" && namespace != "default" {
            csv.namespace = namespace.into();
        }
        if let Some(bodies) = csv.origin.as_ref().and_then(|origin| bundles.get(folder_of(&origin.file))) {
            csv.bundled.clone_from(bodies);
        }
    }
    objects
}

fn folder_of(file: &str) -> &Path {
    Path::new(file).parent().unwrap_or(Path::new(""))
}

fn is_csv(object: &Packed) -> bool {
    object.kind == Kind::ClusterServiceVersion
}

/// Whether a folder may be a bundle's. The path may be relative, as `.` is.
pub fn is_bundle(folder: &Path) -> bool {
    std::path::absolute(folder.join(".")).is_ok_and(|folder| folder.ends_with(FOLDER))
}

impl Csv {
    /// The install plan creates each object. An upgrade finds it there, and replaces it.
    pub fn bundle_needs(&self, upgrade: Level) -> Vec<Need> {
        let provenance = self.provenance("bundle", Basis::Stated);
        let mut needs = Vec::new();
        for body in &self.object.bundled {
            let resource = resource_of(body);
            let creation =
                rbac_write(body).unwrap_or_else(|| Requirement::verbs(resource.clone(), &["create"]));
            needs.push(Need::new(creation, NeedScope::Own, provenance.clone()));
            let replacement = Requirement::verbs(resource, &["update"]);
            needs.push(Need::new(
                replacement,
                NeedScope::Own,
                Provenance { level: upgrade, ..provenance.clone() },
            ));
        }
        needs
    }
}

fn resource_of(body: &Value) -> ResourceName {
    let (group, version) = text(&body["apiVersion"]).rsplit_once('/').unwrap_or(("", "v1"));
    let plural = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, text(&body["kind"]))).plural;
    ResourceName::exact(group, &plural)
}

/// Writing a role or a binding also takes the rights that it grants.
fn rbac_write(body: &Value) -> Option<Requirement> {
    let role_kind = |kind: &Value| if kind == "Role" { RoleKind::Role } else { RoleKind::ClusterRole };
    let verbs = vec!["create".to_owned()];
    match Kind::of_manifest(text(&body["apiVersion"]), text(&body["kind"]))? {
        Kind::Role | Kind::ClusterRole => Some(Requirement::Role(RoleWrite {
            kind: role_kind(&body["kind"]),
            name: text(&body["metadata"]["name"]).into(),
            verbs,
            // Rules that cannot be read stop the run when the manifests are applied.
            rules: Vec::<PolicyRule>::deserialize(&body["rules"]).unwrap_or_default(),
            copies: None,
            aggregation_rule: body["aggregationRule"].is_object(),
            bound: false,
        })),
        kind @ (Kind::RoleBinding | Kind::ClusterRoleBinding) => Some(Requirement::Binding(BindingWrite {
            cluster_wide: kind == Kind::ClusterRoleBinding,
            role_kind: role_kind(&body["roleRef"]["kind"]),
            role: text(&body["roleRef"]["name"]).into(),
            verbs,
        })),
        _ => None,
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
