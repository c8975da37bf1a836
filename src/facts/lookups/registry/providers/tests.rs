//! Providers that are shell scripts.

use std::fs;

use futures::future::join_all;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{config::GoDuration, *};

const PROTOCOL: &str = "credentialprovider.kubelet.k8s.io/v1";
/// Notes the request, and answers with a variable.
const ANSWERS: &str = r#"{ cat; echo; } >> "$0/requests"; printf %s "$ANSWER""#;

struct Fake {
    folder: TempDir,
    options: ProviderOptions,
}

impl Fake {
    /// `changes` are merged into the provider's entry. The script has the folder in `$0`.
    fn new(script: &str, answer: &Value, changes: Value) -> Self {
        let folder = tempfile::tempdir().unwrap();
        // A script that was just written cannot be run while another thread's fork has it open.
        std::os::unix::fs::symlink("/bin/sh", folder.path().join("sh")).unwrap();
        let mut provider = json!({
            "name": "sh", "apiVersion": PROTOCOL, "matchImages": ["*.r.example"], "defaultCacheDuration": "1h",
            "args": ["-c", script, folder.path()], "env": [{"name": "ANSWER", "value": answer.to_string()}],
        });
        json_patch::merge(&mut provider, &changes);
        let config = json!({"apiVersion": "kubelet.config.k8s.io/v1", "kind": "CredentialProviderConfig", "providers": [provider]});
        let file = folder.path().join("config.json");
        fs::write(&file, config.to_string()).unwrap();
        let options = ProviderOptions {
            credential_provider_config: Some(file),
            credential_provider_dir: Some(folder.path().into()),
            ..ProviderOptions::default()
        };
        Self { folder, options }
    }

    fn answering(changes: Value) -> Self {
        Self::new(ANSWERS, &answer(changes), json!({}))
    }

    fn load(&self) -> Provider {
        load(&self.options).unwrap().remove(0)
    }

    fn refusal(&self) -> String {
        format!("{:#}", load(&self.options).err().expect("a refusal"))
    }

    fn requests(&self) -> Vec<Value> {
        let text = fs::read_to_string(self.folder.path().join("requests")).unwrap_or_default();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn answer(changes: Value) -> Value {
    let mut answer = json!({"apiVersion": PROTOCOL, "kind": "CredentialProviderResponse", "cacheKeyType": "Global"});
    json_patch::merge(&mut answer, &changes);
    answer
}

async fn users(provider: &Provider, image: &str) -> Result<Vec<String>, String> {
    let logins = provider.logins(&Image::parse(image).unwrap()).await.map_err(|failure| failure.to_string())?;
    Ok(logins
        .into_iter()
        .filter_map(|login| if let Login::Password(user, _) = login { Some(user) } else { None })
        .collect())
}

#[tokio::test]
async fn a_login_is_only_for_images_that_both_the_config_and_its_own_key_match() {
    let login = |user: &str| json!({"username": user, "password": "p"});
    let fake = Fake::answering(json!({"auth": {
        "*.*.*": login("any"), "a.r.example": login("host"), "a.r.example/team": login("path"), "*.r.*": {},
    }}));
    let provider = fake.load();
    assert_eq!(users(&provider, "a.r.example/team/app:1").await.unwrap(), ["path", "host", "any"]);
    assert_eq!(users(&provider, "b.r.example/team/app:1").await.unwrap(), ["any"]);
    for image in ["a.other.example/app", "a.r.example:8443/app", "a.r.example.org/app", "r.example/a.r.example"] {
        assert_eq!(users(&provider, image).await, Ok(Vec::new()), "{image}");
    }
    let request = json!({"apiVersion": PROTOCOL, "kind": "CredentialProviderRequest", "image": "a.r.example/team/app"});
    assert_eq!(fake.requests(), [request]);
}

#[tokio::test]
async fn lookups_share_an_answer_as_far_as_its_key_type_allows() {
    let images = ["a.r.example/x:1", "a.r.example/x:2", "a.r.example/y:1", "b.r.example/x:1"];
    for (kind, duration, runs) in [("Image", "1h", 3), ("Registry", "1h", 2), ("Global", "1h", 1), ("Global", "0s", 4)]
    {
        let fake = Fake::answering(json!({"cacheKeyType": kind, "cacheDuration": duration}));
        let provider = fake.load();
        let results = join_all(images.map(|image| users(&provider, image))).await;
        assert!(results.iter().all(Result::is_ok), "{results:?}");
        assert_eq!(fake.requests().len(), runs, "{kind} for {duration}");
    }
}

#[tokio::test]
async fn an_answer_lasts_as_long_as_it_says_or_else_as_the_config_does() {
    for (duration, minutes) in [(json!("6h0m0s"), 360), (json!(null), 60), (json!("2562047h"), 24 * 60)] {
        let fake = Fake::answering(json!({"cacheDuration": duration}));
        let provider = fake.load();
        for (elapsed, runs) in [(0, 1), (minutes - 10, 1), (10, 2)] {
            // While a program runs, a paused clock would leap to the deadline.
            tokio::time::pause();
            tokio::time::advance(Duration::from_secs(elapsed * 60)).await;
            tokio::time::resume();
            users(&provider, "a.r.example/app").await.unwrap();
            assert_eq!(fake.requests().len(), runs, "{duration}");
        }
    }
}

#[tokio::test]
async fn a_failure_quotes_nothing_that_the_program_wrote() {
    let malformed = "did not answer with a CredentialProviderResponse of the configured apiVersion";
    for (script, changes, failure) in [
        (r#"printf %s "$ANSWER"; echo hunter2 >&2; exit 3"#, json!({}), "ended with exit status: 3"),
        ("exec yes hunter2", json!({}), "answered with more than 65536 bytes"),
        ("echo hunter2", json!({}), malformed),
        (ANSWERS, json!({"apiVersion": "credentialprovider.kubelet.k8s.io/v1beta1"}), malformed),
        (ANSWERS, json!({"kind": "CredentialProviderRequest"}), malformed),
        (ANSWERS, json!({"cacheKeyType": "hunter2"}), malformed),
    ] {
        let fake = Fake::new(script, &answer(changes), json!({}));
        assert_eq!(users(&fake.load(), "a.r.example/app").await, Err(failure.into()), "{script}");
    }
}

#[tokio::test]
async fn a_program_that_hangs_is_killed_at_the_deadline() {
    let fake = Fake::new(r#"echo $$ > "$0/new"; mv "$0/new" "$0/pid"; exec sleep 600"#, &json!({}), json!({}));
    let (provider, tick) = (fake.load(), || tokio::time::sleep(Duration::from_millis(10)));
    let pause_once_it_runs = async {
        loop {
            if let Ok(pid) = fs::read_to_string(fake.folder.path().join("pid")) {
                tokio::time::pause();
                return pid;
            }
            tick().await;
        }
    };
    let (result, pid) = tokio::join!(users(&provider, "a.r.example/app"), pause_once_it_runs);
    assert_eq!(result, Err("did not answer in 10s".into()));
    tokio::time::resume();
    let is_there = || std::process::Command::new("sh").args(["-c", &format!("kill -0 {pid}")]).output().unwrap().status;
    let gone = async {
        while is_there().success() {
            tick().await;
        }
    };
    timeout(Duration::from_secs(60), gone).await.expect("the program to be killed");
}

#[tokio::test]
async fn only_a_provider_with_token_attributes_gets_the_present_token_and_its_own_annotations() {
    let attributes = json!({"tokenAttributes": {
        "serviceAccountTokenAudience": "a", "cacheType": "Token", "requireServiceAccount": true,
        "requiredServiceAccountAnnotationKeys": ["client"], "optionalServiceAccountAnnotationKeys": ["tenant", "unset"],
    }});
    let mut fake = Fake::new(ANSWERS, &answer(json!({"cacheDuration": "0s"})), attributes);
    assert!(fake.refusal().contains("set --credential-provider-token-file"));
    let file = fake.folder.path().join("token");
    fake.options.credential_provider_token_file = Some(file.clone());
    assert!(fake.refusal().contains("it requires client"));
    fake.options.credential_provider_annotations =
        ["client=c", "tenant=t", "other=o"].map(|text| annotation(text).unwrap()).into();
    let provider = fake.load();
    assert!(users(&provider, "a.r.example/app").await.unwrap_err().starts_with("cannot be given its token"));
    for token in ["old", "new"] {
        fs::write(&file, format!("{token}\n")).unwrap();
        users(&provider, "a.r.example/app").await.unwrap();
        let request = fake.requests().pop().unwrap();
        assert_eq!(request["serviceAccountToken"], token);
        assert_eq!(request["serviceAccountAnnotations"], json!({"client": "c", "tenant": "t"}));
    }

    let mut plain = Fake::answering(json!({}));
    plain.options.credential_provider_token_file = Some(file);
    users(&plain.load(), "a.r.example/app").await.unwrap();
    assert_eq!(plain.requests()[0].get("serviceAccountToken"), None);
}

#[test]
fn a_faulty_config_is_refused_and_not_quoted() {
    for (changes, text) in [
        (json!({"name": "../sh"}), "providers[0]: name must be that of a file"),
        (json!({"name": "absent"}), "No such file"),
        (json!({"name": "config.json"}), "is not executable"),
        (json!({"matchImages": []}), "matchImages is empty"),
        (json!({"matchImage": ["a"]}), "matchImage"),
        (json!({"apiVersion": "v1"}), "apiVersion must be credentialprovider.kubelet.k8s.io/v1"),
        (json!({"defaultCacheDuration": "-1h"}), "is not a duration"),
        (json!({"defaultCacheDuration": null}), "defaultCacheDuration"),
        (json!({"args": ["a".repeat(300_000)]}), "more than 262144 bytes"),
    ] {
        let refusal = Fake::new(ANSWERS, &json!("hunter2"), changes).refusal();
        assert!(refusal.contains(text) && !refusal.contains("hunter2"), "{refusal}");
    }
}

#[test]
fn durations_are_read_as_go_writes_them() {
    let millis = |text: &str| GoDuration::try_from(text.to_owned()).map(|duration| duration.0.as_millis());
    assert_eq!(["0", "0s", "1.5h", "1h0m2.25s", "500ms"].map(millis), [0, 0, 5_400_000, 3_602_250, 500].map(Ok));
}
