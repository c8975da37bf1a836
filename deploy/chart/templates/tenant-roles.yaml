{{- if .Values.tenantRoles.create }}
{{- /* No role may write a status: the operator keeps its own records there. */}}
{{- $kinds := list "applications" "routings" "skipjobs" }}
{{- $roles := list
  (list "view" (list "view" "edit" "admin") (list "get" "list" "watch") (append $kinds "platformpolicies"))
  (list "edit" (list "edit" "admin") (list "create" "update" "patch" "delete" "deletecollection") $kinds)
}}
{{- range $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: skiperator-{{ index . 0 }}
  labels:
    {{- include "skiperator.labels" $ | nindent 4 }}
    {{- range index . 1 }}
    rbac.authorization.k8s.io/aggregate-to-{{ . }}: "true"
    {{- end }}
rules:
  - apiGroups: [skiperator.kartverket.no]
    resources: {{ index . 3 | toJson }}
    verbs: {{ index . 2 | toJson }}
{{- end }}
{{- end }}
