//! Writes the parts of a `.caffemodel`.

pub fn varint(mut number: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number > 127 {
        bytes.push(number as u8 | 128);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}

pub fn field(number: usize, content: impl AsRef<[u8]>) -> Vec<u8> {
    let content = content.as_ref();
    [&varint(number << 3 | 2), &varint(content.len()), content].concat()
}

pub fn layer(name: &str, rest: &[Vec<u8>]) -> Vec<u8> {
    field(100, [field(1, name), rest.concat()].concat())
}

/// A blob's field with its shape.
pub fn shape(dims: &[usize]) -> Vec<u8> {
    field(
        7,
        field(
            1,
            Vec::from_iter(dims.iter().flat_map(|&size| varint(size))),
        ),
    )
}

pub fn floats(values: &[f32]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect()
}

/// A layer's field with one blob.
pub fn filled_blob(dims: &[usize], values: &[f32]) -> Vec<u8> {
    field(7, [shape(dims), field(5, floats(values))].concat())
}
