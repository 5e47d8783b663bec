//! Maps the positions of a ledger to the files and lines that hold them.

use hindlog_evidence_layer::ledger::Spot;

use crate::input::Place;

#[derive(Default)]
pub(super) struct Places {
    /// The first position and the place of each run of consecutive lines, so a tidy file costs one entry.
    runs: Vec<(u64, Place)>,
    checkpoints: Vec<Place>,
}

impl Places {
    pub fn add_line(&mut self, position: u64, place: Place) {
        let predicted = self.of(Spot::Line(position));
        if predicted.is_none_or(|predicted| predicted.line != place.line || predicted.file != place.file) {
            self.runs.push((position, place));
        }
    }

    pub fn add_checkpoint(&mut self, place: Place) {
        self.checkpoints.push(place);
    }

    pub fn of(&self, spot: Spot) -> Option<Place> {
        match spot {
            Spot::Checkpoint(index) => self.checkpoints.get(index).cloned(),
            Spot::Line(position) => {
                let (first, place) = self.runs[..self.runs.partition_point(|(first, _)| *first <= position)].last()?;
                Some(Place { file: place.file.clone(), line: place.line + (position - first) })
            }
            Spot::Whole => None,
        }
    }
}
