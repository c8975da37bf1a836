{{- if .Values.flowSchema.create }}
{{- $name := include "skiperator.name" . }}
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: {{ $name }}
  labels: {{- include "skiperator.labels" . | nindent 4 }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: {{ .Values.flowSchema.shares }}
    lendablePercent: 50
    limitResponse:
      type: Queue
      queuing: {queues: 64, handSize: 6, queueLengthLimit: 50}
{{- /* Renewing the Lease must not queue behind the operator's own backlog. */}}
{{- range list (list "-lease" "leader-election" 150 "coordination.k8s.io") (list "" $name 950 "*") }}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ $name }}{{ index . 0 }}
  labels: {{- include "skiperator.labels" $ | nindent 4 }}
spec:
  priorityLevelConfiguration: {name: {{ index . 1 }}}
  matchingPrecedence: {{ index . 2 }}
  distinguisherMethod: {type: ByNamespace}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: {{ $name }}, namespace: {{ include "skiperator.namespace" $ | quote }}}
      resourceRules:
        - {verbs: ["*"], apiGroups: [{{ index . 3 | quote }}], resources: ["*"], namespaces: ["*"], clusterScope: true}
{{- end }}
{{- end }}
