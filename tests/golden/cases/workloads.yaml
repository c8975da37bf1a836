# Probes of each kind, init containers, users, nodes, parts of volumes, the pace of a rollout and custom scaling.
apiVersion: v1
kind: Namespace
metadata:
  name: workloads
  labels: {istio.io/rev: default}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: full, namespace: workloads}
spec:
  image: registry.example/app:1.0
  port: 8080
  args: [--verbose]
  filesFrom:
    - {mountPath: /etc/keys, secret: keys, readOnly: true, items: [{key: reader, path: login, mode: 0440}]}
    - {mountPath: /etc/settings, configMap: settings, items: [{key: a, path: conf/a}]}
    - {mountPath: /scratch, emptyDir: scratch, readOnly: true}
  securityContext: {runAsUser: 1000, runAsGroup: 2000, fsGroup: 3000}
  nodeSelector: {kubernetes.io/arch: arm64}
  tolerations:
    - {key: pool, operator: Equal, value: batch, effect: NoExecute, tolerationSeconds: 0}
    - {key: spot, operator: Exists, value: ""}
  serviceAccount:
    annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/reader"}
  initContainers:
    - name: migrate
      image: registry.example/migrate:4
      command: [/bin/migrate]
      args: [up]
      env:
        - {name: PLAIN, value: text}
        - {name: FROM_FILE, valueFrom: {fileKeyRef: {volumeName: tmp, path: app.env, key: A, optional: true}}}
        - {name: FROM_MAP, valueFrom: {configMapKeyRef: {name: settings, key: a, optional: true}}}
        - {name: FROM_SECRET, valueFrom: {secretKeyRef: {name: keys, key: b, optional: false}}}
        - {name: FROM_POD, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}
        - {name: FROM_LIMIT, valueFrom: {resourceFieldRef: {containerName: migrate, resource: limits.memory, divisor: 1Mi}}}
      envFrom:
        - configMap: settings
        - secret: keys
      filesFrom:
        - {mountPath: /etc/settings, configMap: settings, subPath: one.conf, defaultMode: 0400}
        - {mountPath: /etc/keys, secret: keys, readOnly: true, items: [{key: admin, path: login, mode: 0440}]}
        - {mountPath: /scratch, emptyDir: scratch}
        - {mountPath: /data, persistentVolumeClaim: data, readOnly: false}
      resources:
        requests: {cpu: "0.1"}
        limits: {memory: 64Mi}
      securityContext: {runAsUser: 70, runAsGroup: 71}
  liveness: {grpc: {port: 8080, service: shop}}
  readiness: {grpc: {port: 8080, service: shop}}
  startup: {grpc: {port: 8080, service: shop}}
  gcp:
    cloudSqlProxy: {connectionName: "project:region:db", ip: 10.9.8.7, serviceAccount: db@project.example, type: init}
  extraContainers:
    - name: by-grpc
      image: registry.example/helper:3
      type: init
      securityContext: {runAsUser: 101, runAsGroup: 102}
      filesFrom:
        - {mountPath: /etc/keys, secret: keys, readOnly: true, items: [{key: reader, path: login, mode: 0440}]}
      liveness: {grpc: {port: 8080, service: shop}}
      readiness: {grpc: {port: 8080, service: shop}}
      startup: {grpc: {port: 8080, service: shop}}
    - name: by-http
      image: registry.example/helper:3
      liveness: {path: /healthz, port: 8080, httpHeaders: [{name: Cookie, value: probe=1}]}
      readiness: {path: /healthz, port: 8080, httpHeaders: [{name: Cookie, value: probe=1}]}
      startup: {path: /healthz, port: 8080, httpHeaders: [{name: Cookie, value: probe=1}]}
    - name: by-tcp
      image: registry.example/helper:3
      liveness: {tcpSocket: {port: 8080}}
      readiness: {tcpSocket: {port: 8080}}
      startup: {tcpSocket: {port: 8080}}
    - name: by-exec
      image: registry.example/helper:3
      liveness: {exec: {command: [/bin/check, --quiet]}}
      readiness: {exec: {command: [/bin/check, --quiet]}}
      startup: {exec: {command: [/bin/check, --quiet]}}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0%}
  progressDeadlineSeconds: 120
  replicas:
    min: 1
    max: 6
    metrics:
      - {type: Pods, pods: {metric: {name: requests}, target: {type: AverageValue, averageValue: 0.5}}}
      - type: External
        external:
          metric: {name: queue_length, selector: {matchLabels: {queue: orders}}}
          target: {type: Value, value: 2000}
      - type: Object
        object:
          describedObject: {apiVersion: v1, kind: Service, name: full}
          metric: {name: hits, selector: {matchLabels: {}}}
          target: {type: Value, value: 1k}
      - type: ContainerResource
        containerResource: {container: full, name: memory, target: {type: AverageValue, averageValue: 0.5Gi}}
    behavior:
      scaleDown: {stabilizationWindowSeconds: 60}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: by-http, namespace: workloads}
spec:
  image: registry.example/app:1.0
  port: 8080
  liveness: {path: /healthz, port: 8080, httpHeaders: [{name: Cookie, value: probe=1}]}
  readiness: {path: /healthz, port: 8080, httpHeaders: [{name: Cookie, value: probe=1}]}
  startup: {path: /healthz, port: 8080, httpHeaders: [{name: Cookie, value: probe=1}]}
  strategy:
    rollingUpdate: {maxUnavailable: 1}
  resources: {requests: {cpu: 100m}}
  replicas:
    min: 2
    max: 3
    targetCpuUtilization: 70
    behavior:
      scaleUp: {selectPolicy: Min, policies: [{type: Pods, value: 1, periodSeconds: 60}]}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: by-tcp, namespace: workloads}
spec:
  image: registry.example/app:1.0
  port: 8080
  replicas: 1
  liveness: {tcpSocket: {port: 8080}}
  readiness: {tcpSocket: {port: 8080}}
  startup: {tcpSocket: {port: 8080}}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: by-exec, namespace: workloads}
spec:
  image: registry.example/app:1.0
  port: 8080
  replicas: 1
  liveness: {exec: {command: [/bin/check, --quiet]}}
  readiness: {exec: {command: [/bin/check, --quiet]}}
  startup: {exec: {command: [/bin/check, --quiet]}}
---
apiVersion: skiperator.kartverket.no/v1beta1
kind: SKIPJob
metadata: {name: full-job, namespace: workloads}
spec:
  image: registry.example/app:1.0
  args: [--verbose]
  filesFrom:
    - {mountPath: /etc/keys, secret: keys, readOnly: true, items: [{key: reader, path: login, mode: 0440}]}
    - {mountPath: /etc/settings, configMap: settings, items: [{key: a, path: conf/a}]}
    - {mountPath: /scratch, emptyDir: scratch, readOnly: true}
  securityContext: {runAsUser: 1000, runAsGroup: 2000, fsGroup: 3000}
  nodeSelector: {kubernetes.io/arch: arm64}
  tolerations:
    - {key: pool, operator: Equal, value: batch, effect: NoExecute, tolerationSeconds: 0}
    - {key: spot, operator: Exists, value: ""}
  serviceAccount:
    annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/reader"}
  initContainers:
    - name: migrate
      image: registry.example/migrate:4
      command: [/bin/migrate]
      args: [up]
      env:
        - {name: PLAIN, value: text}
        - {name: FROM_FILE, valueFrom: {fileKeyRef: {volumeName: tmp, path: app.env, key: A, optional: true}}}
        - {name: FROM_MAP, valueFrom: {configMapKeyRef: {name: settings, key: a, optional: true}}}
        - {name: FROM_SECRET, valueFrom: {secretKeyRef: {name: keys, key: b, optional: false}}}
        - {name: FROM_POD, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}
        - {name: FROM_LIMIT, valueFrom: {resourceFieldRef: {containerName: migrate, resource: limits.memory, divisor: 1Mi}}}
      envFrom:
        - configMap: settings
        - secret: keys
      filesFrom:
        - {mountPath: /etc/settings, configMap: settings, subPath: one.conf, defaultMode: 0400}
        - {mountPath: /etc/keys, secret: keys, readOnly: true, items: [{key: admin, path: login, mode: 0440}]}
        - {mountPath: /scratch, emptyDir: scratch}
        - {mountPath: /data, persistentVolumeClaim: data, readOnly: false}
      resources:
        requests: {cpu: "0.1"}
        limits: {memory: 64Mi}
      securityContext: {runAsUser: 70, runAsGroup: 71}
  liveness: {exec: {command: [/bin/check, --quiet]}}
  readiness: {exec: {command: [/bin/check, --quiet]}}
  startup: {exec: {command: [/bin/check, --quiet]}}
  gcp:
    cloudSqlProxy: {connectionName: "project:region:db", ip: 10.9.8.7, serviceAccount: db@project.example, type: init}
---
apiVersion: skiperator.kartverket.no/v1beta1
kind: SKIPJob
metadata: {name: job-by-http, namespace: workloads}
spec:
  image: registry.example/app:1.0
  cron: {schedule: "0 0 1 1 *"}
  liveness: {path: /healthz, port: 8080, httpHeaders: [{name: Cookie, value: probe=1}]}
  readiness: {path: /healthz, port: 8080, httpHeaders: [{name: Cookie, value: probe=1}]}
  startup: {path: /healthz, port: 8080, httpHeaders: [{name: Cookie, value: probe=1}]}
---
apiVersion: skiperator.kartverket.no/v1beta1
kind: SKIPJob
metadata: {name: job-by-tcp, namespace: workloads}
spec:
  image: registry.example/app:1.0
  cron: {schedule: "0 0 1 1 *"}
  liveness: {tcpSocket: {port: 8080}}
  readiness: {tcpSocket: {port: 8080}}
  startup: {tcpSocket: {port: 8080}}
---
apiVersion: skiperator.kartverket.no/v1beta1
kind: SKIPJob
metadata: {name: job-by-grpc, namespace: workloads}
spec:
  image: registry.example/app:1.0
  cron: {schedule: "0 0 1 1 *"}
  liveness: {grpc: {port: 8080, service: shop}}
  readiness: {grpc: {port: 8080, service: shop}}
  startup: {grpc: {port: 8080, service: shop}}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: whole-server, namespace: workloads}
spec:
  image: registry.example/app:1.0
  port: 8080
  replicas: 1
  readiness: {grpc: {port: 8080}}
  securityContext: {runAsUser: 1000}
