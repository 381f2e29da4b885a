//! Translates Crop, with the offsets in the file or with the offsets that align its two bottoms.

use super::{Size, Step, Value};
use crate::base::finding::Finding;

const HEIGHT: usize = 2;

impl<'g> Step<'_, 'g, '_> {
    pub(super) fn crop(&self, first_axis: usize, offsets: &[i64]) -> Value<'g> {
        let range = |(axis, &offset): (usize, &i64)| {
            Size::from(offset)..self.bottoms[1].size(axis) + offset
        };
        self.x().slice(
            first_axis,
            &Vec::from_iter((first_axis..).zip(offsets).map(range)),
        )
    }

    pub(super) fn aligned_crop(&self) -> Result<Value<'g>, Box<Finding>> {
        let mut shared = self.shared.borrow_mut();
        let alignments = (shared.crop_alignments)
            .get_or_insert_with(|| self.net.crop_alignments().into_iter().collect());
        let is_whole = |offset: &f64| (offset - offset.round()).abs() < 1e-6;
        let offsets = alignments.get(&self.id).copied();
        let Some(offsets) =
            offsets.filter(|offsets| offsets.iter().all(is_whole) && self.input().rank() == 4)
        else {
            return Err(self.refusal(
                "has no offset, and its bottoms do not line up at a whole pixel",
                "Write the net for BVLC Caffe, and give the offset in crop_param.",
            ));
        };
        shared.note("The net's Caffe has no crop_param, so each Crop cuts where its two bottoms line up. BVLC Caffe would cut from the corner.".to_owned());
        Ok(self.crop(HEIGHT, &offsets.map(|offset| offset.round() as i64)))
    }
}
