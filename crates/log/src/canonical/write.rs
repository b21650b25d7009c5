//! A serde serializer that writes canonical JSON directly.
//!
//! An object's members are written as they come, and moved only if they came out of order.

use serde::ser::{self, Serialize, Serializer};

use super::parse::Json;
use super::strings::{compare_keys, write_quoted};
use super::{MAX_DEPTH, MAX_INTEGER, value_length};
use crate::Error;

/// `serde_json` presents a `RawValue` as a struct with one field, both of this name.
const RAW_VALUE: &str = "$serde_json::private::RawValue";

type Done = Result<(), Error>;

pub struct Writer {
    out: String,
    /// The members of every object that is still open, innermost last.
    members: Vec<Member>,
    depth: usize,
    next_string_is_json: bool,
}

/// Offsets in the output of `"key":value`.
struct Member {
    start: usize,
    colon: usize,
    end: usize,
}

impl Member {
    fn key<'a>(&self, out: &'a str) -> &'a [u8] {
        &out.as_bytes()[self.start + 1..self.colon - 1]
    }
}

impl Writer {
    pub fn new() -> Self {
        let out = String::with_capacity(256);
        Self { out, members: Vec::new(), depth: 0, next_string_is_json: false }
    }

    pub fn finish(self) -> String {
        self.out
    }

    fn push(&mut self, text: &str) -> Done {
        self.out.push_str(text);
        Ok(())
    }

    fn push_json(&mut self, json: &str) -> Done {
        if value_length(json, MAX_DEPTH - self.depth) == Some(json.len()) {
            self.push(json)
        } else {
            Json::parse(json)?.serialize(self)
        }
    }

    fn enter(&mut self, bracket: &str) -> Done {
        if self.depth == MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        self.depth += 1;
        self.push(bracket)
    }

    fn leave(&mut self, bracket: &str) -> Done {
        self.depth -= 1;
        self.push(bracket)
    }

    fn enter_variant(&mut self, variant: &str) -> Done {
        self.enter("{")?;
        write_quoted(variant, &mut self.out);
        self.push(":")
    }

    fn open(&mut self, bracket: &str) -> Result<Open<'_>, Error> {
        self.enter(bracket)?;
        Ok(self.here())
    }

    fn here(&mut self) -> Open<'_> {
        Open { start: self.out.len(), first_member: self.members.len(), raw: false, writer: self }
    }
}

/// An array or object whose closing bracket is still to come.
pub struct Open<'a> {
    writer: &'a mut Writer,
    start: usize,
    first_member: usize,
    raw: bool,
}

impl<'a> Open<'a> {
    fn separate(&mut self) {
        if self.writer.out.len() > self.start {
            self.writer.out.push(',');
        }
    }

    fn item<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        self.separate();
        value.serialize(&mut *self.writer)
    }

    fn key<T: Serialize + ?Sized>(&mut self, key: &T) -> Done {
        self.separate();
        let start = self.writer.out.len();
        key.serialize(&mut *self.writer)?;
        let out = &mut self.writer.out;
        match out.as_bytes().get(start) {
            Some(b'"') => {}
            Some(b'0'..=b'9' | b'-' | b't' | b'f') => {
                out.insert(start, '"');
                out.push('"');
            }
            _ => return Err(Error::Json("an object's key must be a string".into())),
        }
        self.writer.members.push(Member { start, colon: out.len(), end: out.len() });
        self.writer.push(":")
    }

    fn value<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        value.serialize(&mut *self.writer)?;
        if let Some(member) = self.writer.members.last_mut() {
            member.end = self.writer.out.len();
        }
        Ok(())
    }

    fn field<T: Serialize + ?Sized>(&mut self, key: &str, value: &T) -> Done {
        if self.raw {
            self.writer.next_string_is_json = true;
            return value.serialize(&mut *self.writer);
        }
        self.key(key)?;
        self.value(value)
    }

    fn close_array(self) -> Result<&'a mut Writer, Error> {
        self.writer.leave("]")?;
        Ok(self.writer)
    }

    fn close_object(mut self) -> Result<&'a mut Writer, Error> {
        if !self.raw {
            self.sort_members()?;
            self.writer.members.truncate(self.first_member);
            self.writer.leave("}")?;
        }
        Ok(self.writer)
    }

    fn sort_members(&mut self) -> Done {
        let Writer { out, members, .. } = &mut *self.writer;
        let members = &mut members[self.first_member..];
        let order = |a: &Member, b: &Member| compare_keys(a.key(out), b.key(out));
        if members.is_sorted_by(|a, b| order(a, b).is_lt()) {
            return Ok(());
        }
        members.sort_unstable_by(order);
        if let Some([twice, _]) = members.array_windows().find(|[a, b]| a.key(out) == b.key(out)) {
            return Err(Error::DuplicateKey(out[twice.start..twice.colon].to_owned()));
        }
        let unsorted = out.split_off(self.start);
        for member in members {
            out.push_str(&unsorted[member.start - self.start..member.end - self.start]);
            out.push(',');
        }
        out.pop();
        Ok(())
    }
}

macro_rules! serialize_integers {
    ($($method:ident($type:ty)),*) => {$(
        fn $method(self, value: $type) -> Done {
            if u128::from(value.abs_diff(0)) > u128::from(MAX_INTEGER) {
                return Err(Error::IntegerTooLarge(value.to_string()));
            }
            self.push(itoa::Buffer::new().format(value))
        }
    )*};
}

impl<'a> Serializer for &'a mut Writer {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Open<'a>;
    type SerializeTuple = Open<'a>;
    type SerializeTupleStruct = Open<'a>;
    type SerializeTupleVariant = Open<'a>;
    type SerializeMap = Open<'a>;
    type SerializeStruct = Open<'a>;
    type SerializeStructVariant = Open<'a>;

    serialize_integers! {
        serialize_i8(i8), serialize_i16(i16), serialize_i32(i32), serialize_i64(i64),
        serialize_i128(i128), serialize_u8(u8), serialize_u16(u16), serialize_u32(u32),
        serialize_u64(u64), serialize_u128(u128)
    }

    fn serialize_bool(self, value: bool) -> Done {
        self.push(if value { "true" } else { "false" })
    }

    fn serialize_f32(self, value: f32) -> Done {
        self.serialize_f64(value.into())
    }

    fn serialize_f64(self, value: f64) -> Done {
        if !value.is_finite() {
            return Err(Error::NotFinite);
        }
        self.push(ryu_js::Buffer::new().format(value))
    }

    fn serialize_char(self, value: char) -> Done {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    fn serialize_str(self, value: &str) -> Done {
        if std::mem::take(&mut self.next_string_is_json) {
            return self.push_json(value);
        }
        write_quoted(value, &mut self.out);
        Ok(())
    }

    fn serialize_bytes(self, value: &[u8]) -> Done {
        self.collect_seq(value)
    }

    fn serialize_none(self) -> Done {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Done {
        self.push("null")
    }

    fn serialize_unit_struct(self, _: &str) -> Done {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Done {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Done {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T>(self, _: &str, _: u32, variant: &str, value: &T) -> Done
    where
        T: Serialize + ?Sized,
    {
        self.enter_variant(variant)?;
        value.serialize(&mut *self)?;
        self.leave("}")
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Open<'a>, Error> {
        self.open("[")
    }

    fn serialize_tuple(self, _: usize) -> Result<Open<'a>, Error> {
        self.open("[")
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Open<'a>, Error> {
        self.open("[")
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Open<'a>, Error> {
        self.enter_variant(variant)?;
        self.open("[")
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Open<'a>, Error> {
        self.open("{")
    }

    fn serialize_struct(self, name: &str, _: usize) -> Result<Open<'a>, Error> {
        if name == RAW_VALUE { Ok(Open { raw: true, ..self.here() }) } else { self.open("{") }
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Open<'a>, Error> {
        self.enter_variant(variant)?;
        self.open("{")
    }
}

macro_rules! compound {
    ($trait:ident, |$open:ident| $end:expr, $($method:ident($($key:ident)?) => $target:ident),*) => {
        impl ser::$trait for Open<'_> {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($key: &str,)? value: &T) -> Done {
                self.$target($($key,)? value)
            })*

            fn end(self) -> Done {
                let $open = self;
                $end
            }
        }
    };
}

compound!(SerializeSeq, |open| open.close_array().map(drop), serialize_element() => item);
compound!(SerializeTuple, |open| open.close_array().map(drop), serialize_element() => item);
compound!(SerializeTupleStruct, |open| open.close_array().map(drop), serialize_field() => item);
compound!(SerializeTupleVariant, |open| open.close_array()?.leave("}"), serialize_field() => item);
compound!(SerializeStruct, |open| open.close_object().map(drop), serialize_field(key) => field);
compound!(SerializeStructVariant, |open| open.close_object()?.leave("}"), serialize_field(key) => field);
compound!(SerializeMap, |open| open.close_object().map(drop), serialize_key() => key, serialize_value() => value);
