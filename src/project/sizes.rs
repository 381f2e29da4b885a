//! Sizes that a net leaves open, and that its model's other files state.

use std::rc::Rc;

use super::Model;
use crate::analysis::memory::Job;
use crate::analysis::shapes::Analysis;
use crate::base::shape::{Dim, Shape};

const IMAGE_AXES: usize = 4;

impl<'a> Model<'a> {
    /// Gives the nets that leave their images' size open that of their deploy net.
    pub(super) fn with_deployed_size(&self, mut job: Job<'a>) -> Job<'a> {
        if job.nets.iter().all(|net| open_image(net).is_none()) {
            return job;
        }
        let sized = |&file: &usize| {
            Some((
                image_of(&self.related(file))?,
                &self.set.files[file].document().source.path,
            ))
        };
        let Some((image, path)) = self.deploy_nets().iter().find_map(sized) else {
            return job;
        };
        for net in &mut job.nets {
            let Some((name, own)) = open_image(net) else {
                continue;
            };
            let shape = image
                .with(0, Dim::UNKNOWN)
                .with(1, own.dim(1).or(image.dim(1)));
            let resized = net.again(|overrides| {
                overrides.shapes.insert(name.to_owned(), shape);
            });
            if resized.abort_count() <= net.abort_count() {
                *net = Rc::new(resized);
                job.borrowed_size = Some(format!(
                    "the images are {}, as in {}",
                    image.tail(1),
                    path.display()
                ));
            }
        }
        job
    }
}

fn image_of(deploy: &Model) -> Option<Shape> {
    let net = deploy.analyses.first()?;
    let shape = net.top_shape(net.batch?.node, 0);
    let is_image = shape.rank() == Some(IMAGE_AXES) && shape.count().get().is_some();
    is_image.then_some(shape)
}

/// The name and shape of the first input, if its height or width is open.
fn open_image<'a>(net: &Analysis<'a>) -> Option<(&'a str, Shape)> {
    let id = net.batch?.node;
    let shape = net.top_shape(id, 0);
    let name = &net.graph.node(id).layer?.tops.first()?.value;
    let is_open =
        shape.rank().is_none_or(|rank| rank == IMAGE_AXES) && shape.count_from(2).get().is_none();
    is_open.then_some((name, shape))
}
