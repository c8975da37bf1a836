{{- if eq .Values.webhooks.certificate.source "certManager" }}
{{- /* A lasting CA signs the serving certificate, so that a renewal needs no new bundle. */}}
{{- $host := printf "skipjob-conversion-webhook.%s.svc" (include "skiperator.namespace" .) }}
{{- $domain := .Values.settings.clusterDomain | default "cluster.local" }}
{{- $objects := list
  (list "Issuer" "skiperator-selfsigned" (dict "selfSigned" dict))
  (list "Certificate" "skiperator-webhook-ca" (dict "isCA" true "commonName" "skiperator-webhook-ca" "duration" "87600h"
    "secretName" "skiperator-webhook-ca" "issuerRef" (dict "kind" "Issuer" "name" "skiperator-selfsigned")))
  (list "Issuer" "skiperator-webhook-ca-issuer" (dict "ca" (dict "secretName" "skiperator-webhook-ca")))
  (list "Certificate" "skiperator-webhook-serving-cert" (dict "dnsNames" (list $host (print $host "." $domain))
    "secretName" .Values.webhooks.certificate.secretName "issuerRef" (dict "kind" "Issuer" "name" "skiperator-webhook-ca-issuer")))
}}
{{- range $objects }}
---
apiVersion: cert-manager.io/v1
kind: {{ index . 0 }}
metadata:
  name: {{ index . 1 }}
  namespace: {{ include "skiperator.namespace" $ | quote }}
  labels: {{- include "skiperator.labels" $ | nindent 4 }}
spec: {{- index . 2 | toYaml | nindent 2 }}
{{- end }}
{{- end }}
