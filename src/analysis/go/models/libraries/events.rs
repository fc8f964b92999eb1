//! Event recorders, of both groups. What they record reaches the API server only if they are given a sink.

use super::prelude::*;

pub const MODEL: Model = Model {
    functions: &[Function::new(
        "k8s.io/client-go/tools/*",
        "*.StartRecordingToSink*",
        "",
        Replace(|machine, _| start(machine)),
    )],
    method,
    conclude,
    ..Model::NONE
};

#[derive(Clone, PartialEq)]
struct HasSink;

#[derive(Clone, PartialEq)]
struct Recorded(Request);

fn start(machine: &mut Machine) -> Option<Words> {
    machine.note(HasSink);
    Some(Words::default())
}

fn method<'a>(machine: &mut Machine<'a>, call: &Invocation<'a>) -> Option<Words> {
    let is_object =
        |index: usize| call.arguments.get(index).and_then(|it| it.ty).is_some_and(|ty| ty.name() == "Object");
    match call.method.name {
        "Event" | "Eventf" | "AnnotatedEventf" if is_object(0) => {
            // The recorder of events.k8s.io also takes a related object.
            let operation = if is_object(1) { Operation::RecordNewEvent } else { Operation::RecordEvent };
            let object = &call.arguments[0];
            machine.note(Recorded(Request::new(operation, About::Object(object.word(0), object.word(1)))));
        }
        name if name.starts_with("GetEventRecorder") || name.starts_with("StartRecordingToSink") => {
            machine.note(HasSink)
        }
        _ => return None,
    }
    Some(call.results(machine))
}

fn conclude(summary: &mut Summary) {
    let has_sink = summary.any_note::<HasSink>();
    for (at, Recorded(request)) in summary.notes() {
        let at = summary.only_if(at, has_sink);
        summary.add_request(at, &request);
    }
}
