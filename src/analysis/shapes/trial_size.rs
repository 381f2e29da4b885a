//! Analyses a net of unknown image size at a chosen trial size.

use super::sweep::{Sweep, Trial};
use super::{Analysis, AssumedSize, SizeSource};
use crate::base::shape::{Dim, USUAL_CHANNELS, shape};

impl Analysis<'_> {
    /// Analyses the net with images of this size in each input of unknown size. An unknown channel count is assumed to
    /// be 3, and an unknown batch size to be 1.
    pub fn at_image_size(&self, height: i64, width: i64) -> Self {
        self.again(|overrides| {
            overrides.assumes_usual_data = true;
            for image in self.open_images() {
                let batch = self.batch.map(|batch| batch.size).or(overrides.batch_size);
                let shape = self.shapes[image].merged(&shape![
                    batch.unwrap_or(1),
                    USUAL_CHANNELS,
                    height,
                    width
                ]);
                let sources = vec![SizeSource::Trial];
                overrides
                    .assumed
                    .insert(image, AssumedSize { shape, sources });
            }
        })
    }

    /// Analyses the net at the first of `sides` that it accepts. Returns `None` if it accepts none, or its image size
    /// is known.
    pub fn at_first_working_size(&self, sides: impl Iterator<Item = i64>) -> Option<Self> {
        let images = Some(self.open_images()).filter(|images| !images.is_empty())?;
        let mut sweep = Sweep::new(self, images);
        if sweep.at(Dim::UNKNOWN, Dim::UNKNOWN) != Trial::Works {
            return None;
        }
        let mut trials = sides.map(|side| (side, sweep.square(side)));
        let (side, _) = trials.find(|(_, trial)| *trial == Trial::Works)?;
        Some(self.at_image_size(side, side)).filter(|sized| sized.abort_count() == 0)
    }
}
