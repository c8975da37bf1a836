# A cluster with no findings: a stock Istio, and the operator in a namespace of another name, with the profile's settings.
# Each object has only what is looked at.
{apiVersion: v1, kind: Namespace, metadata: {name: platform}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: istio-system}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: istio-ingress}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: bystander}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {managed: "true", istio.io/rev: default}}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: default-deny
  namespace: team
  labels:
    app.kubernetes.io/managed-by: skiperator
    app.kubernetes.io/name: team
    skiperator.kartverket.no/controller: namespace
spec: {podSelector: {}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: kube-system}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: istio-system}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: istio-ingress}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: bystander}}
---
{apiVersion: v1, kind: Node, metadata: {name: node}, status: {nodeInfo: {kubeletVersion: v1.34.1}}}
---
apiVersion: v1
kind: Pod
metadata: {name: coredns, namespace: kube-system, labels: {k8s-app: kube-dns}}
spec: {containers: [{name: coredns, image: coredns}]}
---
apiVersion: v1
kind: Service
metadata: {name: kube-dns, namespace: kube-system}
spec: {selector: {k8s-app: kube-dns}, ports: [{port: 53, protocol: UDP}]}
---
apiVersion: v1
kind: Pod
metadata: {name: istiod, namespace: istio-system, labels: {app: istiod, istio.io/rev: default}}
spec:
  containers: [{name: discovery, image: "registry.example:5000/pilot:1.30.3", args: [discovery, --domain, cluster.local]}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: istio, namespace: istio-system}
data:
  mesh: |
    trustDomain: mesh.example
    extensionProviders:
      - {name: access-log, envoyOtelAls: {service: logs.bystander.svc.cluster.local, port: 4317}}
      - {name: otel, opentelemetry: {service: collector.bystander.svc.cluster.local, port: 4317}}
---
apiVersion: v1
kind: Service
metadata: {name: collector, namespace: bystander}
spec: {selector: {app: collector}, ports: [{port: 4317}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: istio-sidecar-injector}
webhooks:
  - name: rev.namespace.sidecar-injector.istio.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig: {service: {name: istiod, namespace: istio-system}}
    namespaceSelector:
      matchExpressions:
        - {key: istio.io/rev, operator: In, values: [default]}
        - {key: istio-injection, operator: DoesNotExist}
    objectSelector:
      matchExpressions: [{key: sidecar.istio.io/inject, operator: NotIn, values: ["false"]}]
---
apiVersion: v1
kind: Pod
metadata: {name: external, namespace: istio-ingress, labels: {app: istio-ingress, istio: ingress}}
spec: {containers: [{name: istio-proxy, image: proxyv2, args: [proxy, router]}]}
status: {conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: internal, namespace: istio-ingress, labels: {app: istio-internal, istio: internal}}
spec: {containers: [{name: istio-proxy, image: proxyv2, args: [proxy, router]}]}
status: {conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: egress, namespace: istio-system, labels: {app: istio-egressgateway, istio: egressgateway}}
spec: {containers: [{name: istio-proxy, image: proxyv2, args: [proxy, router]}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: istio-external, namespace: istio-ingress}
spec:
  gatewayClassName: istio
  allowedListeners: {namespaces: {from: All}}
  listeners: [{name: http, port: 80, protocol: HTTP}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: istio-internal, namespace: istio-ingress}
spec:
  gatewayClassName: istio
  allowedListeners: {namespaces: {from: All}}
  listeners: [{name: http, port: 80, protocol: HTTP}]
---
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata: {name: acme}
spec: {acme: {solvers: [{dns01: {}}]}}
status: {conditions: [{type: Ready, status: "True"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: skiperator-operator
  namespace: platform
  labels: {app.kubernetes.io/name: skiperator, app.kubernetes.io/component: operator}
spec:
  selector: {matchLabels: {app: skiperator}}
  template:
    metadata: {labels: {app: skiperator}}
    spec:
      serviceAccountName: skiperator-operator
      containers:
        - name: skiperator
          image: skiperator
          args: [--leader-elect, --cluster-issuer, acme]
          envFrom: [{prefix: SKIPERATOR_, configMapRef: {name: more-settings}}]
          env:
            - {name: SKIPERATOR_SYSTEM_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: SKIPERATOR_NAMESPACE_SELECTOR, value: managed=true}
            - {name: SKIPERATOR_GATEWAY_NAMESPACE, value: istio-ingress}
            - {name: SKIPERATOR_EXTERNAL_GATEWAY_SELECTOR, value: "app=istio-ingress,istio=ingress"}
            - {name: SKIPERATOR_INTERNAL_GATEWAY_SELECTOR, value: istio=internal}
            - {name: SKIPERATOR_INTERNAL_DOMAINS, value: "a.example,b.example"}
            - {name: SKIPERATOR_EGRESS_RANGES, value: ""}
            - {name: SKIPERATOR_TRUST_DOMAIN, valueFrom: {configMapKeyRef: {name: more-settings, key: domain}}}
status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: more-settings, namespace: platform}
data: {TRACING_PROVIDER: otel, domain: mesh.example}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: skiperator-config, namespace: platform}, data: {config.json: "{}"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: namespace-exclusions, namespace: platform}, data: {_patterns: kube-*}}
---
apiVersion: v1
kind: Service
metadata: {name: skipjob-conversion-webhook, namespace: platform}
spec: {selector: {app: skiperator}, ports: [{port: 443}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: skiperator-mutating-webhook-configuration}
webhooks:
  - name: mskipjob.skiperator.kartverket.no
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {caBundle: Y2E=, service: {name: skipjob-conversion-webhook, namespace: platform}}
---
# The test cluster has the chart's rules under the names of their files.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: skiperator-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster.yaml}
subjects: [{kind: ServiceAccount, name: skiperator-operator, namespace: platform}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: skiperator-operator, namespace: platform}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: lease.yaml}
subjects: [{kind: ServiceAccount, name: skiperator-operator, namespace: platform}]
---
# The tests' own user, which can only read. It has the one name whose requests the audit log keeps.
{apiVersion: v1, kind: ServiceAccount, metadata: {name: skiperator, namespace: skiperator-system}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reader}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}
subjects: [{kind: ServiceAccount, name: skiperator, namespace: skiperator-system}]
