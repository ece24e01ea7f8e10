//! The parts of an `admission.k8s.io/v1` AdmissionReview that are read, borrowed from the body.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    json::{self, Text, null_as_default},
    object::{Identity, Object},
};

pub const API_VERSION: &str = "admission.k8s.io/v1";
pub const KIND: &str = "AdmissionReview";

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a, R: Deserialize<'de>"))]
struct Review<'a, R> {
    #[serde(default)]
    api_version: Text<'a>,
    #[serde(default)]
    kind: Text<'a>,
    request: Option<R>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Request<'a> {
    pub uid: Text<'a>,
    pub kind: GroupVersionKind<'a>,
    pub sub_resource: Text<'a>,
    pub namespace: Text<'a>,
    pub operation: Text<'a>,
    #[serde(deserialize_with = "null_as_default")]
    pub user_info: UserInfo<'a>,
    pub object: Option<Object<'a>>,
    pub old_object: Option<Object<'a>>,
    dry_run: Option<bool>,
    options: Option<Options<'a>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct GroupVersionKind<'a> {
    pub group: Text<'a>,
    pub version: Text<'a>,
    pub kind: Text<'a>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct UserInfo<'a> {
    pub username: Text<'a>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Options<'a> {
    field_manager: Text<'a>,
}

/// All that is needed to answer.
#[derive(Debug, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Envelope<'a> {
    uid: Text<'a>,
    operation: Option<&'a RawValue>,
}

pub enum Parsed<'a> {
    Whole(Box<Request<'a>>),
    /// A review, but of something that is not shaped like a Kubernetes object.
    Envelope {
        uid: Text<'a>,
        operation: Cow<'a, str>,
        cause: String,
    },
}

/// serde's own messages quote values, which may be a Secret's, so only positions are given.
#[derive(Debug, thiserror::Error)]
pub enum NotAReview {
    #[error("the body is not UTF-8")]
    Encoding,
    #[error("the body is not JSON: line {0}, column {1}")]
    Syntax(usize, usize),
    #[error("the body is not an {KIND} of {API_VERSION}")]
    Type,
    #[error("the {KIND} has no request.uid")]
    NoUid,
}

pub fn parse(body: &[u8]) -> Result<Parsed<'_>, NotAReview> {
    let text = simdutf8::basic::from_utf8(body).map_err(|_| NotAReview::Encoding)?;
    let error = match serde_json::from_str::<Review<'_, Box<Request<'_>>>>(text) {
        Ok(review) => return review.request(|request| &request.uid).map(Parsed::Whole),
        Err(error) => error,
    };
    let review: Review<'_, Envelope<'_>> = serde_json::from_str(text).map_err(|error| match error.is_data() {
        true => NotAReview::Type,
        false => NotAReview::Syntax(error.line(), error.column()),
    })?;
    let Envelope { uid, operation } = review.request(|request| &request.uid)?;
    let cause = format!("unexpected value at line {}, column {}", error.line(), error.column());
    let operation = operation.and_then(|raw| json::string(raw.get())).unwrap_or_default();
    Ok(Parsed::Envelope { uid, operation, cause })
}

impl<R> Review<'_, R> {
    fn request(self, uid: impl Fn(&R) -> &str) -> Result<R, NotAReview> {
        if &*self.api_version != API_VERSION || &*self.kind != KIND {
            return Err(NotAReview::Type);
        }
        self.request.filter(|request| !uid(request).is_empty()).ok_or(NotAReview::NoUid)
    }
}

impl Request<'_> {
    pub fn identity(&self) -> Identity<'_> {
        let name = self.object.as_ref().map_or("", |object| &object.metadata.name);
        let id = Identity { group: &self.kind.group, kind: &self.kind.kind, namespace: &self.namespace, name };
        // A request for a Namespace carries that Namespace's name as its namespace.
        if id.is("", "Namespace") { Identity { namespace: "", ..id } } else { id }
    }

    /// The name, or the prefix of one that is yet to be generated.
    pub fn display_name(&self) -> &str {
        match &self.object {
            Some(object) if object.metadata.name.is_empty() => &object.metadata.generate_name,
            _ => self.identity().name,
        }
    }

    pub fn field_manager(&self) -> &str {
        self.options.as_ref().map_or("", |options| &options.field_manager)
    }

    pub fn is_dry_run(&self) -> bool {
        self.dry_run == Some(true)
    }
}
