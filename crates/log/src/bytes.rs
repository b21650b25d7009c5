//! Byte strings of a fixed size, each with a type of its own and exactly one spelling.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest, Sha256};

use crate::Error;

/// Room for the longest spelling, which is a signature's.
type Buffer = [u8; 88];

mod lower_hex {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    const NOT_A_DIGIT: u8 = 0xff;
    const VALUES: [u8; 256] = {
        let mut values = [NOT_A_DIGIT; 256];
        let mut value = 0;
        while value < 16 {
            values[DIGITS[value] as usize] = value as u8;
            value += 1;
        }
        values
    };

    pub const fn length(bytes: usize) -> usize {
        bytes * 2
    }

    pub fn encode(bytes: &[u8], out: &mut [u8]) {
        for (byte, pair) in bytes.iter().zip(out.chunks_exact_mut(2)) {
            pair[0] = DIGITS[usize::from(byte >> 4)];
            pair[1] = DIGITS[usize::from(byte & 15)];
        }
    }

    pub fn decode<const N: usize>(text: &str) -> Option<[u8; N]> {
        if text.len() != length(N) {
            return None;
        }
        let (mut bytes, mut seen) = ([0; N], 0);
        for (byte, pair) in bytes.iter_mut().zip(text.as_bytes().chunks_exact(2)) {
            let (high, low) = (VALUES[usize::from(pair[0])], VALUES[usize::from(pair[1])]);
            seen |= high | low;
            *byte = (high << 4) | low;
        }
        (seen != NOT_A_DIGIT).then_some(bytes)
    }
}

/// The standard engine insists on padding and on zero slack bits.
pub(crate) mod padded_base64 {
    use super::{Engine, STANDARD};

    pub const fn length(bytes: usize) -> usize {
        bytes.div_ceil(3) * 4
    }

    pub fn encode(bytes: &[u8], out: &mut [u8]) {
        STANDARD.encode_slice(bytes, out).expect("the buffer has the encoded length");
    }

    pub fn decode<const N: usize>(text: &str) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        (STANDARD.decode_slice(text, &mut bytes).ok()? == N).then_some(bytes)
    }
}

macro_rules! fixed_bytes {
    ($(#[$doc:meta])* $name:ident, $size:literal, $codec:ident, $what:literal, $form:literal, $pattern:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub [u8; $size]);

        impl $name {
            /// The length of the value as text.
            pub const TEXT_LENGTH: usize = $codec::length($size);

            fn spell<'b>(&self, buffer: &'b mut Buffer) -> &'b str {
                let text = &mut buffer[..Self::TEXT_LENGTH];
                $codec::encode(&self.0, text);
                str::from_utf8(text).expect("both encodings are ASCII")
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.spell(&mut [0; _]))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                match $codec::decode(text) {
                    Some(bytes) => Ok(Self(bytes)),
                    None => Err(Error::Malformed { what: $what, form: $form }),
                }
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.spell(&mut [0; _]))
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str(Parsing { form: $form, parse: Self::from_str })
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": "string", "pattern": $pattern})
            }
        }
    };
}

fixed_bytes! {
    /// Identifies a ledger, person, question, run, source, version or statement.
    Id, 16, lower_hex, "an id", "32 lower-case hex digits", "^[0-9a-f]{32}$"
}
fixed_bytes! {
    /// A SHA-256 digest.
    Hash, 32, lower_hex, "a hash", "64 lower-case hex digits", "^[0-9a-f]{64}$"
}
fixed_bytes! {
    /// An Ed25519 public key.
    PublicKey, 32, padded_base64, "a public key", "32 bytes in base64",
    "^[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=$"
}
fixed_bytes! {
    /// An Ed25519 signature.
    Signature, 64, padded_base64, "a signature", "64 bytes in base64",
    "^[A-Za-z0-9+/]{85}[AQgw]==$"
}
fixed_bytes! {
    /// Fresh random bytes that stop a body being guessed from its commitment.
    Salt, 32, padded_base64, "a salt", "32 bytes in base64",
    "^[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=$"
}
fixed_bytes! {
    /// What a statement holds in place of its body.
    Commitment, 32, padded_base64, "a commitment", "32 bytes in base64",
    "^[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=$"
}

impl Id {
    /// The first six digits, for showing to people.
    pub fn short(&self) -> String {
        format!("{self:.6}")
    }
}

impl Hash {
    /// SHA-256.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The first six digits, for showing to people.
    pub fn short(&self) -> String {
        format!("{self:.6}")
    }
}

struct Parsing<T> {
    form: &'static str,
    parse: fn(&str) -> Result<T, Error>,
}

impl<T> de::Visitor<'_> for Parsing<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.form)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        (self.parse)(text).map_err(E::custom)
    }
}
