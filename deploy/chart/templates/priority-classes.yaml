{{- if .Values.priorityClasses.create }}
{{- range $priority, $value := .Values.priorityClasses.values }}
{{- $setting := index $.Values.settings (print $priority "PriorityClass") }}
{{- with ternary (print "skip-" $priority) $setting (kindIs "invalid" $setting) }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ quote . }}
  labels: {{- include "skiperator.labels" $ | nindent 4 }}
  annotations: {{- include "skiperator.keep" $ | nindent 4 }}
value: {{ int64 $value }}
preemptionPolicy: {{ $.Values.priorityClasses.preemptionPolicy }}
description: For Applications and SKIPJobs whose priority is {{ $priority }}.
{{- if and (eq $priority "medium") $.Values.priorityClasses.mediumIsGlobalDefault }}
globalDefault: true
{{- end }}
{{- end }}
{{- end }}
{{- end }}
