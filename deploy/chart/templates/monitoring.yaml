{{- define "skiperator.monitoring.metadata" -}}
name: {{ include "skiperator.name" . }}
namespace: {{ include "skiperator.namespace" $ | quote }}
labels:
  {{- include "skiperator.labels" . | nindent 2 }}
  {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}
{{- if .Values.monitoring.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "skiperator.monitoring.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "skiperator.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - {port: metrics, honorLabels: true}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "skiperator.monitoring.metadata" . | nindent 2 }}
spec: {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "skiperator.monitoring.metadata" . | nindent 2 }}
    grafana_dashboard: "1"
data:
  skiperator.json: | {{- .Files.Get "monitoring/dashboard.json" | nindent 4 }}
{{- end }}
