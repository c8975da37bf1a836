{{- if .Values.crds.create }}
{{- range $path, $_ := .Files.Glob "files/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- if $crd.spec.conversion }}
{{- $_ := set $crd.spec.conversion.webhook.clientConfig.service "namespace" (include "skiperator.namespace" $) }}
{{- with include "skiperator.injectFrom" $ }}
{{- $_ := set $crd.metadata.annotations "cert-manager.io/inject-ca-from" . }}
{{- end }}
{{- with include "skiperator.caBundle" $ }}
{{- $_ := set $crd.spec.conversion.webhook.clientConfig "caBundle" . }}
{{- end }}
{{- end }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
