# Fields that an API server drops unless a feature gate is on.
apiVersion: v1
kind: Namespace
metadata:
  name: gated
  labels: {istio.io/rev: default}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: app, namespace: gated}
spec:
  image: registry.example/app:1.0
  port: 8080
  env: [{name: FROM_FILE, valueFrom: {fileKeyRef: {volumeName: tmp, path: app.env, key: A, optional: true}}}]
  extraContainers:
    - name: helper
      image: registry.example/helper:3
      env: [{name: FROM_FILE, valueFrom: {fileKeyRef: {volumeName: tmp, path: app.env, key: A, optional: true}}}]
  stateful:
    enabled: true
    volumeClaimTemplates:
      - name: data
        mountPath: /data
        spec:
          accessModes: [ReadWriteOnce]
          resources: {requests: {storage: 1Gi}}
          dataSourceRef: {kind: PersistentVolumeClaim, name: seed, namespace: elsewhere}
---
apiVersion: skiperator.kartverket.no/v1beta1
kind: SKIPJob
metadata: {name: job, namespace: gated}
spec:
  image: registry.example/app:1.0
  env: [{name: FROM_FILE, valueFrom: {fileKeyRef: {volumeName: tmp, path: app.env, key: A, optional: true}}}]
  cron: {schedule: "@yearly"}
