//! `check --render`: finds the apps of a repository, and renders each as its tool would.
//!
//! `discovery`, `argocd` and `flux` turn what is found into jobs, and `schedule` decides on their order. `output` carries
//! one out with `helm` or `kustomize`, and `locate` leads from a rendered field back to its file.

mod application_set;
mod argocd;
mod discovery;
mod flux;
mod helm;
mod job;
mod kustomize;
mod locate;
mod output;
mod program;
mod schedule;
mod workspace;

pub use job::{RenderedObject, Rendering};
pub use locate::Locator;
pub use schedule::{Rendered, render};
pub use workspace::{Options, Workspace};
