{{- if .Values.config.create }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: skiperator-config
  namespace: {{ include "skiperator.namespace" $ | quote }}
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
  namespace: {{ include "skiperator.namespace" $ | quote }}
  labels: {{- include "skiperator.labels" . | nindent 4 }}
  annotations: {{- include "skiperator.keep" . | nindent 4 }}
data:
  {{- $platform := list (include "skiperator.namespace" .) .Values.settings.gatewayNamespace .Values.settings.istioNamespace }}
  {{- $patterns := list }}
  {{- range concat .Values.exclusions.namespaces $platform | compact | uniq }}
  {{- if regexMatch "[*?]" . }}
  {{- $patterns = append $patterns . }}
  {{- else }}
  {{ quote . }}: "true"
  {{- end }}
  {{- end }}
  {{- with $patterns }}
  _patterns: {{ join "," . | quote }}
  {{- end }}
{{- end }}
