//! What every operation has at hand: the options, the store, the settings and a way to report progress.

use std::cell::OnceCell;
use std::fmt::Display;
use std::path::PathBuf;

use super::channels::Lists;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::progress::{Event, Progress};
use crate::base::settings::Settings;
use crate::store::Store;

/// What the global command-line options ask of every operation.
#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    pub offline: bool,
    pub locked: bool,
    pub unconfined_builds: bool,
}

pub struct Context {
    pub options: Options,
    pub cwd: PathBuf,
    pub progress: Box<dyn Progress>,
    pub conda_lists: Lists,
    store: OnceCell<Store>,
    settings: OnceCell<Settings>,
}

fn once<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get().map_or_else(|| make().map(|value| cell.get_or_init(|| value)), Ok)
}

impl Context {
    pub fn new(options: Options, progress: Box<dyn Progress>) -> Result<Self> {
        let cwd = std::env::current_dir()
            .map_err(|error| Diagnostic::from(error).context("cannot tell the working folder"))?;
        Ok(Self {
            options,
            cwd,
            progress,
            conda_lists: Lists::default(),
            store: OnceCell::new(),
            settings: OnceCell::new(),
        })
    }

    pub fn status(&self, text: impl Display) {
        self.progress.report(Event::Status(&text.to_string()));
    }

    pub fn warn(&self, text: impl Display) {
        self.progress.report(Event::Warning(&text.to_string()));
    }

    pub fn store(&self) -> Result<&Store> {
        once(&self.store, || Ok(Store::new(&crate::base::home::home()?).with_background_sync()))
    }

    /// Must come before parallel work and writes to the store. Entering a ready environment needs neither.
    pub fn start_workers(&self) {
        // A command that needs the store will report what is wrong with it.
        self.store().into_iter().for_each(Store::allow_writes);
        crate::base::threads::start();
    }

    pub fn settings(&self) -> Result<&Settings> {
        once(&self.settings, || {
            let mut settings = Settings::load()?;
            settings.offline = self.options.offline;
            settings.unconfined_builds |= self.options.unconfined_builds;
            Ok(settings)
        })
    }
}
