//! One statement of a build file, whatever its language.

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Statement {
    pub line: usize,
    /// On one line, with single spaces and no quotes.
    pub text: String,
    /// Whether it stands inside an `if`.
    pub conditional: bool,
    /// The options or variables that must be on for it to take effect, outermost first.
    pub switches: Vec<String>,
}

/// The `if`s around the place that a reader has reached, each with the switches that its current branch needs.
#[derive(Debug, Default)]
pub struct Conditions(Vec<Vec<String>>);

impl Conditions {
    /// Deeper ones are ignored, which keeps a hostile file cheap.
    const MOST_SWITCHES: usize = 32;

    pub fn enter(&mut self, switches: Vec<String>) {
        self.0.push(switches);
    }

    pub fn otherwise_if(&mut self, switches: Vec<String>) {
        self.leave();
        self.enter(switches);
    }

    pub fn otherwise(&mut self) {
        self.otherwise_if(Vec::new());
    }

    pub fn leave(&mut self) {
        self.0.pop();
    }

    pub fn statement(&self, line: usize, text: String) -> Statement {
        let switches = self.0.iter().take(Self::MOST_SWITCHES).flatten().take(Self::MOST_SWITCHES).cloned().collect();
        Statement { line, text, conditional: !self.0.is_empty(), switches }
    }
}
