//! What the frameworks do for an operator: leader election, the metrics endpoint and the cache's settings.

use super::cert_controller::ROTATOR;
use super::controller_runtime::CACHE;
use super::facts::{About, Fact, Request, field};
use super::packages::CONTROLLER_RUNTIME;
use super::summary::Summary;
use super::targets::Found;
use crate::gobinary::executable::Type;
use crate::gobinary::flow::{Atom, Guard, Machine, Made, Site, Value, Words};
use crate::gobinary::isa::Condition;
use crate::gobinary::program::{Election, Lock, Manager, Operation, Program, Text};
use crate::gobinary::when::Test;

const METRICS_FILTER: &str =
    "sigs.k8s.io/controller-runtime/pkg/metrics/filters.WithAuthenticationAndAuthorization";

/// The manager's options, which are passed on the stack.
struct Options<'a, 'run> {
    ty: Option<Type<'a>>,
    arguments: &'run Words,
}

impl<'a> Options<'a, '_> {
    fn get(&self, path: &str) -> Value {
        self.ty
            .and_then(|ty| ty.field(path))
            .map_or(Value::UNKNOWN, |field| self.arguments.on_stack(field.offset))
    }

    fn type_of(&self, path: &str) -> Option<Type<'a>> {
        Some(self.ty?.field(path)?.ty.pointee())
    }
}

impl<'a> Summary<'a, '_> {
    pub fn read_framework(&mut self, program: &mut Program) {
        let mut serves_metrics = Guard::NEVER;
        for (site, guard, fact) in self.facts.clone() {
            match fact {
                Fact::Manager(arguments) => {
                    let ty = self.models.index.get(&format!("{CONTROLLER_RUNTIME}/pkg/manager"), "Options");
                    let options = Options { ty, arguments };
                    self.read_election(site, guard, &options, program);
                    let mut manager =
                        Manager { when: self.when(guard).unwrap_or_default(), ..Manager::default() };
                    self.read_namespaces(&options, &mut manager);
                    self.read_cached_apart(&options, &mut manager);
                    self.read_client(site, &options, &mut manager);
                    if !program.managers.contains(&manager) {
                        program.managers.push(manager);
                    }
                    let serves = self.serves_metrics(&options);
                    serves_metrics = self.machine.guards.or(serves_metrics, serves);
                }
                Fact::Lock([kind, namespace, name]) => {
                    let locks =
                        self.machine.only_text(*kind).map_or(vec![Lock::Lease], |kind| locks_named(&kind));
                    self.elect(site, guard, locks, [*namespace, *name], program);
                }
                Fact::LeaseLock(lock) => {
                    let ty = self.machine.values.single(*lock).and_then(|atom| self.machine.pointee(atom));
                    let names = ["LeaseMeta.Namespace", "LeaseMeta.Name"]
                        .map(|path| as_stored(self.machine, *lock, ty, path).unwrap_or(Value::UNKNOWN));
                    self.elect(site, guard, vec![Lock::Lease], names, program);
                }
                _ => {}
            }
        }
        program.elections.sort();
        program.elections.dedup();

        let filter = self.machine.executable.function_named(METRICS_FILTER).map(Made::Closure);
        for (_, site) in self.reach.makers(self.machine, |made| Some(made) == filter) {
            let guard = self.reach.guard_at(self.machine, site);
            let guard = self.machine.guards.and(guard, serves_metrics);
            let request = Request::new(Operation::ReviewScrapes, About::Nothing);
            self.add(site, guard, &request, Found { is_partial: true, ..Found::default() });
        }
    }

    /// The address `0` turns the endpoint off.
    fn serves_metrics(&mut self, options: &Options) -> Guard {
        let address = options.get("Metrics.BindAddress");
        match self.machine.test_string(address, &Test::Equals("0".into())) {
            Some(is_off) => self.machine.guards.not(is_off),
            None if self.text(address) == Text::Constant("0".into()) => Guard::NEVER,
            None => Guard::ALWAYS,
        }
    }

    fn read_election(&mut self, site: Site, guard: Guard, options: &Options, program: &mut Program) {
        let enabled = options.get("LeaderElection");
        let is_on = match self.machine.compare(enabled, Condition::NotEqual, Value::ZERO) {
            Some(is_on) => is_on,
            None if enabled.is_empty() => self.machine.guards.hidden("whether leader election is on"),
            None => Guard::ALWAYS,
        };
        let locks = match self.machine.only_text(options.get("LeaderElectionResourceLock")) {
            Some(name) if !name.is_empty() => locks_named(&name),
            _ => default_locks(self.machine.executable.build.version_of(CONTROLLER_RUNTIME)),
        };
        let guard = self.machine.guards.and(guard, is_on);
        self.elect(
            site,
            guard,
            locks,
            [options.get("LeaderElectionNamespace"), options.get("LeaderElectionID")],
            program,
        );
    }

    fn elect(
        &mut self,
        site: Site,
        guard: Guard,
        locks: Vec<Lock>,
        names: [Value; 2],
        program: &mut Program,
    ) {
        // A struct's field is never certain, but a lock's name is rarely changed after it is set.
        let name = self.machine.only_text(names[1]).map_or_else(|| self.text(names[1]), Text::Constant);
        let namespace = self.text(names[0]);
        if let (Some(when), Some(place)) = (self.when(guard), self.places(site, 2).pop_first()) {
            program.elections.push(Election { place, locks, name, namespace, when });
        }
    }

    fn read_cached_apart(&mut self, options: &Options, manager: &mut Manager) {
        // Most entries only select by label, which changes no need.
        let (map, ty) = (options.get("Cache.ByObject"), self.models.index.get(CACHE, "ByObject"));
        let entries = self.machine.map_access(map, None, Value::UNKNOWN);
        let offsets = ["Namespaces", "Field"].map(|name| Some(ty?.field(name)?.offset as i64));
        let mut narrows = false;
        for entry in self.machine.values.atoms(entries).iter() {
            for offset in offsets.into_iter().flatten() {
                narrows |=
                    self.machine.offset(*entry, offset).and_then(|at| self.machine.stored_at(at)).is_some();
            }
        }
        if !narrows {
            return;
        }
        let apart = self.machine.map_keys(map, None);
        let about = About::Object(self.machine.load(apart, 0), self.machine.load(apart, 8));
        let found = self.groups.find(self.machine, about);
        manager.cached_apart.extend(found.targets.into_iter().map(|(target, _)| target));
    }

    fn read_client(&mut self, site: Site, options: &Options<'a, '_>, manager: &mut Manager) {
        let (cache, ty) = (options.get("Client.Cache"), options.type_of("Client.Cache"));
        let unstructured = field(self.machine, cache, ty, "Unstructured");
        manager.caches_unstructured |= !unstructured.is_empty();
        for slice in [field(self.machine, cache, ty, "DisableFor"), options.get("ClientDisableCacheFor")] {
            for element in self.machine.elements(slice, 16) {
                let itabs = self.machine.load(element, 0);
                for ty in self.machine.concrete_types(itabs) {
                    self.read_uncached(site, ty, manager);
                }
            }
        }
    }

    /// A kind is put on the list where the manager is set up, perhaps only under some settings.
    fn read_uncached(&mut self, start: Site, ty: Type<'a>, manager: &mut Manager) {
        let makers = self.reach.makers(self.machine, |made| made == Made::Type(ty.id));
        let nearby = makers.iter().filter(|(_, site)| site.context == start.context);
        let guard =
            nearby.map(|(_, site)| site.guard).reduce(|one, other| self.machine.guards.or(one, other));
        let found = self.groups.find(self.machine, About::Type(ty.pointee().id));
        if let Some(when) = self.when(guard.unwrap_or(Guard::ALWAYS)) {
            manager.uncached.extend(found.targets.into_iter().map(|(target, _)| (target, when.clone())));
        }
    }

    /// Each release of controller-runtime has had its own way to name them.
    fn read_namespaces(&mut self, options: &Options, manager: &mut Manager) {
        let mut names = self.namespace_keys(options);
        if options.type_of("Namespace").is_some() && options.get("Namespace") != Value::ZERO {
            names.push((options.get("Namespace"), Guard::ALWAYS));
        }
        let mut slices = vec![(options.get("Cache.Namespaces"), Guard::ALWAYS)];
        for (_, guard, fact) in &self.facts {
            if let Fact::Namespaces(slice) = fact {
                slices.push((*slice, *guard));
            }
        }
        for (slice, guard) in slices {
            for element in self.machine.elements(slice, 16) {
                names.push((self.machine.load(element, 0), guard));
            }
        }
        for (name, guard) in names {
            manager.namespaces.extend(self.when(guard).map(|when| (self.text(name), when)));
        }
        manager.namespaces.sort();
        manager.namespaces.dedup();
    }

    /// The keys of `DefaultNamespaces`, in the options or in those that their `NewCache` passes on.
    fn namespace_keys(&mut self, options: &Options) -> Vec<(Value, Guard)> {
        let makers = self.machine.functions_of(options.get("NewCache"));
        let making = self.reach.called_from(|context| makers.contains(&self.machine.function_of(context)));
        let mut maps = options.get("Cache.DefaultNamespaces");
        for (site, _, fact) in &self.facts {
            if let Fact::Cache(arguments) = fact
                && making.contains(&site.context)
            {
                let inner = Options { ty: self.models.index.get(CACHE, "Options"), arguments };
                maps = self.machine.values.union(maps, inner.get("DefaultNamespaces"));
            }
        }
        let traced = self.machine.values.atoms(maps);
        let (mut keys, mut has_other_keys) = (Vec::new(), false);
        for &(site, guard, fact) in &self.facts {
            let Fact::NamespaceKey { map, key } = *fact else { continue };
            if self.machine.values.any(map, |atom| matches!(atom, Atom::Heap(..)) && traced.contains(atom)) {
                keys.push((key, guard));
            } else {
                let function = self.machine.executable.function(self.machine.function_of(site.context));
                has_other_keys |= function.symbol().package != ROTATOR;
            }
        }
        if keys.is_empty() && (has_other_keys && maps != Value::ZERO || !makers.is_empty()) {
            keys.push((Value::UNKNOWN, Guard::ALWAYS));
        }
        keys
    }
}

/// What was stored in a field of a struct that nothing changes once it is made.
fn as_stored(machine: &mut Machine, pointer: Value, ty: Option<Type>, path: &str) -> Option<Value> {
    let place = machine.offset(machine.values.single(pointer)?, ty?.field(path)?.offset as i64)?;
    machine.stored_at(place)
}

/// The locks that a release of controller-runtime takes unless it is told otherwise.
fn default_locks(version: Option<&str>) -> Vec<Lock> {
    match version.and_then(|version| version.strip_prefix("v0.")?.split('.').next()?.parse().ok()) {
        Some(0..=6) => vec![Lock::ConfigMap],
        Some(7..=11) => vec![Lock::ConfigMap, Lock::Lease],
        _ => vec![Lock::Lease],
    }
}

/// `configmapsleases` is both of its parts.
fn locks_named(name: &str) -> Vec<Lock> {
    let locks = [("configmaps", Lock::ConfigMap), ("endpoints", Lock::Endpoints), ("leases", Lock::Lease)];
    locks.into_iter().filter(|(part, _)| name.contains(part)).map(|(_, lock)| lock).collect()
}
