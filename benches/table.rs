//! A benchmark's figures beside their targets, as rows of Markdown.

#[derive(Default)]
pub struct Table {
    pub rows: String,
    pub has_miss: bool,
}

impl Table {
    pub fn report(&mut self, what: &str, figure: String) {
        self.add(what, "", &figure, true);
    }

    pub fn at_most(&mut self, what: &str, count: usize, limit: usize) {
        self.add(what, &format!("At most {limit}"), &count.to_string(), count <= limit);
    }

    pub fn exactly(&mut self, what: &str, count: usize, wanted: usize) {
        self.add(what, &wanted.to_string(), &count.to_string(), count == wanted);
    }

    /// It shows at once too, since a later step may give up.
    pub fn add(&mut self, what: &str, target: &str, figure: &str, is_met: bool) {
        let verdict = if is_met { "" } else { ", **missed**" };
        eprintln!("  {what}: {figure}{verdict}");
        self.rows += &format!("| {what} | {target} | {figure}{verdict} |\n");
        self.has_miss |= !is_met;
    }
}
