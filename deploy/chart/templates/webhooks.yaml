{{- if .Values.webhooks.create }}
apiVersion: v1
kind: Service
metadata:
  name: skipjob-conversion-webhook
  namespace: {{ include "skiperator.namespace" $ | quote }}
  labels: {{- include "skiperator.labels" . | nindent 4 }}
spec:
  selector:
    app: skiperator
    {{- include "skiperator.selector" . | nindent 4 }}
  ports:
    - {port: 443, targetPort: 9443, protocol: TCP}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: skiperator-mutating-webhook-configuration
  labels: {{- include "skiperator.labels" . | nindent 4 }}
  {{- with include "skiperator.injectFrom" . }}
  annotations:
    cert-manager.io/inject-ca-from: {{ quote . }}
  {{- end }}
webhooks:
  - name: mskipjob.skiperator.kartverket.no
    admissionReviewVersions: [v1]
    failurePolicy: Fail
    sideEffects: None
    clientConfig:
      {{- with include "skiperator.caBundle" . }}
      caBundle: {{ . }}
      {{- end }}
      service:
        name: skipjob-conversion-webhook
        namespace: {{ include "skiperator.namespace" $ | quote }}
        path: /mutate-skiperator-kartverket-no-v1beta1-skipjob
    rules:
      - apiGroups: [skiperator.kartverket.no]
        apiVersions: [v1beta1]
        resources: [skipjobs]
        operations: [CREATE, UPDATE]
{{- end }}
