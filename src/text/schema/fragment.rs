//! Merges a fragment into a schema. A fragment is a partial `caffe.proto` that is meant to be pasted into a complete
//! one.

use protox::prost_reflect::prost_types::{
    DescriptorProto, EnumDescriptorProto, FileDescriptorProto,
};
use rustc_hash::FxHashSet;

/// Adds the messages and enums of a partial `caffe.proto` to `whole`. If both declare a field, `fragment` wins.
pub fn add(whole: &mut FileDescriptorProto, fragment: FileDescriptorProto) {
    add_messages(&mut whole.message_type, fragment.message_type);
    add_enums(&mut whole.enum_type, fragment.enum_type);
}

fn add_messages(messages: &mut Vec<DescriptorProto>, added: Vec<DescriptorProto>) {
    let known = messages.len();
    for message in added {
        match messages[..known]
            .iter_mut()
            .find(|own| own.name == message.name)
        {
            Some(own) => extend_message(own, message),
            None => messages.push(message),
        }
    }
}

fn extend_message(message: &mut DescriptorProto, added: DescriptorProto) {
    let names: FxHashSet<_> = added.field.iter().map(|field| field.name()).collect();
    message.field.retain(|own| !names.contains(own.name()));
    let theirs = added.field.iter().map(|field| field.number());
    give_way(message.field.iter_mut().map(|own| &mut own.number), theirs);
    message.field.extend(added.field);
    add_messages(&mut message.nested_type, added.nested_type);
    add_enums(&mut message.enum_type, added.enum_type);
}

fn add_enums(enums: &mut Vec<EnumDescriptorProto>, added: Vec<EnumDescriptorProto>) {
    let known = enums.len();
    for values in added {
        match enums[..known]
            .iter_mut()
            .find(|own| own.name == values.name)
        {
            Some(own) => extend_enum(own, values),
            None => enums.push(values),
        }
    }
}

/// Appends the new values. Existing values keep their position, because an enum's first value is its default.
fn extend_enum(values: &mut EnumDescriptorProto, mut added: EnumDescriptorProto) {
    let names: FxHashSet<_> = values.value.iter().map(|own| own.name()).collect();
    added.value.retain(|value| !names.contains(value.name()));
    let theirs = added.value.iter().map(|value| value.number());
    give_way(values.value.iter_mut().map(|own| &mut own.number), theirs);
    values.value.extend(added.value);
}

/// Renumbers the base schema's fields or enum values whose numbers the partial `caffe.proto` also uses. Numbers clash
/// when the partial file was written for an older Caffe.
fn give_way<'a>(
    ours: impl Iterator<Item = &'a mut Option<i32>>,
    theirs: impl Iterator<Item = i32>,
) {
    /// Larger than any field number in a real `caffe.proto`, and still within protobuf's limit.
    const UNUSED: i32 = 1 << 28;
    let taken: FxHashSet<i32> = theirs.collect();
    for number in ours.flatten() {
        if taken.contains(number) {
            *number += UNUSED;
        }
    }
}
