{{- $name := include "skiperator.name" . }}
{{- $leases := .Values.config.values.leaderElectionNamespace | default (include "skiperator.namespace" .) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ include "skiperator.namespace" $ | quote }}
  labels: {{- include "skiperator.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.serviceAccount.annotations | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "skiperator.labels" . | nindent 4 }}
rules:
{{ .Files.Get "rules/cluster.yaml" }}
{{- if eq .Values.webhooks.certificate.source "operator" }}
{{- .Files.Get "rules/certificate.yaml" }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote $leases }}
  labels: {{- include "skiperator.labels" . | nindent 4 }}
rules:
{{ .Files.Get "rules/lease.yaml" }}
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- if eq $kind "Role" }}
  namespace: {{ quote $leases }}
  {{- end }}
  labels: {{- include "skiperator.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ include "skiperator.namespace" $ | quote }}}
{{- end }}
