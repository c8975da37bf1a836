//! From a cluster without the operator to a served Application, by the README's own lines.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};
use skiperator_traffic::{Client, Load, Trial, Want::*, kubectl, mesh, settle, wait};

const README: &str = include_str!("../../../README.md");
const CHECKOUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

pub fn the_readme_leads_to_a_served_application(trial: &Trial) {
    let bystanders = trial.bare_namespace("bystanders", json!({}));
    let calls = [("one", "http://two:8080"), ("two", "http://one:8080")];
    // Policies judge new connections.
    let calls = calls.map(|(name, origin)| bystanders.start_plain(name, origin).reconnecting());
    settle(calls.iter().map(|call| call.wants("/", Served)));
    let load = Load::start(&calls, "/", 2);

    let folder = std::env::temp_dir().join(format!("traffic-{}", trial.id));
    fs::create_dir(&folder).expect("a folder");
    symlink(format!("{CHECKOUT}/deploy"), folder.join("deploy")).expect("a link to the chart");
    let (platform_team, alice) = (Shell::as_admin(&folder), Shell::as_user(&folder, "alice"));
    let shop = Client::ingress("shop.example.com").reconnecting();

    trial.check("the platform team's lines install it in a namespace of their choice", || {
        platform_team.run(block_with("helm install"));
        assert!(!kubectl::get("skiperator", "deployment", "skiperator-operator").is_null());
        assert!(kubectl::list("skiperator-system", "pods").is_empty());
    });

    trial.check("a namespace admin deploys an Application that answers through the gateway", || {
        assert!(alice.attempt("kubectl auth can-i create applications.skiperator.kartverket.no -n default").is_err());
        let manifest = block_with("kind: Application").replace("ghcr.io/example/web:1.4", &mesh().image);
        fs::write(folder.join("web.yaml"), manifest).expect("a file");
        alice.run(block_with("kubectl apply"));
        settle([shop.wants("/", ServedBy("web"))]);
    });

    let intruder = bystanders.start_plain("three", "http://web.shop:8080").reconnecting();
    trial.check("the managed namespace is closed to the others", || {
        settle([calls[0].wants("/", Served), intruder.wants("/", Closed)]);
    });

    trial.check("a namespace that leaves stays served and closed, until one command removes what is left", || {
        platform_team.run("kubectl label namespace shop skiperator.kartverket.no/managed-");
        wait::until("an event that names the policy", || {
            let events = platform_team.attempt("kubectl get events -A --field-selector reason=Leftovers")?;
            wait::require(events.contains("default-deny"), events)
        });
        assert!(platform_team.run("skiperator doctor").contains("skiperator cleanup shop"));
        settle([shop.wants("/", ServedBy("web")), intruder.wants("/", Closed)]);
        assert!(!kubectl::get("shop", "networkpolicy", "default-deny").is_null());
        platform_team.run("skiperator cleanup shop");
        assert!(kubectl::get("shop", "networkpolicy", "default-deny").is_null());
    });

    trial.check("bystanders got nothing, and kept talking throughout", || {
        let kinds = "networkpolicies,sidecars.networking.istio.io,secrets";
        assert_eq!(kubectl::list(&bystanders.name, kinds), Vec::<Value>::new());
        load.finish(|reply| reply.is_served()).expect_none(trial, "failed");
    });
    fs::remove_dir_all(&folder).expect("the folder is ours");
}

/// The README's first fenced block that has this text.
fn block_with(text: &str) -> &'static str {
    let mut blocks = README.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    blocks.find(|(_, body)| body.contains(text)).unwrap_or_else(|| panic!("the README has no block with {text:?}")).1
}

/// Someone at a terminal.
struct Shell {
    folder: PathBuf,
    kubeconfig: PathBuf,
}

impl Shell {
    fn as_admin(folder: &Path) -> Self {
        Self::with(folder, "admin", &current_kubeconfig())
    }

    /// With no rights but those that are bound to this user.
    fn as_user(folder: &Path, user: &str) -> Self {
        let mut kubeconfig = current_kubeconfig();
        kubeconfig["users"][0]["user"]["as"] = user.into();
        Self::with(folder, user, &kubeconfig)
    }

    fn with(folder: &Path, name: &str, kubeconfig: &Value) -> Self {
        let file = folder.join(format!("{name}.kubeconfig"));
        fs::write(&file, kubeconfig.to_string()).expect("a file");
        Self { folder: folder.into(), kubeconfig: file }
    }

    /// All that the lines printed, whether or not one failed.
    fn attempt(&self, lines: &str) -> Result<String, String> {
        let mut bash = Command::new("bash");
        bash.args(["-euxc", lines]).current_dir(&self.folder).env("KUBECONFIG", &self.kubeconfig);
        let output = bash.output().expect("bash starts");
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if output.status.success() { Ok(printed) } else { Err(printed) }
    }

    #[track_caller]
    fn run(&self, lines: &str) -> String {
        self.attempt(lines).unwrap_or_else(|printed| panic!("{printed}"))
    }
}

fn current_kubeconfig() -> Value {
    let text = kubectl::run(&["config", "view", "--minify", "--flatten", "-o", "json"]);
    serde_json::from_str(&text).expect("kubectl prints JSON")
}
