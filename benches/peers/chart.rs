//! A bar for each job: how many times faster cutool is than the faster peer, on a log scale.

#[derive(Default)]
pub struct Chart(Vec<(String, f64)>);

impl Chart {
    pub fn add(&mut self, job: &str, lead: f64) {
        self.0.push((job.to_owned(), lead));
    }

    pub fn svg(&self) -> String {
        let bar = |(row, (job, lead)): (usize, &(String, f64))| {
            let (y, width) = (40 + 24 * row, (lead.log10() * 130.0).max(1.0));
            format!(
                "<text x='330' y='{0}' text-anchor='end'>{job}</text><rect x='340' y='{y}' width='{width:.0}' height='16' \
                 fill='#2a7ab0'/><text x='{1:.0}' y='{0}'>{lead:.1}x</text>\n",
                y + 13,
                346.0 + width
            )
        };
        format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='760' height='{}' font-family='sans-serif' font-size='13'>\n\
             <rect width='100%' height='100%' fill='white'/>\n\
             <text x='340' y='24' font-weight='bold'>Times faster than the faster peer (log scale)</text>\n{}</svg>\n",
            52 + 24 * self.0.len(),
            self.0.iter().enumerate().map(bar).collect::<String>()
        )
    }
}
