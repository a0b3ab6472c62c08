//! Makes the HTML pages that `tests/browser/pages.js` then drives in Chromium.

use std::process::Command;

use crate::support::kernel::Kernel;
use crate::support::sandbox::Sandbox;
use crate::support::{has_tool, project_file};

/// `tests/browser/pages.js` has it too.
const MARKUP: &str = "<img src=x onerror=alert(1)><!--";

#[test]
fn the_pages_work_in_a_browser() {
    let node = || {
        let mut node = Command::new("node");
        node.current_dir(project_file(""));
        node
    };
    if !has_tool("chromium", Command::new("chromium").arg("--version"))
        || !has_tool("Node.js and the packages of `npm ci`", node().args(["-e", "require('playwright-core')"]))
    {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.succeeds("profile reduce.toml --set flush_at_group_end=false --json before.json");
    sandbox.succeeds("profile reduce.toml --baseline before.json --json reduce.json --html reduce.html");
    sandbox.write("collatz.s", sandbox.text("collatz.s").replace("join", &format!("join # </script>{MARKUP}")));
    sandbox.succeeds("profile collatz.toml --json collatz.json --html collatz.html");
    sandbox.succeeds("profile vecadd.toml --cycles 99999: --html late.html");

    let long =
        Kernel::new("li x1, 320000; again: vid.v v1; addi x1, x1, -1; vid.v v2; bne x1, x0, again").shape(32, 256);
    sandbox.write_dump(MARKUP, &long);
    sandbox.succeeds(&format!("profile '{MARKUP}.metadata' --html long.html"));
    sandbox.write(&format!("{MARKUP}.toml"), sandbox.read("vecadd.toml"));
    sandbox.succeeds(&format!("sweep '{MARKUP}.toml' reduce.toml --set sms=1,2,4 --set warps_per_sm=4,8,16 --html sweep.html --json sweep.json"));

    let output = node().args(["--test", "tests/browser/pages.js"]).env("PAGES", sandbox.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
