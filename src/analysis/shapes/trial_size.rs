//! A net of unknown image size, analysed at a size of our choice.

use super::sweep::{Sweep, Trial};
use super::{Analysis, AssumedSize, SizeSource};
use crate::base::shape::{Dim, shape};

const USUAL_CHANNELS: i64 = 3;

impl Analysis<'_> {
    /// With square images of this side in each input whose size is unknown, and with the usual data. An unknown channel
    /// count is taken as 3, and an unknown batch size as 1.
    pub fn at_image_size(&self, side: i64) -> Self {
        self.again(|overrides| {
            overrides.assumes_usual_data = true;
            for image in self.open_images() {
                let batch = self.batch.map(|batch| batch.size).or(overrides.batch_size);
                let shape = self.shapes[image].merged(&shape![
                    batch.unwrap_or(1),
                    USUAL_CHANNELS,
                    side,
                    side
                ]);
                let sources = vec![SizeSource::Trial];
                overrides
                    .assumed
                    .insert(image, AssumedSize { shape, sources });
            }
        })
    }

    /// At the first of these sides that the net accepts. None if its image size is known, or it accepts none of them.
    pub fn at_first_working_size(&self, sides: impl Iterator<Item = i64>) -> Option<Self> {
        let images = Some(self.open_images()).filter(|images| !images.is_empty())?;
        let mut sweep = Sweep::new(self, images);
        if sweep.at(Dim::UNKNOWN, Dim::UNKNOWN) != Trial::Works {
            return None;
        }
        let mut trials = sides.map(|side| (side, sweep.square(side)));
        let (side, _) = trials.find(|(_, trial)| *trial == Trial::Works)?;
        Some(self.at_image_size(side)).filter(|sized| sized.abort_count() == 0)
    }
}
