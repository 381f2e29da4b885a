//! A protobuf descriptor, indexed for looking fields up by name.

use std::sync::OnceLock;

use protobuf::descriptor::field_descriptor_proto::{Label, Type};
use protobuf::descriptor::{
    DescriptorProto, EnumDescriptorProto, FieldDescriptorProto, FileDescriptorProto,
};
use rustc_hash::FxHashMap;

pub type MessageId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKind {
    Int32,
    Int64,
    Uint32,
    Uint64,
    Float,
    Bool,
    Text,
    Enum(usize),
    Message(MessageId),
}

pub struct FieldType {
    pub name: String,
    pub number: u32,
    pub kind: FieldKind,
    pub owner: MessageId,
    pub is_repeated: bool,
    pub is_required: bool,
    pub default: Option<String>,
}

pub struct MessageType {
    pub name: String,
    pub fields: Vec<FieldType>,
    pub has_required: bool,
    /// Built when first needed, since a file uses few of the messages.
    by_name: OnceLock<FxHashMap<Box<[u8]>, usize>>,
}

impl MessageType {
    pub fn field(&self, name: &[u8]) -> Option<&FieldType> {
        let index = || {
            self.field_names()
                .enumerate()
                .map(|(index, name)| (name.as_bytes().into(), index))
                .collect()
        };
        self.by_name
            .get_or_init(index)
            .get(name)
            .map(|&index| &self.fields[index])
    }

    pub fn field_names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| field.name.as_str())
    }
}

pub struct EnumType {
    /// With its message, as in `PoolingParameter.PoolMethod`.
    pub name: String,
    pub values: Vec<(String, i32)>,
}

impl EnumType {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map(|(name, _)| name.as_str())
    }
}

pub struct Schema {
    pub messages: Vec<MessageType>,
    pub enums: Vec<EnumType>,
    pub net: MessageId,
    pub solver: MessageId,
}

/// Types with their full names, nested ones included.
#[derive(Default)]
struct Declared<'a> {
    messages: Vec<(String, &'a DescriptorProto)>,
    enums: Vec<(String, &'a EnumDescriptorProto)>,
}

impl<'a> Declared<'a> {
    fn add(
        &mut self,
        scope: &str,
        messages: &'a [DescriptorProto],
        enums: &'a [EnumDescriptorProto],
    ) {
        self.enums.extend(
            enums
                .iter()
                .map(|declared| (format!("{scope}.{}", declared.name()), declared)),
        );
        for message in messages {
            let name = format!("{scope}.{}", message.name());
            self.add(&name, &message.nested_type, &message.enum_type);
            self.messages.push((name, message));
        }
    }
}

impl Schema {
    /// `None` unless the files define Caffe's net and solver.
    pub fn new(files: &[FileDescriptorProto]) -> Option<Self> {
        let mut declared = Declared::default();
        for file in files {
            let scope = if file.package().is_empty() {
                String::new()
            } else {
                format!(".{}", file.package())
            };
            declared.add(&scope, &file.message_type, &file.enum_type);
        }
        let messages = declared
            .messages
            .iter()
            .enumerate()
            .map(|(id, (name, _))| (name.as_str(), FieldKind::Message(id)));
        let enums = declared
            .enums
            .iter()
            .enumerate()
            .map(|(id, (name, _))| (name.as_str(), FieldKind::Enum(id)));
        let kinds: FxHashMap<&str, FieldKind> = messages.chain(enums).collect();

        let mut messages = Vec::with_capacity(declared.messages.len());
        for (id, (_, message)) in declared.messages.iter().enumerate() {
            let fields = message
                .field
                .iter()
                .map(|field| field_type(field, id, &kinds))
                .collect::<Option<Vec<_>>>()?;
            messages.push(MessageType {
                name: message.name().to_owned(),
                by_name: OnceLock::new(),
                has_required: fields.iter().any(|field| field.is_required),
                fields,
            });
        }
        let enums = declared.enums.iter().map(|(name, declared)| EnumType {
            name: name
                .trim_start_matches(".caffe")
                .trim_start_matches('.')
                .to_owned(),
            values: declared
                .value
                .iter()
                .map(|value| (value.name().to_owned(), value.number()))
                .collect(),
        });
        let find = |name| messages.iter().position(|message| message.name == name);
        Some(Self {
            net: find("NetParameter")?,
            solver: find("SolverParameter")?,
            enums: enums.collect(),
            messages,
        })
    }

    pub fn message(&self, name: &str) -> Option<&MessageType> {
        self.messages.iter().find(|message| message.name == name)
    }

    pub fn has_field(&self, message: &str, field: &str) -> bool {
        self.message(message)
            .is_some_and(|message| message.field(field.as_bytes()).is_some())
    }

    pub fn fields(&self) -> impl Iterator<Item = &FieldType> {
        self.messages.iter().flat_map(|message| &message.fields)
    }

    pub fn type_name(&self, kind: FieldKind) -> &str {
        match kind {
            FieldKind::Int32 => "int32",
            FieldKind::Int64 => "int64",
            FieldKind::Uint32 => "uint32",
            FieldKind::Uint64 => "uint64",
            FieldKind::Float => "float",
            FieldKind::Bool => "bool",
            FieldKind::Text => "string",
            FieldKind::Enum(id) => &self.enums[id].name,
            FieldKind::Message(id) => &self.messages[id].name,
        }
    }
}

fn field_type(
    field: &FieldDescriptorProto,
    owner: MessageId,
    kinds: &FxHashMap<&str, FieldKind>,
) -> Option<FieldType> {
    let kind = match field.type_() {
        Type::TYPE_INT32 | Type::TYPE_SINT32 | Type::TYPE_SFIXED32 => FieldKind::Int32,
        Type::TYPE_INT64 | Type::TYPE_SINT64 | Type::TYPE_SFIXED64 => FieldKind::Int64,
        Type::TYPE_UINT32 | Type::TYPE_FIXED32 => FieldKind::Uint32,
        Type::TYPE_UINT64 | Type::TYPE_FIXED64 => FieldKind::Uint64,
        Type::TYPE_FLOAT | Type::TYPE_DOUBLE => FieldKind::Float,
        Type::TYPE_BOOL => FieldKind::Bool,
        Type::TYPE_STRING | Type::TYPE_BYTES => FieldKind::Text,
        Type::TYPE_ENUM | Type::TYPE_MESSAGE | Type::TYPE_GROUP => *kinds.get(field.type_name())?,
    };
    Some(FieldType {
        name: field.name().to_owned(),
        number: field.number().unsigned_abs(),
        kind,
        owner,
        is_repeated: field.label() == Label::LABEL_REPEATED,
        is_required: field.label() == Label::LABEL_REQUIRED,
        default: field.default_value.clone(),
    })
}
