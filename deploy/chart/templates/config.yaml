{{- if .Values.config.create }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: skiperator-config
  namespace: skiperator-system
  labels: {{- include "skiperator.labels" . | nindent 4 }}
  annotations: {{- include "skiperator.keep" . | nindent 4 }}
data:
  config.json: |
    {{- merge (dict "isDeployment" true "leaderElection" true "enableWebhooks" true) .Values.config.values | toPrettyJson | nindent 4 }}
{{- end }}
{{- if .Values.exclusions.create }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: namespace-exclusions
  namespace: skiperator-system
  labels: {{- include "skiperator.labels" . | nindent 4 }}
  annotations: {{- include "skiperator.keep" . | nindent 4 }}
data:
  {{- range append .Values.exclusions.namespaces "skiperator-system" | uniq }}
  {{ quote . }}: "true"
  {{- end }}
{{- end }}
