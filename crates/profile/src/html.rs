//! Makes one HTML file, which needs nothing else, from the scripts in `web/` and some data.

use serde_json::Value;

macro_rules! web {
    ($($file:literal),*) => {
        concat!($(include_str!(concat!("../web/", $file))),*)
    };
}

pub enum Script {
    Profile,
    Sweep,
}

/// Text from users reaches the page only as data, which the scripts put in text nodes.
pub fn render(script: Script, data: &Value) -> String {
    let own = match script {
        Script::Profile => web!(
            "profile/summary.js",
            "profile/changes.js",
            "profile/code.js",
            "profile/bands.js",
            "profile/timeline.js",
            "profile/memory.js",
            "profile/roofline.js",
            "profile/main.js"
        ),
        Script::Sweep => web!("sweep/plots.js", "sweep/main.js"),
    };
    // Joined in the order in which they need each other, the modules are one, and import nothing.
    let modules = web!("dom.js", "format.js", "stalls.js", "chart.js").lines().chain(own.lines());
    let script: Vec<_> = modules.filter(|line| !line.starts_with("import ")).collect();
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>ventus-emu</title>
<style>
{style}</style>
<script id="data" type="application/json">{data}</script>
<script type="module">
{script}
</script>
<body>
<noscript>This page draws itself with JavaScript.</noscript>
</html>
"#,
        style = web!("style.css"),
        // Only a `<` could end the element.
        data = data.to_string().replace('<', "\\u003c"),
        script = script.join("\n"),
    )
}
