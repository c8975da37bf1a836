# For a cluster that runs other things too: installing changes nothing until a namespace is labelled.
# Lay the output of `skiperator doctor --values` over it. It is not for an existing installation, whose pods it
# would replace.

namespace: ""

tenantRoles:
  create: true

# No pod is evicted to make room for a tenant's, and medium ranks as a pod without a class does.
# Low stays above -10, under which the cluster autoscaler adds no node for a pod.
priorityClasses:
  preemptionPolicy: Never
  values: {low: -5, medium: 0, high: 1000}

exclusions:
  namespaces: ["kube-*", cert-manager]

settings:
  namespaceSelector: skiperator.kartverket.no/managed=true
  hostnameConflicts: refuse
  kstatusConditions: true
  # Often only the nodes may pull.
  digestPinning: [best-effort]

  # As in Istio's and cert-manager's own guides: one gateway, and no internal hosts.
  istioNamespace: istio-system
  gatewayNamespace: istio-ingress
  externalGatewaySelector: istio=ingress
  internalGatewaySelector: istio=ingress
  externalGatewayName: gateway
  internalGatewayName: gateway
  internalDomains: []
  clusterIssuer: letsencrypt
  idportenFallbackHost: no-ingress.invalid

  # Besides RFC 1918: shared address space, and the link-local and unique local ranges, where metadata servers are.
  egressRanges: []
  internetRanges: [0.0.0.0/0, "::/0"]
  privateRanges: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 100.64.0.0/10, 169.254.0.0/16, "fc00::/7", "fe80::/10"]

  scraperNamespace: monitoring
  scraperSelector: app.kubernetes.io/name=prometheus
  monitorLabels: ""
  collectorNamespace: monitoring
  collectorSelector: app.kubernetes.io/name=opentelemetry-collector
  tracingProvider: ""

  # The user that distroless images call nonroot.
  runAsUser: 65532
  pullSecret: ""
  lowPriorityClass: skiperator-low
  mediumPriorityClass: skiperator-medium
  highPriorityClass: skiperator-high
