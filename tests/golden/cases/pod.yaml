# Every setting of an Application's pod.
apiVersion: v1
kind: Namespace
metadata:
  name: pod
  labels: {istio.io/rev: default}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: app, namespace: pod}
spec:
  image: registry.example/app:1.0
  port: 8080
  command: [/bin/run, --fast]
  env:
    - {name: PLAIN, value: text}
    - {name: EMPTY, value: ""}
    - {name: FROM_MAP, valueFrom: {configMapKeyRef: {name: settings, key: a, optional: true}}}
    - {name: FROM_SECRET, valueFrom: {secretKeyRef: {name: keys, key: b, optional: false}}}
    - {name: FROM_POD, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}
    - {name: FROM_LIMIT, valueFrom: {resourceFieldRef: {containerName: app, resource: limits.memory, divisor: 1024Ki}}}
  envFrom:
    - configMap: settings
    - secret: keys
  filesFrom:
    - {mountPath: /etc/settings, configMap: shared.settings, subPath: one.conf, defaultMode: 0400}
    - {mountPath: /etc/keys, secret: keys}
    - {mountPath: /scratch, emptyDir: scratch}
    - {mountPath: /data, persistentVolumeClaim: data}
  additionalPorts:
    - {name: admin, port: 9090, protocol: TCP}
  resources:
    requests: {cpu: "0.25", memory: 0.5Gi}
    limits: {cpu: 1, memory: 1024Mi}
  liveness: {path: /live, port: admin, initialDelay: 5, timeout: 2, period: 20, successThreshold: 1, failureThreshold: 5}
  readiness: {path: /ready, port: 9090, initialDelay: 0, timeout: 3, period: 5, successThreshold: 2, failureThreshold: 2}
  startup: {path: /started, port: admin, initialDelay: 1, timeout: 1, period: 1, successThreshold: 1, failureThreshold: 60}
  priority: high
  podSettings:
    annotations: {example.com/note: kept}
    terminationGracePeriodSeconds: 0
    disablePodSpreadTopologyConstraints: true
  istioSettings:
    telemetry: {tracing: [{randomSamplingPercentage: 0}]}
  prometheus: {port: admin, path: /stats, allowAllMetrics: true, scrapeInterval: 30s}
  labels: {example.com/tier: gold}
  team: maps
  appProtocol: tcp
  replicas: {min: 3, max: 9, targetCpuUtilization: 60}
  strategy: {type: Recreate}
  enablePDB: false
  resourceLabels:
    Service: {example.com/exposed: "yes"}
    Pod: {example.com/pod: "yes"}
