# A StatefulSet with every setting of its claims.
apiVersion: v1
kind: Namespace
metadata:
  name: stateful
  labels: {istio.io/rev: default}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: db, namespace: stateful}
spec:
  image: registry.example/app:1.0
  port: 5432
  replicas: 3
  stateful:
    enabled: true
    podManagementPolicy: Parallel
    partition: 1
    pvcRetentionWhenDeleted: Delete
    pvcRetentionWhenScaled: Retain
    volumeClaimTemplates:
      - name: data
        mountPath: /var/lib/data
        subPath: current
        labels: {example.com/backup: daily}
        annotations: {example.com/owner: maps}
        spec:
          accessModes: [ReadWriteOnce]
          resources: {requests: {storage: 1.5Gi}, limits: {storage: 2Gi}}
          storageClassName: fast
          volumeAttributesClassName: gold
          volumeMode: Filesystem
          volumeName: existing
          selector:
            matchLabels: {disk: ssd}
            matchExpressions: [{key: zone, operator: In, values: [north]}]
          dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: last}
          dataSourceRef: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: last}
