# Granted only when the operator makes its own webhook certificate, so that it can have it trusted.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [skipjobs.skiperator.kartverket.no]
  verbs: [update]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [skiperator-mutating-webhook-configuration]
  verbs: [get, update]
