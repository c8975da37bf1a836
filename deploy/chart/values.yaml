# Everything goes in the namespace skiperator-system. See docs/installing.md.

image:
  # A released chart has its own image here.
  repository: skiperator
  # The chart's appVersion when empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# One writes; the others keep warm caches and serve the webhooks.
replicas: 2

# For up to 5,000 resources. docs/performance.md has the formula.
resources:
  requests: {cpu: 100m, memory: 192Mi}
  limits: {memory: 384Mi}

priorityClassName: ""
nodeSelector: {}
tolerations: []
podAnnotations: {}
serviceAccount:
  annotations: {}

# Skiperator 2.18 has objects of the same names as those under each `create`.
# Set it to false to leave them as they are, or adopt them with `helm install --take-ownership`.
crds:
  create: true

priorityClasses:
  create: true
  mediumIsGlobalDefault: false

exclusions:
  create: true
  # These get no default-deny policy, Sidecar or pull Secret. Every other namespace does.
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

# The operator's own settings. One that is left out has the default in docs/settings.md.
settings:
  hostnameConflicts: warn
  # envoyFilters: auto
  # handoverSeconds: 50
  # drainSeconds: 5
  # strictAccess: false
  # internalDomains: [corp.example]
  # egressRanges: []
  # clusterIssuer: cluster-issuer
  # internalGatewaySelector: app=istio-ingress-internal
  # externalGatewaySelector: app=istio-ingress-external
  # scraperNamespace: grafana-alloy
  # scraperSelector: app.kubernetes.io/name=alloy
  # cloudSqlProxyImage: mirror.example/cloud-sql-proxy:2.15.1
  # unpinnedImages: []
  # insecureRegistries: []
  # gkeWorkloadIdentity: false
  # concurrency: 16

otlp:
  # Such as http://collector.observability:4317. No traces are exported when empty.
  endpoint: ""
  protocol: grpc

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
