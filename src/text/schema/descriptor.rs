//! A protobuf descriptor, indexed so that fields can be looked up by name. A schema is never freed.

use std::sync::OnceLock;

use protobuf::Message;
use protobuf::descriptor::field_descriptor_proto::{Label, Type};
use protobuf::descriptor::{
    DescriptorProto, EnumDescriptorProto, FieldDescriptorProto, FileDescriptorProto,
};
use rustc_hash::FxHashMap;

use crate::text::syntax::literal;

#[derive(Clone, Copy)]
pub enum FieldKind {
    Int32,
    Int64,
    Uint32,
    Uint64,
    Float,
    Bool,
    Text,
    Enum(&'static EnumType),
    Message(&'static MessageType),
}

impl FieldKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Int32 => "int32",
            Self::Int64 => "int64",
            Self::Uint32 => "uint32",
            Self::Uint64 => "uint64",
            Self::Float => "float",
            Self::Bool => "bool",
            Self::Text => "string",
            Self::Enum(values) => &values.name,
            Self::Message(message) => message.name,
        }
    }

    /// Returns the minimum and maximum of an integer type, or `None` for other types.
    pub fn integer_range(self) -> Option<(i128, i128)> {
        match self {
            Self::Int32 => Some((i32::MIN.into(), i32::MAX.into())),
            Self::Int64 => Some((i64::MIN.into(), i64::MAX.into())),
            Self::Uint32 => Some((0, u32::MAX.into())),
            Self::Uint64 => Some((0, u64::MAX.into())),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct FieldType {
    pub name: &'static str,
    pub number: u32,
    pub kind: FieldKind,
    /// The name of the message that declares this field.
    pub owner: &'static str,
    pub is_repeated: bool,
    pub is_required: bool,
    /// The explicit default value, as it is written in the schema.
    pub default: Option<&'static str>,
}

impl FieldType {
    pub fn message(&self) -> Option<&'static MessageType> {
        match self.kind {
            FieldKind::Message(message) => Some(message),
            _ => None,
        }
    }

    pub fn int_if_absent(&self) -> i64 {
        self.value_if_absent().parse().unwrap_or_default()
    }

    /// Returns the value that Caffe uses if the file omits this field.
    pub fn value_if_absent(&self) -> &'static str {
        self.default.unwrap_or(match self.kind {
            FieldKind::Text | FieldKind::Message(_) => "",
            FieldKind::Enum(values) => values.names().next().unwrap_or_default(),
            _ => "0",
        })
    }
}

pub struct MessageType {
    pub name: &'static str,
    /// Set after all messages have been created, because messages can refer to each other.
    fields: OnceLock<Vec<FieldType>>,
    /// The [`tag`] of each field's name, in the order of `fields`. Built on first use, because a file uses few
    /// messages.
    tags: OnceLock<Vec<u32>>,
    has_required_fields: bool,
}

/// Packs a name's length and three of its letters into a number. Scanning these numbers is faster than hashing the
/// name.
fn tag(name: &[u8]) -> u32 {
    match *name {
        [] => 0,
        [first, ..] => u32::from_le_bytes([
            name.len() as u8,
            first,
            name[name.len() / 2],
            name[name.len() - 1],
        ]),
    }
}

impl MessageType {
    pub fn fields(&self) -> &[FieldType] {
        self.fields.get().map_or(&[], Vec::as_slice)
    }

    pub fn required_fields(&self) -> impl Iterator<Item = &FieldType> {
        let fields = if self.has_required_fields {
            self.fields()
        } else {
            &[]
        };
        fields.iter().filter(|field| field.is_required)
    }

    pub fn field(&self, name: impl AsRef<[u8]>) -> Option<&FieldType> {
        let name = name.as_ref();
        let all_tags = || {
            self.field_names()
                .map(|name| tag(name.as_bytes()))
                .collect()
        };
        let wanted = tag(name);
        let mut tagged = self.tags.get_or_init(all_tags).iter().zip(self.fields());
        let (_, field) =
            tagged.find(|&(&tag, field)| tag == wanted && field.name.as_bytes() == name)?;
        Some(field)
    }

    pub fn field_names(&self) -> impl Iterator<Item = &'static str> {
        self.fields().iter().map(|field| field.name)
    }
}

pub struct EnumType {
    /// The name qualified by its message, such as `PoolingParameter.PoolMethod`.
    pub name: String,
    values: &'static EnumDescriptorProto,
}

impl EnumType {
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.values.value.iter().map(|value| value.name())
    }

    /// Returns the name of the enum value that `text` gives, either by name or by number.
    pub fn value(&self, text: &[u8]) -> Option<&'static str> {
        let number = literal::integer(text);
        let mut values = self.values.value.iter();
        let found = values
            .find(|value| value.name().as_bytes() == text || number == Some(value.number().into()));
        found.map(|value| value.name())
    }
}

pub struct Schema {
    pub files: &'static [FileDescriptorProto],
    pub messages: &'static [MessageType],
    pub enums: &'static [EnumType],
    pub net: &'static MessageType,
    pub solver: &'static MessageType,
}

/// All declared messages and enums with their full names, including nested types.
#[derive(Default)]
struct Declared {
    messages: Vec<(String, &'static DescriptorProto)>,
    enums: Vec<(String, &'static EnumDescriptorProto)>,
}

impl Declared {
    fn add(
        &mut self,
        scope: &str,
        messages: &'static [DescriptorProto],
        enums: &'static [EnumDescriptorProto],
    ) {
        for declared in enums {
            self.enums
                .push((format!("{scope}.{}", declared.name()), declared));
        }
        for message in messages {
            let name = format!("{scope}.{}", message.name());
            self.add(&name, &message.nested_type, &message.enum_type);
            self.messages.push((name, message));
        }
    }
}

impl Schema {
    /// Loads a schema from a descriptor that `build.rs` wrote.
    pub fn built_in(descriptor: &[u8]) -> &'static Self {
        let file = FileDescriptorProto::parse_from_bytes(descriptor).expect("build.rs wrote it");
        Self::new(vec![file]).expect("the built-in schemas have nets and solvers")
    }

    /// Builds a schema. Returns `None` unless the files define both `NetParameter` and `SolverParameter`.
    pub fn new(files: Vec<FileDescriptorProto>) -> Option<&'static Self> {
        let files: &'static [FileDescriptorProto] = files.leak();
        let mut declared = Declared::default();
        for file in files {
            let scope = if file.package().is_empty() {
                String::new()
            } else {
                format!(".{}", file.package())
            };
            declared.add(&scope, &file.message_type, &file.enum_type);
        }

        let messages: &[MessageType] =
            Vec::from_iter(declared.messages.iter().map(|(_, message)| {
                MessageType {
                    name: message.name(),
                    fields: OnceLock::new(),
                    tags: OnceLock::new(),
                    has_required_fields: message
                        .field
                        .iter()
                        .any(|field| field.label() == Label::LABEL_REQUIRED),
                }
            }))
            .leak();
        let enums: &[EnumType] = Vec::from_iter(declared.enums.iter().map(|(name, values)| {
            EnumType {
                name: name
                    .trim_start_matches(".caffe")
                    .trim_start_matches('.')
                    .to_owned(),
                values,
            }
        }))
        .leak();

        let mut kinds = FxHashMap::default();
        for ((name, _), message) in declared.messages.iter().zip(messages) {
            kinds.insert(name.as_str(), FieldKind::Message(message));
        }
        for ((name, _), values) in declared.enums.iter().zip(enums) {
            kinds.insert(name.as_str(), FieldKind::Enum(values));
        }
        for ((_, descriptor), message) in declared.messages.iter().zip(messages) {
            let fields = descriptor
                .field
                .iter()
                .map(|field| field_type(field, message.name, &kinds));
            message.fields.set(fields.collect::<Option<_>>()?).ok()?;
        }

        let find = |name| messages.iter().find(|message| message.name == name);
        let schema = Self {
            files,
            messages,
            enums,
            net: find("NetParameter")?,
            solver: find("SolverParameter")?,
        };
        Some(Box::leak(Box::new(schema)))
    }

    pub fn message(&self, name: &str) -> Option<&'static MessageType> {
        self.messages.iter().find(|message| message.name == name)
    }

    pub fn field(&self, message: &str, field: &str) -> Option<&'static FieldType> {
        self.message(message)?.field(field)
    }

    pub fn has_field(&self, message: &str, field: &str) -> bool {
        self.field(message, field).is_some()
    }

    pub fn fields(&self) -> impl Iterator<Item = &'static FieldType> + use<> {
        self.messages.iter().flat_map(MessageType::fields)
    }
}

fn field_type(
    field: &'static FieldDescriptorProto,
    owner: &'static str,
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
        name: field.name(),
        number: field.number().unsigned_abs(),
        kind,
        owner,
        is_repeated: field.label() == Label::LABEL_REPEATED,
        is_required: field.label() == Label::LABEL_REQUIRED,
        default: field.default_value.as_deref(),
    })
}
