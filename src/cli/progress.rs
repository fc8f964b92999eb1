//! The progress bar of a run, which is drawn only on a terminal.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::output;
use crate::cluster::Progress;

const REVIEWS: &str = "{wide_bar} {human_pos} of {human_len} reviews";
const DOWNLOAD: &str = "{wide_bar} {bytes} of {total_bytes} of images";
/// Fewer are answered before a bar could be read.
const MANY_REVIEWS: u64 = 100;

static SCREEN: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

#[derive(Default)]
pub struct Bar(Option<(&'static str, ProgressBar)>);

impl Bar {
    pub fn draw(&mut self, progress: &Progress) {
        let (planned, answered) = (progress.planned.load(Relaxed), progress.answered.load(Relaxed));
        let (expected, received) =
            (progress.bytes_expected.load(Relaxed), progress.bytes_received.load(Relaxed));
        let left = planned.saturating_sub(answered);
        if planned == 0 && expected > 0 {
            self.show(DOWNLOAD, received, expected);
        } else if left >= MANY_REVIEWS || left > 0 && self.shows(REVIEWS) {
            self.show(REVIEWS, answered, planned);
        } else {
            self.0 = None;
        }
    }

    fn shows(&self, template: &str) -> bool {
        self.0.as_ref().is_some_and(|(shown, _)| *shown == template)
    }

    fn show(&mut self, template: &'static str, position: u64, length: u64) {
        if !self.shows(template) {
            self.0 = None;
        }
        let (_, bar) = self.0.get_or_insert_with(|| {
            let style = ProgressStyle::with_template(template).expect("the template is valid");
            (template, SCREEN.add(ProgressBar::new(length).with_style(style)))
        });
        bar.set_length(length);
        bar.set_position(position);
    }
}

/// Says something on stderr, above any bar.
pub fn say(text: &str) {
    SCREEN.suspend(|| output::say(text));
}
