{{/* Differs from the name of Skiperator 2.18's Deployment and role, so that both can be installed at once. */}}
{{- define "skiperator.name" -}}skiperator-operator{{- end }}

{{- define "skiperator.namespace" -}}{{ .Values.namespace | default .Release.Namespace }}{{- end }}

{{- define "skiperator.selector" -}}
app.kubernetes.io/name: skiperator
app.kubernetes.io/component: operator
{{- end }}

{{- define "skiperator.labels" -}}
{{ include "skiperator.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* For what tenants' workloads or a hand-back depend on. */}}
{{- define "skiperator.keep" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Prune=false,Delete=false
{{- end }}

{{/* The Certificate whose CA cert-manager is to inject, if any. */}}
{{- define "skiperator.injectFrom" -}}
{{- with .Values.webhooks.certificate }}
{{- if eq .source "certManager" }}{{ include "skiperator.namespace" $ }}/skiperator-webhook-serving-cert
{{- else if eq .source "existingSecret" }}{{ .injectFrom }}
{{- end }}
{{- end }}
{{- end }}

{{- define "skiperator.caBundle" -}}
{{- with .Values.webhooks.certificate }}
{{- if eq .source "existingSecret" }}
{{- if not (or .caBundle .injectFrom) }}{{ fail "webhooks.certificate needs caBundle or injectFrom with existingSecret" }}{{ end }}
{{- .caBundle | b64enc }}
{{- end }}
{{- end }}
{{- end }}
