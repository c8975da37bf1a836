//! Importing a namespace of a cluster.

use super::*;

#[test]
fn a_namespace_gives_what_its_manifests_give_whatever_the_api_server_has_added() {
    // JSON has no octal numbers, and the tests' YAML reader is not kubectl's.
    let manifests = std::fs::read_to_string(format!("{ROOT}/{LIBRARY}")).unwrap().replace("0440", "288");
    let cluster = given("import", &(manifests.clone() + &app("ours", "") + &secret("tokens", "desk: hunter2")));
    cluster.wait("import/services/ours", |_| true);

    let output = online(cluster, &["import", "-n", "import", "-o", "json"], "").expect(0, &["manages it already"]);
    assert!(!output.out.contains("hunter2") && !output.out.contains("Secret import/"));
    let mut live = Imported(output.json());
    assert_eq!(live.noted("leftOut"), [""; 0]);

    // The server respells a quantity, and completes an autoscaler's behavior.
    let mut written = offline(&["import", "-n", "import", "-o", "json", "-"], manifests.replace("0.5", "500m")).json();
    for imported in [&mut live.0, &mut written] {
        let behavior = imported["resources"][1]["spec"]["replicas"]["behavior"].take();
        assert_eq!(behavior["scaleDown"]["stabilizationWindowSeconds"], 600);
    }
    assert_eq!(live.0["resources"], written["resources"]);
}
