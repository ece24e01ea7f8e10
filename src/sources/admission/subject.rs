//! From a request to what the rules judge.

use super::{request::Request, writer};
use crate::{
    gitops::settings::Writers,
    rules::contract::{Detail, Phase, Subject, Unreadable, Write},
};

/// `None` for a request that no rule is about, such as one for a subresource.
pub fn subject<'a>(
    request: &'a Request<'a>,
    phase: Phase,
    writers: &Writers,
) -> Result<Option<Subject<'a>>, Unreadable> {
    if !matches!(&*request.operation, "CREATE" | "UPDATE") || !request.sub_resource.is_empty() {
        return Ok(None);
    }
    let object = request.object.as_ref().filter(|_| !request.kind.is_empty()).ok_or(Unreadable("the object"))?;
    let write = Write {
        previous: request.old_object.as_ref(),
        writer: writer::classify(request, writers),
        user: &request.user,
        field_manager: &request.field_manager,
        dry_run: request.dry_run,
        phase,
    };
    Ok(Some(Subject {
        write: Some(write),
        ..Subject::live(request.identity(), &request.version, object, Detail::Whole)
    }))
}
