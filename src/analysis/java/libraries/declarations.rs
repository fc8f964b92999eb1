//! What the Java Operator SDK does for a reconciler or a dependent resource, because of how its class is declared.

use super::super::files::{Annotation, ClassId, classes_in, simple_name};
use super::super::flow::{
    Fact, Finding, Handle, KindId, Machine, Namespace, Request, Selection, Token, Value,
};
use crate::analysis::program::{Doubt, Entry, Operation};

pub const ALL_NAMESPACES: &str = "JOSDK_ALL_NAMESPACES";
pub const CURRENT_NAMESPACE: &str = "JOSDK_WATCH_CURRENT";
const SAME_AS_CONTROLLER: &str = "JOSDK_SAME_AS_CONTROLLER";
const RECONCILER: &str = "/api/reconciler/Reconciler";
const DEPENDENT: &str = "/KubernetesDependentResource";
const CONDITIONS: [&str; 4] =
    ["reconcilePrecondition", "activationCondition", "readyPostcondition", "deletePostcondition"];

/// A class of the program, and what the SDK that it is built with does by default.
struct Declared<'m, 'a> {
    machine: &'m mut Machine<'a>,
    class: ClassId,
    entry: Entry,
}

pub fn manage(machine: &mut Machine, class: ClassId, kinds: Value) {
    let entry = entry(machine, class);
    let mut declared = Declared { machine, class, entry };
    if declared.is_a(RECONCILER) {
        declared.reconciler(kinds);
    }
    for kind in dependent_kinds(declared.machine, class, kinds) {
        declared.dependent(kind);
    }
}

pub fn entry(machine: &mut Machine, class: ClassId) -> Entry {
    for (ancestor, position) in [(RECONCILER, 0), ("/DependentResource", 1), ("/workflow/Condition", 1)] {
        if machine.classes.is_a(class, ancestor) {
            let kind = type_argument(machine, class, ancestor, position);
            return Entry::Reconcile(kind.map(|kind| machine.kind(kind).name.as_str().into()));
        }
    }
    Entry::Other
}

/// Quarkus's extension makes a bean of each reconciler.
pub fn is_bean(machine: &mut Machine, class: ClassId) -> bool {
    machine.classes.is_a(class, RECONCILER) && has_quarkus_extension(machine)
}

pub fn has_quarkus_extension(machine: &mut Machine) -> bool {
    let service = machine.classes.id("io/quarkiverse/operatorsdk/runtime/QuarkusConfigurationService");
    machine.classes.get(service).is_some()
}

fn type_argument(machine: &mut Machine, class: ClassId, ancestor: &str, position: usize) -> Option<KindId> {
    let ancestor = machine.classes.library_ancestor(class, ancestor)?;
    let argument = machine.classes.type_argument(class, ancestor, position)?;
    machine.kind_of(argument)
}

/// A generic class has its kind from its constructor, as `given`.
fn kinds(machine: &mut Machine, class: ClassId, ancestor: &str, given: Value) -> Vec<Option<KindId>> {
    match type_argument(machine, class, ancestor, 0) {
        None if !given.is_empty() => machine.kinds_in(given),
        kind => vec![kind],
    }
}

/// Empty for a class that is no dependent resource in Kubernetes.
pub fn dependent_kinds(machine: &mut Machine, class: ClassId, given: Value) -> Vec<Option<KindId>> {
    if machine.classes.is_a(class, DEPENDENT) { kinds(machine, class, DEPENDENT, given) } else { Vec::new() }
}

/// The kinds of all reconcilers that the program creates.
pub fn reconciled_kinds(machine: &mut Machine) -> Vec<Option<KindId>> {
    let reconciler = machine.classes.id("io/javaoperatorsdk/operator/api/reconciler/Reconciler");
    let (instances, mut all) = (machine.instances(reconciler), Vec::new());
    for token in machine.values.tokens(instances) {
        if let Token::Object { class, kinds: given } = token {
            all.extend(kinds(machine, class, RECONCILER, given));
        }
    }
    if all.is_empty() { vec![None] } else { all }
}

impl Declared<'_, '_> {
    fn is_a(&mut self, ancestor: &str) -> bool {
        self.machine.classes.is_a(self.class, ancestor)
    }

    /// The SDK's annotations are inherited.
    fn annotation(&mut self, name: &str) -> Option<Annotation> {
        let lineage = self.machine.classes.lineage(self.class);
        lineage.iter().find_map(|above| self.machine.classes.get(*above)?.annotation(name).cloned())
    }

    /// Whether the SDK's configuration has a setting whose name starts so, which tells its release.
    fn sdk_has(&mut self, setting: &str) -> bool {
        let service = self.machine.classes.id("io/javaoperatorsdk/operator/api/config/ConfigurationService");
        self.machine.classes.methods(service).iter().any(|(_, method)| method.name.starts_with(setting))
    }

    fn report(
        &mut self,
        operation: Operation,
        handle: Handle,
        doubt: Option<Doubt>,
        depends_on: Option<Fact>,
    ) {
        let entry = if operation == Operation::Inform { Entry::Startup } else { self.entry.clone() };
        self.machine.report_for(
            self.class,
            entry,
            Finding::Request(Request { operation, handle, doubt, depends_on }),
        );
    }

    fn write(&mut self, operation: Operation, kind: Option<KindId>) {
        self.report(operation, Handle::item(kind, ""), None, None);
    }

    /// Release 5 has them in an `informer` of their own.
    fn namespaces(&mut self, annotation: &str) -> Vec<String> {
        let Some(outer) = self.annotation(annotation) else { return Vec::new() };
        let all = outer.inner("informer").chain([&outer]).flat_map(|it| it.texts("namespaces"));
        all.filter(|name| *name != SAME_AS_CONTROLLER).map(String::from).collect()
    }

    fn reconciler(&mut self, given: Value) {
        for kind in kinds(self.machine, self.class, RECONCILER, given) {
            self.report(
                Operation::Inform,
                Handle::new(kind, Namespace::Computed, Selection::Collection),
                None,
                None,
            );
            if self.is_a("/Cleaner") || self.has_workflow_that_cleans_up() {
                let is_release_5 = self.sdk_has("useSSAToPatchPrimaryResource");
                self.write(if is_release_5 { Operation::Patch } else { Operation::Update }, kind);
            }
            if kind.is_some_and(|kind| self.reports_generation(kind)) {
                self.report(Operation::Update, Handle::item(kind, "status"), Some(Doubt::Sometimes), None);
            }
        }
        let configured = self
            .annotation("ControllerConfiguration")
            .and_then(|it| Some(it.texts("name").next()?.to_owned()));
        let class_name = self.machine.classes.name(self.class);
        let name = configured.unwrap_or_else(|| simple_name(&class_name).to_lowercase());
        let namespaces = self.namespaces("ControllerConfiguration");
        self.machine.report_for(self.class, Entry::Startup, Finding::Reconciler { name, namespaces });
        self.workflow();
    }

    /// Release 4 writes the status of such a kind by itself.
    fn reports_generation(&mut self, kind: KindId) -> bool {
        let Some(model) = self.machine.kind(kind).class.and_then(|class| self.machine.classes.get(class))
        else {
            return false;
        };
        classes_in(&model.signature).into_iter().flatten().any(|name| {
            let part = self.machine.classes.id(name);
            self.machine.classes.is_a(part, "/ObservedGenerationAware")
        })
    }

    fn dependents(&mut self) -> Vec<Annotation> {
        let annotations = [self.annotation("Workflow"), self.annotation("ControllerConfiguration")];
        annotations.iter().flatten().flat_map(|it| it.inner("dependents")).cloned().collect()
    }

    /// A dependent that has to be deleted by hand makes its controller keep a finalizer.
    fn has_workflow_that_cleans_up(&mut self) -> bool {
        let classes = self.dependents().into_iter().filter_map(|dependent| dependent.class("type"));
        classes.into_iter().any(|it| {
            self.machine.classes.is_a(it, "/Deleter") && !self.machine.classes.is_a(it, "/GarbageCollected")
        })
    }

    /// A precondition that fails deletes its resource, and all that depend on that.
    fn workflow(&mut self) {
        let dependents = self.dependents();
        let mut is_deleted: Vec<bool> =
            dependents.iter().map(|it| it.class(CONDITIONS[0]).is_some()).collect();
        let follows = |later: &Annotation, earlier: &Annotation| {
            later.texts("dependsOn").any(|name| earlier.texts("name").eq([name]))
        };
        let mut pending: Vec<usize> = (0..dependents.len())
            .filter(|at| is_deleted[*at] || dependents[*at].class(CONDITIONS[1]).is_some())
            .collect();
        while let Some(earlier) = pending.pop() {
            for later in 0..dependents.len() {
                if !is_deleted[later] && follows(&dependents[later], &dependents[earlier]) {
                    is_deleted[later] = true;
                    pending.push(later);
                }
            }
        }
        for (dependent, is_deleted) in dependents.iter().zip(is_deleted) {
            for class in CONDITIONS.iter().chain(&["type"]).filter_map(|name| dependent.class(name)) {
                self.machine.create_bean(class, false);
                let mut of_dependent = Declared { machine: self.machine, class, entry: self.entry.clone() };
                if is_deleted && of_dependent.is_a("/Deleter") {
                    for kind in dependent_kinds(of_dependent.machine, class, Value::EMPTY) {
                        of_dependent.write(Operation::Delete, kind);
                    }
                }
            }
        }
    }

    fn dependent(&mut self, kind: Option<KindId>) {
        let of_name = |name: String| match name.as_str() {
            ALL_NAMESPACES => Namespace::All,
            CURRENT_NAMESPACE => Namespace::Own,
            name => Namespace::Constant(name.into()),
        };
        let mut namespaces: Vec<_> =
            self.namespaces("KubernetesDependent").into_iter().map(of_name).collect();
        namespaces.extend(namespaces.is_empty().then_some(Namespace::Computed));
        for namespace in namespaces {
            self.report(Operation::Inform, Handle::new(kind, namespace, Selection::Collection), None, None);
        }
        let (creates, updates) = (self.is_a("/Creator"), self.is_a("/Updater"));
        let (applies, item) = (self.applies(kind), Handle::item(kind, ""));
        if creates {
            self.write(Operation::Create, kind);
        }
        let ways = [(Operation::Patch, creates || updates, applies), (Operation::Update, updates, !applies)];
        for (operation, _, is_default) in ways.into_iter().filter(|(_, is_needed, _)| *is_needed) {
            self.report(operation, item.clone(), None, (!is_default).then_some(Fact::ChoosesApply));
        }
        if self.is_a("/Deleter") {
            let is_collected = self.is_a("/GarbageCollected") && !self.is_a("/BulkDependentResource");
            self.report(Operation::Delete, item, None, is_collected.then_some(Fact::HasPrecondition));
        }
        let lineage = self.machine.classes.lineage(self.class);
        let own: Vec<_> = lineage.iter().filter(|it| self.machine.classes.is_followed(**it)).collect();
        if own
            .into_iter()
            .any(|it| self.machine.classes.methods(*it).iter().any(|(_, method)| &*method.name == "useSSA"))
        {
            self.machine.report(Finding::Fact(Fact::ChoosesApply));
        }
    }

    /// Whether it is written by server-side apply, which came with release 4.4. Later ones leave out two kinds.
    fn applies(&mut self, kind: Option<KindId>) -> bool {
        let chosen =
            self.annotation("KubernetesDependent").and_then(|it| Some(it.texts("useSSA").next()?.to_owned()));
        let is_exempt =
            kind.is_some_and(|kind| ["ConfigMap", "Secret"].contains(&self.machine.kind(kind).name.as_str()));
        let is_turned_off =
            self.machine.classes.path.property("quarkus.operator-sdk.enable-ssa") == Some("false");
        match chosen.as_deref() {
            Some("TRUE") => true,
            Some("FALSE") => false,
            _ => {
                self.sdk_has("ssaBasedCreateUpdate")
                    && !is_turned_off
                    && !(is_exempt && self.sdk_has("defaultNonSSAResource"))
            }
        }
    }
}
