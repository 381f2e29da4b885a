//! Decodes the layer settings in a binary weights file by protobuf reflection. It works one field at a time, so that
//! the large blobs can be skipped.

use std::io;

use protobuf::MessageDyn;
use protobuf::descriptor::field_descriptor_proto::Type;
use protobuf::descriptor::{DescriptorProto, FileDescriptorProto};
use protobuf::reflect::{
    FieldDescriptor, FileDescriptor, MessageDescriptor, RuntimeFieldType, RuntimeType,
};

use super::wire::{Extent, Wire};
use crate::base::source::decode;
use protobuf::reflect::ReflectValueRef;

/// The most bytes that a layer setting can take. A longer field must be a fork's own data under the same field number.
const LONGEST_FIELD: u64 = 16 << 10;
/// Bounds the memory that one message's repeated fields take.
const MOST_REPEATED_BYTES: u64 = 64 << 10;

/// Returns the descriptor of `NetParameter`. The schema `file` must have no imports.
pub fn net_type(mut file: FileDescriptorProto) -> Option<MessageDescriptor> {
    strings_to_bytes(&mut file.message_type);
    FileDescriptor::new_dynamic(file, &[])
        .ok()?
        .message_by_package_relative_name("NetParameter")
}

/// Changes all string fields to bytes. Caffe accepts any bytes in a string, but the protobuf crate requires UTF-8.
fn strings_to_bytes(messages: &mut [DescriptorProto]) {
    for message in messages {
        for field in &mut message.field {
            if field.type_() == Type::TYPE_STRING {
                field.set_type(Type::TYPE_BYTES);
            }
        }
        strings_to_bytes(&mut message.nested_type);
    }
}

pub fn field_of(message: &MessageDescriptor, number: u64) -> Option<FieldDescriptor> {
    message.field_by_number(u32::try_from(number).ok()?)
}

/// Returns the field's message type, or `None` if the field does not hold a message.
pub fn message_type(field: &FieldDescriptor) -> Option<MessageDescriptor> {
    match field.runtime_field_type() {
        RuntimeFieldType::Singular(RuntimeType::Message(message))
        | RuntimeFieldType::Repeated(RuntimeType::Message(message)) => Some(message),
        _ => None,
    }
}

/// A dynamic message with the fields that could be decoded.
pub struct StoredSettings {
    message: Box<dyn MessageDyn>,
    repeated_bytes: u64,
}

impl StoredSettings {
    pub fn new(kind: &MessageDescriptor) -> Self {
        Self {
            message: kind.new_instance(),
            repeated_bytes: 0,
        }
    }

    /// Decodes one field and adds it to the message. The range `encoded` includes the field's tag.
    pub fn add(
        &mut self,
        wire: &mut Wire,
        field: &FieldDescriptor,
        encoded: Extent,
    ) -> io::Result<()> {
        let length = encoded.end - encoded.start;
        if length > LONGEST_FIELD {
            return Ok(());
        }
        if field.is_repeated() {
            self.repeated_bytes += length;
            if self.repeated_bytes > MOST_REPEATED_BYTES {
                return Ok(());
            }
        }
        // Ignore errors: a fork may use this field number for another type, and the rest of the file is still valid.
        let _ = self
            .message
            .merge_from_bytes_dyn(&wire.bytes(encoded, length)?);
        Ok(())
    }

    pub fn printed(&self) -> String {
        protobuf::text_format::print_to_string(&*self.message)
    }

    pub fn has(&self, repeated: &str) -> bool {
        let field = self.message.descriptor_dyn().field_by_name(repeated);
        field.is_some_and(|field| field.has_field(&*self.message))
    }

    /// Returns the name of an enum field's value.
    pub fn choice(&self, name: &str) -> Option<String> {
        let field = self.message.descriptor_dyn().field_by_name(name)?;
        match field.get_singular(&*self.message)? {
            ReflectValueRef::Enum(values, number) => {
                Some(values.value_by_number(number)?.name().to_owned())
            }
            _ => None,
        }
    }

    /// Returns the value of a non-repeated string field.
    pub fn text(&self, name: &str) -> Option<String> {
        let field = self.message.descriptor_dyn().field_by_name(name)?;
        let value = field.get_singular(&*self.message)?;
        Some(decode(value.to_bytes()?).into_owned())
    }
}
