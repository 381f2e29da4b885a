//! Writes a data layer's preprocessing as a line of Python for OpenCV.

use super::inputs::Input;
use super::preprocessing::{Preprocessing, Size};

pub fn remark(steps: &Preprocessing, input: &Input) -> String {
    let lacking = |reason: &str| {
        format!("OpenCV's blobFromImage cannot do all of this preprocessing: {reason}")
    };
    let [_, channels @ (1 | 3), height, width] = input.dims[..] else {
        return lacking("the input is not an image with 1 or 3 channels");
    };
    if let Some(mode) = steps.fitting {
        return lacking(&format!("it has no resize mode like {mode}"));
    }
    // Caffe applies a single mean to every channel, but OpenCV would subtract it only from blue.
    let mean = match (&steps.means[..], channels) {
        ([], 1) => "0".to_owned(),
        ([], _) => "(0, 0, 0)".to_owned(),
        ([mean], 1) => mean.to_string(),
        ([mean], _) => format!("({mean}, {mean}, {mean})"),
        ([blue, green, red], 3) => format!("({blue}, {green}, {red})"),
        _ => return lacking("the number of mean values does not match the channels"),
    };
    let size = Size { height, width };
    let image = image(steps, size);
    let call = |scale: f32| {
        format!(
            "cv2.dnn.blobFromImage({image}, scalefactor={scale}, size=({width}, {height}), \
             mean={mean}, swapRB=False, crop=False)"
        )
    };
    let mut given = match channels {
        1 => "image = cv2.imread(path, cv2.IMREAD_GRAYSCALE)".to_owned(),
        _ => "image = cv2.imread(path)".to_owned(),
    };
    if steps.crop.is_some() && steps.resize.is_none() {
        given += " resized to the size of the training images";
    }
    let Some(file) = &steps.mean_file else {
        return format!("with OpenCV, for {given}: blob = {}", call(steps.scale));
    };
    // `blobFromImage` has no argument for a per-pixel mean, so subtract the mean image afterwards.
    let mut blob = format!("{} - {}", call(1.0), centre("mean_image", 2, None, size));
    if steps.scale != 1.0 {
        blob = format!("({blob}) * {}", steps.scale);
    }
    format!("with OpenCV, for {given} and the 1×C×H×W array of {file} as mean_image: blob = {blob}")
}

/// Returns the Python expression for the image to pass to `blobFromImage`. It crops by slicing, because OpenCV's `crop`
/// option rescales the image first and Caffe does not.
fn image(steps: &Preprocessing, size: Size) -> String {
    let mut image = "image".to_owned();
    let crop = steps.crop.filter(|&crop| Some(crop) != steps.resize);
    let is_linear = steps.interpolation == "LINEAR";
    if let Some(Size { height, width }) = steps.resize.filter(|_| crop.is_some() || !is_linear) {
        image = format!("cv2.resize(image, ({width}, {height})");
        if !is_linear {
            image += &format!(", interpolation=cv2.INTER_{}", steps.interpolation);
        }
        image += ")";
    }
    match crop {
        Some(crop) => centre(&image, 0, steps.resize, crop),
        None if steps.resize.is_none_or(|resized| resized == size) => image,
        // The user requested an input size that differs from the one used in training.
        None => "image".to_owned(),
    }
}

/// Returns a Python expression that crops the centre of `array`, rounding as Caffe does. `axis` is the height axis.
fn centre(array: &str, axis: usize, whole: Option<Size>, part: Size) -> String {
    let Size { height, width } = part;
    let leading = ":, ".repeat(axis);
    if let Some(whole) = whole {
        let top = (whole.height - height) / 2;
        let left = (whole.width - width) / 2;
        let (bottom, right) = (top + height, left + width);
        return format!("{array}[{leading}{top}:{bottom}, {left}:{right}]");
    }
    let top = format!("({array}.shape[{axis}] - {height}) // 2");
    let left = format!("({array}.shape[{}] - {width}) // 2", axis + 1);
    format!("{array}[{leading}{top}:, {left}:][{leading}:{height}, :{width}]")
}
