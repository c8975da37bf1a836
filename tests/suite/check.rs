//! `check` and `render` on files as people save them.

use crate::common::*;

const CLEAN: &str = "\
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata:
  name: a
spec:
  image: app:1
  port: 8080
  enablePDB: false
  filesFrom:
    - {mountPath: /a, configMap: a, defaultMode: 420}
    - {mountPath: /b, configMap: b, defaultMode: 420}
";

#[test]
fn untidy_manifests_give_the_same_result() {
    let object = yaml(CLEAN);
    let anchored = CLEAN
        .replace("- {mountPath: /a", "- &base {mountPath: /a")
        .replace("configMap: b, defaultMode: 420", "configMap: b, <<: *base");
    let variants = [
        CLEAN.replace('\n', "\r\n"),
        format!("\u{feff}{CLEAN}"),
        format!("# A comment\n---\n---\n{}...\n---\n# Nothing here\n", CLEAN.replace("8080", "8080\t# why")),
        CLEAN.replace("420", "0644").replace("false", "no"),
        CLEAN.replace("  port", "  team:\n  port").trim_end().into(),
        anchored,
        format!("{object:#}").replace("  ", "\t"),
        format!("{{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [{object}]}}"),
        format!("{CLEAN}status: {{anything: 1}}\n---\nkind: Kustomization\n---\n- a stray list\n---\njust text\n"),
        format!("apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: other}}\n---\n{CLEAN}"),
    ];
    let expected =
        offline(&["render"], CLEAN).expect(0, &["kind: Deployment", "assumed that the namespace default has sidecars"]);
    for variant in variants {
        assert_eq!(offline(&["render"], &variant).expect(0, &[]).out, expected.out, "{variant}");
        offline(&["check"], &variant).expect(0, &["Resources: 1. Errors: 0. Warnings: 0."]);
    }
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause() {
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let bomb = (1..12).fold("a0: &a0 [x, x]\n".to_owned(), |text, level| {
        text + &format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9))
    });
    let wide_bomb = format!("a: &a {}\nb: [{}]\n", "x".repeat(1 << 20), "*a, ".repeat(100_000));
    let cases: [(Vec<u8>, &str); 8] = [
        (utf16, "not UTF-8"),
        ([CLEAN.as_bytes(), b"# bl\xe5b\xe6r\n"].concat(), "not UTF-8"),
        (CLEAN.replace("  name", "\tname").into(), "tab"),
        (format!("{CLEAN}  port: 1\n").into(), "duplicate"),
        ("[".repeat(100_000).into(), "limit"),
        (bomb.into(), "limit"),
        (wide_bomb.into(), "limit"),
        (vec![b' '; (64 << 20) + 1], "larger than the limit of 64 MiB"),
    ];
    for (input, cause) in cases {
        for command in ["check", "render"] {
            offline(&[command], &input).expect(1, &["<stdin>:", cause]);
        }
    }
    offline(&["check", "no/such/file.yaml"], "").expect(2, &["cannot read no/such/file.yaml"]);
}

#[test]
fn all_findings_come_at_once_with_file_line_and_cure() {
    let manifest = "\
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: a}
spec:
  image: app:1
  port: 80801
  ingresses:
    - fine.example.com
  accessPolicy:
    inbound:
      rules:
        - application: b
          namespaceByLabel: {a: b}
  filesFrom:
    - mountPath: /a
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: SKIPJob
metadata: {name: j}
spec:
  container:
    image: NOT AN IMAGE
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: b}
spec:
  port: '8080'
  priority: hihg
  env: [{name: A, value: 1}]
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Aplication
";
    let expected = [
        "<stdin>:6: error: Application default/a: spec.port: 80801 is not between 1 and 65535",
        ":13: error: Application default/a: spec.accessPolicy.inbound.rules[0].namespaceByLabel: is not a known field; did you mean `namespacesByLabel`?",
        ":15: error: Application default/a: spec.filesFrom[0]: set exactly one of",
        ":17: warning: SKIPJob default/j: apiVersion: SKIPJob v1alpha1 is deprecated",
        ":22: error: SKIPJob default/j: spec.container.image:",
        ":27: error: Application default/b: spec.image: is required",
        ":28: error: Application default/b: spec.port: must be a whole number; remove the quotes",
        ":29: error: Application default/b: spec.priority: must be one of medium, low, high; did you mean `high`?",
        ":30: error: Application default/b: spec.env[0].value: must be text; put it in quotes",
        ":33: error: kind: \"Aplication\" is not a kind of skiperator.kartverket.no; did you mean `Application`?",
    ];
    offline(&["check"], manifest).expect(1, &expected);
    offline(&["check", "-o", "github"], manifest).expect(1, &["::error file=<stdin>,line=13,title=UnknownField::"]);
    assert_eq!(offline(&["check", "-o", "json"], manifest).json().as_array().unwrap().len(), expected.len());
}

#[test]
fn clashes_and_one_sided_rules_are_warnings() {
    let caller = app(
        "a",
        "ingresses: [same.example.com], accessPolicy: {outbound: {rules: [{application: b}, {application: elsewhere}]}}",
    );
    let manifests = caller + &app("b", "ingresses: [same.example.com]") + &app("j-skipjob", "") + &job("j", "");
    let expected = [
        "default/b has no inbound rule",
        "already served by Application default/a",
        "ServiceAccount default/j-skipjob belongs to",
        "judging by the input alone",
    ];
    offline(&["check"], &manifests).expect(0, &expected);
    offline(&["check", "--strict"], &manifests).expect(1, &["Errors: 0"]);
    offline(&["check", "--complete"], &manifests).expect(1, &["Errors: 1"]);
}

#[test]
fn users_text_stays_text() {
    let hostile = r#"accessPolicy: {inbound: {rules: [{application: "\e[2J\n::error::x\"] --> b"}]}}"#;
    for arguments in
        [&["check"][..], &["check", "-o", "github"], &["render"], &["graph", "-"], &["graph", "-", "-o", "dot"]]
    {
        let output = offline(arguments, app("a", &format!(r#"command: ["\e[2J"], {hostile}"#)));
        let all = output.out + &output.err;
        assert!(!all.contains('\x1b') && !all.contains("\n::error::x") && !all.contains("x\"] -->"), "{all}");
    }
    let broken = "kind: Secret\nstringData:\n  password: hunter2\n  password: hunter2\n";
    assert!(!offline(&["check"], broken).expect(1, &[":4:"]).out.contains("hunter2"));
}

#[test]
fn a_folder_is_read_to_the_bottom() {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in [("a/b/app.yml", CLEAN), ("notes.txt", ": ["), (".git/x.yaml", ": [")] {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    offline(&["check", "-f", folder.path().to_str().unwrap()], "").expect(0, &["Resources: 1. Errors: 0"]);
}
