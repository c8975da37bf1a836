//! Forms of input, and what must never be printed.

use serde_json::json;

use super::*;

#[test]
fn the_form_of_a_file_makes_no_difference() {
    let plain = server("a") + &server("b");
    let list = json!({"apiVersion": "v1", "kind": "List", "items": documents(&plain)});
    let expected = offline(&["import"], &plain).expect(0, &["Resources: 2"]).out;
    for form in [format!("\u{feff}{}", plain.replace('\n', "\r\n")), format!("{list:#}"), plain.replace("80", "80.0")] {
        assert_eq!(offline(&["import", "-"], &form).expect(0, &["Left out: 0"]).out, expected, "{form}");
    }
}

#[test]
fn the_flag_gives_a_namespace_to_the_objects_that_name_none() {
    let output = offline(&["import", "-n", "shop", "-o", "json", "-"], server("a") + &server("other/b")).json();
    let namespaces: Vec<_> = items(&output["resources"]).map(|it| &it["metadata"]["namespace"]).collect();
    assert_eq!(namespaces, ["other", "shop"]);
    offline(&["import", "-n", ""], "").expect(2, &["cannot be the name of a namespace"]);
}

#[test]
fn a_file_that_cannot_be_read_stops_it() {
    let output = offline(&["import", LIBRARY, "-"], "a: 1\na: 2\n").expect(2, &["<stdin>:2: error: is not valid YAML"]);
    assert_eq!(output.out, "");
    offline(&["import"], "").expect(1, &["found no Deployment"]);
}

#[test]
fn no_value_of_a_secret_is_printed() {
    let workload = deployment("a", "envFrom: [{secretRef: {name: s}}]", "");
    let recorded = "metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2}, name:";
    let manifests =
        (workload + &secret("s", "URL: 'https://hunter2.example.com'")).replace("metadata: {name:", recorded);
    for format in ["yaml", "json"] {
        let output = offline(&["import", "-o", format], &manifests).expect(0, &["Secrets are never read", "Secret s"]);
        assert!(!(output.out + &output.err).contains("hunter2"));
    }
}

#[test]
fn text_from_a_manifest_cannot_drive_the_terminal() {
    let manifests = deployment("a", r#"args: ["\e[2J\u202e"], "\e[2J\nleft out: x": 1"#, "");
    for format in ["yaml", "json"] {
        let output = offline(&["import", "-o", format], &manifests).expect(0, &[]);
        let all = output.out + &output.err;
        assert!(!all.contains(['\u{1b}', '\u{202e}']) && !all.contains("\nleft out: x"), "{all}");
    }
    assert_eq!(yaml(&offline(&["import"], &manifests).out)["spec"]["args"][0], "\u{1b}[2J\u{202e}");
}
