//! Two checks that nothing is lost in silence. They sweep the machine code from end to end, and use none of the
//! interpreter's reasoning: only its record of the blocks that it ran, and of the branches that it refuted.

use std::collections::{BTreeMap, BTreeSet};

use reader::analysis::go::executable::{Executable, FunctionId};
use reader::analysis::go::flow::{Body, ContextId, Gap, Guard, Made};
use reader::analysis::go::isa::{Op, instruction_set};
use reader::analysis::go::models::Analysis;

use crate::{compile, source_lines};

const FIXTURES: [&str; 11] = [
    "constructs 1.18 amd64 plain",
    "constructs 1.26 amd64 plain",
    "constructs 1.26 arm64 plain",
    "constructs 1.27 amd64 plain",
    "tiny 1.26 amd64 plain",
    "parsers 1.26 amd64 plain",
    "current/granter 1.26 amd64 plain",
    "current/informers 1.26 amd64 plain",
    "current/libraries 1.26 amd64 plain",
    "current/manager 1.26 amd64 plain",
    "legacy 1.26 arm64 pie",
];

/// How a line of Go calls a client.
const CLIENT_CALLS: &str = ".Do() .Do(ctx .Get(ctx .List(ctx .Watch(ctx .Create(ctx .Update(ctx .Patch(ctx .Apply(ctx \
    .Delete(ctx .DeleteAllOf(ctx .UpdateStatus(ctx .GetScale(ctx .GetLogs( .Informer() .GetInformer(";

/// The address of each call in a function, but for those of the runtime.
fn calls(executable: &Executable, id: FunctionId) -> Vec<u64> {
    let (function, mut calls) = (executable.function(id), Vec::new());
    let is_of_runtime = |target| {
        executable
            .function_around(target)
            .is_none_or(|id| executable.function(id).symbol().package == "runtime")
    };
    instruction_set(executable.memory.architecture).lower(
        function.code(),
        function.entry(),
        &mut |pc, op| match op {
            Op::Call { target } if is_of_runtime(target) => {}
            _ if op.is_call() => calls.push(pc),
            _ => {}
        },
    );
    calls
}

fn block_at(body: &Body, pc: u64) -> Option<usize> {
    body.blocks.iter().position(|block| block.ops.clone().any(|op| body.pc(op) == pc))
}

fn reached_contexts(analysis: &Analysis) -> Vec<usize> {
    let all = 0..analysis.interpreter.machine.contexts.len();
    all.filter(|index| analysis.reach.made(Made::By(ContextId(*index as u32))) != Guard::NEVER).collect()
}

#[test]
fn each_call_of_a_followed_function_was_reached_or_lies_behind_a_refuted_branch() {
    for build in FIXTURES {
        let bytes = compile(build);
        let executable = Executable::open(&bytes).unwrap();
        let mut analysis = Analysis::run(&executable).unwrap();
        assert_eq!(analysis.interpreter.machine.notes::<Gap>(), [], "{build}");
        let mut audited = 0;
        for index in reached_contexts(&analysis) {
            let function = analysis.interpreter.machine.contexts[index].function;
            let body = analysis.interpreter.body(function);
            let trace = &analysis.interpreter.machine.contexts[index].trace;
            let (mut live, mut open) = (BTreeSet::from([0]), vec![0]);
            while let Some(block) = open.pop() {
                let ways = body.blocks[block].exit.successors().into_iter();
                open.extend(ways.filter(|next| {
                    !trace.refuted.contains(&(block as u32, *next as u32)) && live.insert(*next)
                }));
            }
            for pc in calls(&executable, function) {
                let is_accounted_for =
                    block_at(&body, pc).is_some_and(|it| trace.visited[it] || !live.contains(&it));
                assert!(
                    is_accounted_for,
                    "{build}: {:?} was passed over",
                    executable.function(function).line(pc)
                );
                audited += 1;
            }
        }
        assert!(audited > 0, "{build}");
    }
}

#[test]
fn each_client_call_that_is_linked_in_ends_as_a_need_as_dead_or_as_a_loss() {
    for build in FIXTURES {
        let bytes = compile(build);
        let executable = Executable::open(&bytes).unwrap();
        let mut analysis = Analysis::run(&executable).unwrap();
        let place = |id, pc| {
            let (file, line) = executable.function(id).line(pc);
            format!("{}:{line}", file.rsplit('/').next().unwrap())
        };
        let mut is_run: BTreeMap<String, bool> = BTreeMap::new();
        for id in executable.functions().filter(|id| executable.function(*id).symbol().package == "main") {
            let body = analysis.interpreter.body(id);
            let contexts =
                reached_contexts(&analysis).into_iter().map(|it| &analysis.interpreter.machine.contexts[it]);
            let traces = Vec::from_iter(
                contexts.filter(|context| context.function == id).map(|context| &context.trace),
            );
            for pc in calls(&executable, id) {
                let was_visited =
                    block_at(&body, pc).is_some_and(|block| traces.iter().any(|trace| trace.visited[block]));
                *is_run.entry(place(id, pc)).or_default() |= was_visited;
            }
        }
        let program = analysis.summarise();
        let sources =
            program.calls.iter().map(|it| &it.source).chain(program.losses.iter().map(|it| &it.source));
        let paths = sources.flat_map(|source| program.path(source.frame));
        let on_paths = BTreeSet::from_iter(paths.map(|step| reader::show::short(&step.place)));

        let mut lines = source_lines(build);
        lines.retain(|(place, line)| {
            CLIENT_CALLS.split(' ').any(|it| line.contains(it)) && is_run.contains_key(place)
        });
        assert!(!lines.is_empty(), "{build}");
        for (place, line) in lines {
            // A request for another server, or for what every account may get, is run and is no need.
            let is_accounted_for =
                on_paths.contains(&place) || !is_run[&place] || line.ends_with("// want: nothing");
            assert!(is_accounted_for, "{build}: {place} comes to nothing");
        }
    }
}
