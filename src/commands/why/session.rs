//! What one run of `why` has at hand, and what it learns once for all apps.

use tokio::sync::OnceCell;

use crate::{
    gitops::{Context, facts::Facts, settings::ToolSettings, status::AppState},
    model::{app::Tool, note::Note},
    sources::{
        cluster::{
            argocd_api::ArgoCdApi,
            mutators::{self, Mutator},
            objects::Objects,
            survey::Survey,
        },
        files::given::Manifest,
    },
};

pub struct Session {
    pub cluster: Objects,
    /// The cluster that Argo CD runs in, if it is another.
    pub hub: Option<Objects>,
    /// From `-f`.
    pub given: Option<Vec<Manifest>>,
    pub settings: ToolSettings,
    pub facts: Facts,
    /// The error says why a login that exists cannot be used.
    argocd_api: OnceCell<Result<Option<ArgoCdApi>, String>>,
    /// Of `cluster` and of `hub`. `None` where they may not be listed.
    mutators: [OnceCell<Option<Vec<Mutator>>>; 2],
}

impl Session {
    pub fn new(cluster: Objects, hub: Option<Objects>, given: Option<Vec<Manifest>>, settings: ToolSettings) -> Self {
        Self {
            cluster,
            hub,
            given,
            settings,
            facts: Facts::default(),
            argocd_api: OnceCell::new(),
            mutators: Default::default(),
        }
    }

    pub fn context(&self) -> Context<'_> {
        Context { settings: &self.settings, facts: &self.facts }
    }

    /// The cluster in which a tool keeps its apps.
    pub fn home_of(&self, tool: Tool) -> &Objects {
        self.hub.as_ref().filter(|_| tool == Tool::ArgoCd).unwrap_or(&self.cluster)
    }

    /// The cluster that holds an app's objects.
    pub fn target_of(&self, app: &AppState) -> &Objects {
        if app.remote_cluster().is_some() { &self.cluster } else { self.home_of(app.tool) }
    }

    pub async fn learn_argocd(&self, apps: &[AppState], notes: &mut Vec<Note>) {
        if apps.iter().any(|app| app.tool == Tool::ArgoCd) {
            let survey = Survey::of_settings(self.home_of(Tool::ArgoCd).client(), &self.facts.argocd).await;
            notes.extend(survey.failures.first().map(|(what, cause)| {
                Note::new(
                    "argocd-not-read",
                    format!("Argo CD's defaults are assumed, as listing {what} failed: {cause}"),
                )
            }));
        }
    }

    pub async fn argocd_api(&self) -> &Result<Option<ArgoCdApi>, String> {
        self.argocd_api.get_or_init(async || ArgoCdApi::from_login().map_err(|error| format!("{error:#}"))).await
    }

    pub async fn mutators(&self, cluster: &Objects) -> Option<&[Mutator]> {
        let cell = &self.mutators[usize::from(!std::ptr::eq(cluster, &self.cluster))];
        cell.get_or_init(async || mutators::list(cluster).await.ok()).await.as_deref()
    }
}
