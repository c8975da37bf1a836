#!/bin/bash
# Checks the Helm chart without a cluster. Needs helm.
set -euo pipefail
chart=$(dirname "$0")/../deploy/chart
render() { helm template skiperator "$chart" --namespace skiperator-system "$@"; }
count() { grep -c -- "$1" || true; }

for values in replicas=2 webhooks.certificate.source=certManager \
  webhooks.certificate.source=existingSecret,webhooks.certificate.caBundle=pem \
  monitoring.podMonitor=true,monitoring.alerts=true,monitoring.dashboard=true,otlp.endpoint=http://collector:4317; do
  helm lint --quiet --strict "$chart" --set "$values"
  cmp <(render --set "$values") <(render --set "$values")
done

# Four CRDs, three PriorityClasses and two ConfigMaps outlive the release.
test "$(render | count 'helm.sh/resource-policy: keep')" = 9
skipped=crds.create=false,priorityClasses.create=false,config.create=false,exclusions.create=false,webhooks.create=false
test "$(render --set $skipped | count '^kind: \(CustomResource\|PriorityClass\|ConfigMap\|Service$\|Mutating\)')" = 0
variable() { grep -A1 "name: $1\$" | sed -n 's/^ *value: //p'; }
test "$(render --set 'settings.internalDomains={a.example,b.example}' | variable SKIPERATOR_INTERNAL_DOMAINS)" = '"a.example,b.example"'
test "$(render --values - <<<'settings: {runAsUser: 1000000}' | variable SKIPERATOR_RUN_AS_USER)" = '"1000000"'
test "$(render --set 'exclusions.namespaces={argocd,kube-*,ci-?}' | count '_patterns: "kube-\*,ci-?"')" = 1
test "$(render --set otlp.caSecret=ca,otlp.clientSecret=client | count /run/otlp-)" = 5
if render --set settings.hostnameConflict=refuse >/dev/null 2>&1; then
  echo "the values schema let a misspelt key through" >&2
  exit 1
fi

# An upgrade gives nobody a new right.
test "$(render | count aggregate-to-)" = 0
classes() { render --show-only templates/priority-classes.yaml "$@"; }
test "$(classes | count 'name: "skip-')" = 3
test "$(classes --set settings.lowPriorityClass=,settings.highPriorityClass=top | count 'name: "\(top\|skip-\)')" = 2

# With the profile, and whatever is switched on, all goes to the release's namespace.
profile=(--namespace elsewhere --values "$chart/profiles/shared-cluster.yaml")
everything=webhooks.certificate.source=certManager,monitoring.podMonitor=true,monitoring.alerts=true,monitoring.dashboard=true
helm lint --quiet --strict "$chart" "${profile[@]}"
test "$(render "${profile[@]}" --set $everything | count 'skiperator-system\|istio-gateways')" = 0
test "$(render "${profile[@]}" | count 'preemptionPolicy: Never')" = 3
test "$(render "${profile[@]}" | count aggregate-to-admin)" = 2
