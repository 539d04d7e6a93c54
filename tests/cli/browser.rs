//! A real Chromium, driven through its DevTools protocol over two pipes.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, eventually};
use crate::serve::Owned;

/// Chromium reads commands from descriptor 3, and answers on 4.
const START: &str = "exec chromium --headless --disable-gpu --disable-quic --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync \
    --remote-debugging-pipe \"$@\" 3<&0 4>&1 >/dev/null 2>&1";

/// A desktop's width and a phone's.
pub const WIDTHS: [u32; 2] = [1280, 390];

pub struct Browser {
    process: Owned,
    answers: BufReader<ChildStdout>,
    tab: Option<String>,
    /// Scripts' errors, and requests that the page's policy blocked.
    pub complaints: Vec<Value>,
}

impl Browser {
    pub fn start(sandbox: &Sandbox) -> Self {
        let mut command = Command::new("sh");
        command.args([
            "-c",
            START,
            "sh",
            &format!("--user-data-dir={}", sandbox.path("profile").display()),
        ]);
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser =
            Self { process: Owned(process), answers, tab: None, complaints: Vec::new() };
        let target =
            browser.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        let attached =
            browser.call("Target.attachToTarget", json!({ "targetId": target, "flatten": true }));
        browser.tab = attached["sessionId"].as_str().map(str::to_owned);
        for domain in ["Runtime", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        let mut message = json!({ "id": 1, "method": method, "params": params });
        if let Some(tab) = &self.tab {
            message["sessionId"] = json!(tab);
        }
        self.process
            .0
            .stdin
            .as_mut()
            .unwrap()
            .write_all(format!("{message}\0").as_bytes())
            .unwrap();
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium has ended");
            let mut answer: Value = serde_json::from_slice(&bytes).unwrap();
            match answer["method"].as_str() {
                None => return answer["result"].take(),
                Some("Runtime.exceptionThrown" | "Log.entryAdded") => self.complaints.push(answer),
                Some(_) => {}
            }
        }
    }

    pub fn open(&mut self, url: &str, width: u32) {
        let size =
            json!({ "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", size);
        for url in ["about:blank", url] {
            self.call("Page.navigate", json!({ "url": url }));
        }
        self.until("document.readyState == 'complete' && document.querySelector('main')");
    }

    /// The value of a script, in which `$` finds an element. It is null if the script fails.
    pub fn value(&mut self, script: &str) -> Value {
        let expression = format!("{{ const $ = what => document.querySelector(what); {script} }}");
        let params = json!({ "expression": expression, "returnByValue": true });
        self.call("Runtime.evaluate", params)["result"]["value"].take()
    }

    #[track_caller]
    pub fn until(&mut self, condition: &str) {
        eventually(condition, || self.value(&format!("Boolean({condition})")) == true);
    }

    /// Clicks with the mouse, at this share of an element's width.
    #[track_caller]
    pub fn click_at(&mut self, selector: &str, share: f64) {
        self.until(&format!("$(`{selector}`)?.checkVisibility()"));
        let place = self.value(&format!(
            "const it = $(`{selector}`); it.scrollIntoView({{ block: 'nearest' }}); \
             const box = it.getClientRects()[0]; [box.left + {share} * box.width, box.top + box.height / 2]"
        ));
        for (kind, buttons) in [("mousePressed", 1), ("mouseReleased", 0)] {
            let event = json!({
                "type": kind, "x": place[0], "y": place[1], "button": "left", "buttons": buttons, "clickCount": 1,
            });
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        self.click_at(selector, 0.5);
    }

    pub fn press(&mut self, key: &str) {
        for kind in ["keyDown", "keyUp"] {
            self.call("Input.dispatchKeyEvent", json!({ "type": kind, "key": key }));
        }
    }

    /// What a click on this button puts on the clipboard.
    pub fn copied_by(&mut self, selector: &str) -> String {
        self.value("addEventListener('copy', event => window.copied = event.clipboardData.getData('text/plain'))");
        self.click(selector);
        self.value("window.copied").as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn assert_sound(&mut self) {
        let page = "const page = document.documentElement; [page.scrollWidth - page.clientWidth, document.images.length]";
        assert_eq!(self.value(page), json!([0, 0]), "it is too wide, or a name became an image");
        assert_eq!(json!(self.complaints), json!([]));
    }
}
