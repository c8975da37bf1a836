{{- if .Values.priorityClasses.create }}
{{- range $priority, $value := dict "low" 10000 "medium" 20000 "high" 30000 }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: skip-{{ $priority }}
  labels: {{- include "skiperator.labels" $ | nindent 4 }}
  annotations: {{- include "skiperator.keep" $ | nindent 4 }}
value: {{ $value }}
description: For Applications and SKIPJobs whose priority is {{ $priority }}.
{{- if and (eq $priority "medium") $.Values.priorityClasses.mediumIsGlobalDefault }}
globalDefault: true
{{- end }}
{{- end }}
{{- end }}
