//! From the bytes of a class file to a [`Class`].

use std::rc::Rc;

use noak::error::DecodeError;
use noak::reader::attributes::annotations::{self, ElementValue};
use noak::reader::attributes::{self, RawInstruction};
use noak::reader::cpool::{self, ConstantPool, Index, Item, MethodKind};
use noak::reader::{Attribute, DecodeMany};
use noak::{AccessFlags, MStr};

use super::class::{Annotation, Class, Element, Method};
use super::code::{self, Call, Code, Dispatch, Field, Handler, Op};
use super::names::{ClassId, Names, Type, simple_name};

/// The parser recurses into nested annotations, and each level takes one of two tags.
const MAX_ANNOTATION_TAGS: usize = 400;
/// Each block of a method has a copy of its variables.
const MAX_LOCALS: usize = 2000;
/// Many constants can share one long text.
const MAX_TEXT_BYTES: usize = 32 << 20;
const ANNOTATIONS: [&str; 2] = ["RuntimeVisibleAnnotations", "RuntimeVisibleParameterAnnotations"];

type Attributes<'a> = DecodeMany<'a, Attribute<'a>, u16>;

/// Why a class file is not valid.
pub struct Invalid(pub String);

impl From<DecodeError> for Invalid {
    fn from(error: DecodeError) -> Self {
        Self(error.to_string())
    }
}

struct Decoder<'a, 'n> {
    pool: &'a ConstantPool<'a>,
    names: &'n mut Names,
    bootstraps: Vec<attributes::BootstrapMethod<'a>>,
    text_bytes: usize,
}

pub fn decode(id: ClassId, bytes: &[u8], names: &mut Names, with_code: bool) -> Result<Class, Invalid> {
    let file = noak::reader::Class::new(bytes)?;
    let (pool, attributes) = (file.pool(), file.attributes());
    let bootstraps: Option<attributes::BootstrapMethods> = attributes.find_attribute(pool)?;
    let bootstraps = bootstraps.iter().flat_map(|it| it.methods()).collect::<Result<_, _>>()?;
    let mut decoder = Decoder { pool, names, bootstraps, text_bytes: 0 };
    let source: Option<attributes::SourceFile> = attributes.find_attribute(pool)?;
    let mut class = Class {
        id,
        parents: Vec::new(),
        is_abstract: file.access_flags().contains(AccessFlags::ABSTRACT),
        signature: decoder.signature(&attributes)?.as_deref().unwrap_or_default().into(),
        source_file: source
            .map(|it| decoder.text(it.source_file()))
            .transpose()?
            .as_deref()
            .map(String::from),
        annotations: decoder.annotations(&attributes)?,
        fields: Vec::new(),
        methods: Vec::new(),
    };
    for parent in file.super_class().map(Ok).into_iter().chain(file.interfaces()) {
        class.parents.push(decoder.class(parent?)?);
    }
    for field in file.fields() {
        let field = field?;
        let signature = decoder.signature(&field.attributes())?.unwrap_or_default();
        class.fields.push((decoder.text(field.name())?, signature));
    }
    for method in file.methods() {
        class.methods.push(decoder.method(&method?, with_code)?.into());
    }
    Ok(class)
}

impl<'a> Decoder<'a, '_> {
    fn text(&mut self, index: Index<cpool::Utf8<'a>>) -> Result<Rc<str>, Invalid> {
        self.own(self.pool.retrieve(index)?)
    }

    fn own(&mut self, text: &MStr) -> Result<Rc<str>, Invalid> {
        self.text_bytes += text.len();
        if self.text_bytes > MAX_TEXT_BYTES {
            return Err(Invalid("it repeats more than the limit of 32 MiB of names".into()));
        }
        Ok(String::from_utf8_lossy(text.as_bytes()).into())
    }

    fn class(&mut self, index: Index<cpool::Class<'a>>) -> Result<ClassId, Invalid> {
        let name = self.own(self.pool.retrieve(index)?.name)?;
        Ok(self.names.id(&name))
    }

    fn signature(&mut self, attributes: &Attributes<'a>) -> Result<Option<Rc<str>>, Invalid> {
        let signature: Option<attributes::Signature> = attributes.find_attribute(self.pool)?;
        signature.map(|it| self.text(it.signature())).transpose()
    }

    fn annotations(&mut self, attributes: &Attributes<'a>) -> Result<Vec<Annotation>, Invalid> {
        for attribute in attributes {
            let attribute = attribute?;
            let tags = attribute.content().iter().filter(|byte| b"[@".contains(byte));
            if self.pool.retrieve(attribute.name())? == ANNOTATIONS[0] && tags.count() > MAX_ANNOTATION_TAGS {
                return Err(Invalid(format!(
                    "its annotations have more than the limit of {MAX_ANNOTATION_TAGS} parts"
                )));
            }
        }
        let visible: Option<attributes::RuntimeVisibleAnnotations> = attributes.find_attribute(self.pool)?;
        visible.iter().flat_map(|it| it.annotations()).map(|it| self.annotation(&it?)).collect()
    }

    fn annotation(&mut self, annotation: &annotations::Annotation<'a>) -> Result<Annotation, Invalid> {
        let name = simple_name(self.text(annotation.type_())?.trim_end_matches(';')).into();
        let mut elements = Vec::new();
        for pair in annotation.pairs() {
            let pair = pair?;
            elements.push((self.text(pair.name())?.to_string(), self.element(pair.value())?));
        }
        Ok(Annotation { name, elements })
    }

    fn element(&mut self, value: ElementValue<'a>) -> Result<Element, Invalid> {
        Ok(match value {
            ElementValue::String(text) | ElementValue::Enum { const_name: text, .. } => {
                Element::Text(self.text(text)?.to_string())
            }
            ElementValue::Class(descriptor) => {
                let descriptor = self.text(descriptor)?;
                if let [Type::Class(class)] = self.names.types(&descriptor)[..] {
                    Element::Class(class)
                } else {
                    Element::Number
                }
            }
            ElementValue::Annotation(inner) => Element::Annotation(self.annotation(&inner)?),
            ElementValue::Array(items) => {
                Element::Array(items.iter().map(|it| self.element(it?)).collect::<Result<_, _>>()?)
            }
            _ => Element::Number,
        })
    }

    fn method(&mut self, method: &noak::reader::Method<'a>, with_code: bool) -> Result<Method, Invalid> {
        let (flags, attributes, descriptor) =
            (method.access_flags(), method.attributes(), self.text(method.descriptor())?);
        let mut is_annotated = false;
        for attribute in &attributes {
            let name = self.pool.retrieve(attribute?.name())?;
            is_annotated |= ANNOTATIONS.iter().any(|it| name == *it);
        }
        let code: Option<attributes::Code> =
            if with_code { attributes.find_attribute(self.pool)? } else { None };
        Ok(Method {
            name: self.text(method.name())?,
            signature: self.signature(&attributes)?.unwrap_or(descriptor.clone()),
            parameters: self.parameters_and_result(&descriptor)?.0,
            descriptor,
            is_static: flags.contains(AccessFlags::STATIC),
            is_private: flags.contains(AccessFlags::PRIVATE),
            is_exported: flags.intersects(AccessFlags::PUBLIC | AccessFlags::PROTECTED),
            is_annotated,
            code: code.map(|code| self.code(&code)).transpose()?,
        })
    }

    fn parameters_and_result(&mut self, descriptor: &str) -> Result<(Vec<Type>, Type), Invalid> {
        let mut types = self.names.types(descriptor);
        let result =
            types.pop().filter(|_| types.len() < 256).ok_or(Invalid("a descriptor is not valid".into()))?;
        Ok((types, result))
    }

    fn code(&mut self, code: &attributes::Code<'a>) -> Result<Code, Invalid> {
        let astray = || Invalid("a jump leads to no instruction".into());
        let instructions: Vec<_> = code.raw_instructions().take(1 << 16).collect::<Result<_, _>>()?;
        let position = |offset: i64| instructions.binary_search_by_key(&offset, |(at, _)| at.as_u32().into());
        let mut ops = Vec::new();
        for (at, instruction) in &instructions {
            let target = |offset: i32| position(i64::from(at.as_u32()) + i64::from(offset)).ok();
            ops.push(match self.with_constant(instruction)? {
                Some(op) => op,
                None => code::lower(instruction, target).ok_or_else(astray)?,
            });
        }
        let mut handlers = Vec::new();
        for handler in code.exception_handlers() {
            let [start, end, target] =
                [handler.start(), handler.end(), handler.handler()].map(|it| position(it.as_u32().into()));
            let range = start.map_err(|_| astray())?..end.unwrap_or(ops.len());
            handlers.push(Handler { range, target: target.map_err(|_| astray())? });
        }
        let mut lines = vec![0; ops.len()];
        for attribute in code.attributes() {
            let attribute = attribute?;
            // noak 0.7 takes the offsets of this table for four bytes long. After its count, they are pairs of two.
            let is_table = self.pool.retrieve(attribute.name())? == "LineNumberTable";
            let pairs = attribute.content().get(2..).filter(|_| is_table).unwrap_or_default();
            for &[a, b, c, d] in pairs.as_chunks().0 {
                if let Ok(at) = position(u16::from_be_bytes([a, b]).into()) {
                    lines[at] = u16::from_be_bytes([c, d]);
                }
            }
        }
        for at in 1..lines.len() {
            lines[at] = if lines[at] == 0 { lines[at - 1] } else { lines[at] };
        }
        let locals = usize::from(code.max_locals());
        if locals > MAX_LOCALS {
            return Err(Invalid(format!("a method has more than the limit of {MAX_LOCALS} variables")));
        }
        Ok(Code::new(ops, lines, handlers, locals))
    }

    /// `None` for an instruction that names no constant.
    fn with_constant(&mut self, instruction: &RawInstruction<'a>) -> Result<Option<Op>, Invalid> {
        use RawInstruction::*;
        Ok(Some(match *instruction {
            LdC { index } | LdCW { index } => match self.pool.get(index)? {
                Item::String(text) => Op::Text(self.text(text.string)?),
                Item::Class(class) => {
                    let name = self.text(class.name)?;
                    Op::Literal(self.names.id(&name))
                }
                _ => Op::Plain(0, 1),
            },
            New { .. } => Op::New,
            CheckCast { index } => {
                let class = self.class(index)?;
                Op::Cast(if self.names.name(class).starts_with('[') {
                    Type::Array
                } else {
                    Type::Class(class)
                })
            }
            GetField { index } => Op::Read(self.field(index, false)?),
            GetStatic { index } => Op::Read(self.field(index, true)?),
            PutField { index } => Op::Write(self.field(index, false)?),
            PutStatic { index } => Op::Write(self.field(index, true)?),
            InvokeStatic { index } => Op::Invoke(self.call(index.as_u16(), Dispatch::Static)?),
            InvokeSpecial { index } => Op::Invoke(self.call(index.as_u16(), Dispatch::Direct)?),
            InvokeVirtual { index } => Op::Invoke(self.call(index.as_u16(), Dispatch::Virtual)?),
            InvokeInterface { index, .. } => Op::Invoke(self.call(index.as_u16(), Dispatch::Virtual)?),
            InvokeDynamic { index } => self.dynamic(index)?,
            _ => return Ok(None),
        }))
    }

    fn field(&mut self, index: Index<cpool::FieldRef<'a>>, is_static: bool) -> Result<Field, Invalid> {
        let field = self.pool.get(index)?;
        let member = self.pool.retrieve(field.name_and_type)?;
        let descriptor = self.own(member.descriptor)?;
        let of_type = self.parameters_and_result(&descriptor)?.1;
        Ok(Field { owner: self.class(field.class)?, name: self.own(member.name)?, of_type, is_static })
    }

    fn call(&mut self, index: u16, dispatch: Dispatch) -> Result<Rc<Call>, Invalid> {
        let (class, member) = match self.pool.get(Index::<Item>::new(index)?)? {
            Item::MethodRef(method) => (method.class, method.name_and_type),
            Item::InterfaceMethodRef(method) => (method.class, method.name_and_type),
            _ => return Err(Invalid("a call names no method".into())),
        };
        let member = self.pool.retrieve(member)?;
        let (name, descriptor) = (self.own(member.name)?, self.own(member.descriptor)?);
        let (parameters, result) = self.parameters_and_result(&descriptor)?;
        Ok(Call { dispatch, owner: self.class(class)?, name, descriptor, parameters, result }.into())
    }

    /// `LambdaMetafactory` takes the body of a lambda as its second argument, whichever language calls it.
    fn dynamic(&mut self, index: Index<cpool::InvokeDynamic<'a>>) -> Result<Op, Invalid> {
        let site = self.pool.retrieve(index)?;
        let descriptor = self.own(site.name_and_type.descriptor)?;
        let (captures, result) = self.parameters_and_result(&descriptor)?;
        let arguments = self.bootstraps.get(usize::from(site.bootstrap_method_attr)).map(|it| it.arguments());
        let second = arguments.and_then(|it| it.iter().nth(1)).transpose()?;
        if let Some(Item::MethodHandle(handle)) = second.map(|index| self.pool.get(index)).transpose()? {
            let dispatch = match handle.kind {
                MethodKind::InvokeStatic => Dispatch::Static,
                MethodKind::InvokeSpecial => Dispatch::Direct,
                MethodKind::NewInvokeSpecial => Dispatch::Constructor,
                _ => Dispatch::Virtual,
            };
            let (method, body) =
                (self.own(site.name_and_type.name)?, self.call(handle.reference.as_u16(), dispatch)?);
            return Ok(Op::Lambda { method, body, captures });
        }
        Ok(Op::Computed { pops: captures.iter().map(|it| it.slots()).sum(), result })
    }
}
