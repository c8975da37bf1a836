# These defaults behave as Skiperator 2.18 does. For a new cluster, start from profiles/shared-cluster.yaml.
# See docs/installing.md.

# Where everything goes. The release's namespace when empty.
namespace: skiperator-system

image:
  # A released chart has its own image here.
  repository: skiperator
  # The chart's appVersion when empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# One writes; the others keep warm caches and serve the webhooks.
replicas: 2

# For up to 10,000 resources. docs/performance.md has the formula.
resources:
  requests: {cpu: 100m, memory: 192Mi}
  limits: {memory: 384Mi}

priorityClassName: ""
nodeSelector: {}
tolerations: []
podAnnotations: {}
serviceAccount:
  annotations: {}

# Lets whoever has Kubernetes's view, edit or admin role in a namespace do the same with our resources there.
tenantRoles:
  create: false

# Skiperator 2.18 has objects of the same names as those under each `create`.
# Set it to false to leave them as they are, or adopt them with `helm install --take-ownership`.
crds:
  create: true

# Named by settings.lowPriorityClass and its like.
priorityClasses:
  create: true
  mediumIsGlobalDefault: false
  # Kubernetes lets neither of these change on a class that exists.
  values: {low: 10000, medium: 20000, high: 30000}
  preemptionPolicy: PreemptLowerPriority

exclusions:
  create: true
  # Names, or patterns with * and ?. These get no default-deny policy, Sidecar or pull Secret. Nor do the operator's
  # own namespace, and those in settings.gatewayNamespace and settings.istioNamespace.
  namespaces: [cert-manager, default, istio-gateways, istio-system, kube-node-lease, kube-public, kube-system, skiperator-system]

config:
  create: true
  # The keys of config.json; see docs/settings.md.
  values: {}

webhooks:
  # The Service and the MutatingWebhookConfiguration.
  create: true
  certificate:
    # operator: it makes and renews one itself. certManager: the chart asks for one. existingSecret: you bring it.
    source: operator
    # The Secret, for certManager and existingSecret.
    secretName: skiperator-webhook-server-cert
    # For existingSecret, one of: the CA in PEM, or the Certificate that cert-manager takes it from, as namespace/name.
    caBundle: ""
    injectFrom: ""

# Any setting of docs/settings.md, named as its variable without SKIPERATOR_: SKIPERATOR_EGRESS_RANGES is egressRanges.
# A list is a YAML list, and labels are one string, such as "a=b,c=d". One that is left out has its default.
# Platform settings go in the ConfigMap skiperator-settings, and a change to them does not restart the operator.
settings:
  hostnameConflicts: warn

otlp:
  # Such as http://collector.observability:4317. No traces are exported when empty.
  endpoint: ""
  protocol: grpc
  # gzip, or empty for none.
  compression: ""
  # For an https endpoint: a Secret with the collector's CA in ca.crt, and one with our own tls.crt and tls.key.
  caSecret: ""
  clientSecret: ""

# Gives the operator its own share of the API server, so that neither starves the other.
flowSchema:
  create: true
  shares: 30

monitoring:
  # These two need the Prometheus operator's CRDs.
  podMonitor: false
  alerts: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  labels: {}

# For HTTPS_PROXY, SSL_CERT_FILE, DOCKER_CONFIG, other OTEL_* variables, and their files.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
# Such as one that copies a registry's credential provider into an extra volume.
initContainers: []
