# A scheduled job with every setting, and a one-off job in the old version.
apiVersion: v1
kind: Namespace
metadata:
  name: jobs
  labels: {istio.io/rev: default, zone: jobs}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: target, namespace: jobs}
spec:
  image: registry.example/app:1.0
  port: 8080
---
apiVersion: skiperator.kartverket.no/v1beta1
kind: SKIPJob
metadata: {name: nightly, namespace: jobs}
spec:
  image: registry.example/app:1.0
  command: [/bin/run, --fast]
  env:
    - {name: PLAIN, value: text}
    - {name: EMPTY, value: ""}
    - {name: FROM_MAP, valueFrom: {configMapKeyRef: {name: settings, key: a, optional: true}}}
    - {name: FROM_SECRET, valueFrom: {secretKeyRef: {name: keys, key: b, optional: false}}}
    - {name: FROM_POD, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}
    - {name: FROM_LIMIT, valueFrom: {resourceFieldRef: {containerName: nightly-skipjob, resource: limits.memory, divisor: 1024Ki}}}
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
  gcp:
    auth: {serviceAccount: reader@project.iam.gserviceaccount.com}
    cloudSqlProxy:
      connectionName: project:europe-north1:db
      ip: 10.9.8.7
      serviceAccount: db@project.iam.gserviceaccount.com
      publicIP: true
      version: 2.16.0
  accessPolicy:
    inbound:
      rules:
        - application: target
        - {application: caller, namespace: elsewhere, ports: [{port: 7000, endPort: 7010, protocol: UDP}]}
        - {application: caller, namespacesByLabel: {zone: jobs}}
    outbound:
      rules:
        - {application: target, namespacesByLabel: {zone: jobs}}
        - {application: queue, namespace: elsewhere, ports: [{port: 9000, endPort: 9005, protocol: TCP}, {port: 53}]}
      external:
        - host: "*.example.org"
        - {host: db.example.org, ip: 10.1.2.3, ports: [{name: sql, port: 5432, protocol: TCP}]}
  restartPolicy: OnFailure
  job: {activeDeadlineSeconds: 600, backoffLimit: 0, suspend: false, ttlSecondsAfterFinished: 3600}
  cron: {schedule: "0 3 1 1 *", timeZone: Europe/Oslo, allowConcurrency: Forbid, startingDeadlineSeconds: 60, suspend: true}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: SKIPJob
metadata: {name: once, namespace: jobs}
spec:
  container:
    image: registry.example/app:1.0
    resources: {requests: {cpu: "0.5"}}
