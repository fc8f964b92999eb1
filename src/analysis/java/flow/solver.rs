//! Starts from the entries of a program, and runs contexts until no cell grows.

use super::super::files::{ClassId, MethodId, Origin, Unreadable};
use super::machine::{Cell, ContextId, Machine, Reach};
use super::value::{Site, Token, Value};

/// The annotations by which CDI, Quarkus, Micronaut and Spring find the classes that they create.
const BEANS: [&str; 14] = [
    "ApplicationScoped",
    "Component",
    "Configuration",
    "Controller",
    "Dependent",
    "Factory",
    "Path",
    "QuarkusMain",
    "RequestScoped",
    "RestController",
    "Service",
    "Singleton",
    "SpringBootApplication",
    "Startup",
];
/// Its `main` starts the beans, through generated code.
const QUARKUS_MAIN: &str = "io/quarkus/";

/// What starts a program.
struct Roots {
    mains: Vec<MethodId>,
    beans: Vec<ClassId>,
    /// What a `ServiceLoader` may create, or a library that is given its name.
    services: Vec<ClassId>,
}

impl Machine<'_> {
    pub fn run(&mut self, main: Option<&str>) -> Result<(), Unreadable> {
        let roots = self.roots(main.filter(|name| !name.starts_with(QUARKUS_MAIN)))?;
        self.starts = roots.mains.iter().map(|main| main.0).chain(roots.beans.iter().copied()).collect();
        loop {
            while let Some(context) = self.queue.pop_front() {
                if self.is_over_budget() {
                    break;
                }
                self.site = Site { context: context.0, op: 0 };
                let current = self.current();
                (current.is_queued, current.edges, current.found) = (false, Vec::new(), Vec::new());
                match current.method {
                    Some(method) => self.interpret(context, method),
                    None => self.start(&roots),
                }
            }
            self.is_exhausted = self.is_over_budget();
            if self.is_exhausted || !self.give_up_waiting() {
                return self.classes.failure.take().map_or(Ok(()), Err);
            }
        }
    }

    fn roots(&mut self, main: Option<&str>) -> Result<Roots, Unreadable> {
        let candidates = self.classes.followed_that_mention_client();
        let mut beans = candidates.clone();
        beans.retain(|class| {
            let Some(decoded) = self.classes.get(*class).filter(|it| !it.is_abstract) else { return false };
            BEANS.iter().any(|name| decoded.annotation(name).is_some()) || (self.models.is_bean)(self, *class)
        });
        let mut services: Vec<_> =
            self.classes.path.services.iter().map(|name| self.classes.id(name)).collect();
        services.retain(|class| self.classes.is_followed(*class) && self.classes.mentions_client(*class));
        for class in candidates {
            if !beans.contains(&class) && self.is_plug_in(class) {
                services.push(class);
            }
        }
        let classes = match main {
            Some(name) => vec![self.classes.id(name)],
            None if beans.is_empty() => self.classes.all_followed(),
            None => Vec::new(),
        };
        let find_main = |class| {
            let mut descriptors = ["([Ljava/lang/String;)V", "()V"].into_iter();
            descriptors.find_map(|descriptor| self.classes.resolve(class, "main", descriptor))
        };
        let mut mains: Vec<_> = classes.into_iter().filter_map(find_main).collect();
        // Libraries bring command-line tools of their own.
        let is_of_operator = |main: &MethodId| self.classes.name(main.0).to_lowercase().contains("operator");
        if mains.iter().any(is_of_operator) {
            mains.retain(is_of_operator);
        }
        match main {
            Some(name) if mains.is_empty() && beans.is_empty() => {
                Err(self.classes.failure.take().unwrap_or(Unreadable::NoMain(name.replace('/', "."))))
            }
            _ => Ok(Roots { mains, beans, services }),
        }
    }

    /// Whether a class fits into a library that is not followed, and can be made without arguments.
    fn is_plug_in(&mut self, class: ClassId) -> bool {
        let is_unknown = |this: &Self, it: ClassId| {
            this.classes.origin(it) == Origin::Other && !this.classes.is_followed(it)
        };
        let methods = self.classes.methods(class);
        let mut constructors = methods.iter().filter(|(_, method)| &*method.name == "<init>");
        self.classes.get(class).is_some_and(|it| !it.is_abstract)
            && constructors.all(|(_, method)| method.is_exported && method.parameters.is_empty())
            && self.classes.lineage(class).iter().any(|above| is_unknown(self, *above))
    }

    fn start(&mut self, roots: &Roots) {
        for main in &roots.mains {
            self.initialise(main.0);
            let method = self.classes.method(*main);
            let this = if method.is_static { Value::EMPTY } else { self.create_bean(main.0, false) };
            self.call_from_outside(*main, &method, this, None, Reach::Direct);
        }
        for bean in &roots.beans {
            self.create_bean(*bean, false);
        }
        for service in &roots.services {
            self.create_bean(*service, true);
        }
    }

    /// Takes the first sort of lack that is still open for real. Returns whether there was any.
    fn give_up_waiting(&mut self) -> bool {
        self.lacks.retain(|lack, is_real| *is_real || !self.supplied.contains(lack));
        let open = || self.lacks.iter().filter(|(_, is_real)| !**is_real).map(|(lack, _)| lack);
        let Some(rank) = open().map(|lack| lack.rank()).min() else { return false };
        let given_up: Vec<_> = open().filter(|lack| lack.rank() == rank).cloned().collect();
        self.steps += self.lacks.len();
        self.site.context = ContextId::ROOT.0;
        let signal = self.values.one(Token::ManyTexts);
        for lack in given_up {
            self.lacks.insert(lack.clone(), true);
            self.write(Cell::Lack(lack), signal);
        }
        true
    }
}
