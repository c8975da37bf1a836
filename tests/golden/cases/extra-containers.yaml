# A proxy in front of the main container, and a helper that starts first.
apiVersion: v1
kind: Namespace
metadata:
  name: extra
  labels: {istio.io/rev: default}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: app, namespace: extra}
spec:
  image: registry.example/app:1.0
  port: 8080
  ingresses: [extra.example.com]
  extraContainers:
    - name: proxy
      image: registry.example/proxy:2
      args: [--verbose]
      ingressPort: 443
      command: [/bin/run, --fast]
      env:
        - {name: PLAIN, value: text}
        - {name: EMPTY, value: ""}
        - {name: FROM_MAP, valueFrom: {configMapKeyRef: {name: settings, key: a, optional: true}}}
        - {name: FROM_SECRET, valueFrom: {secretKeyRef: {name: keys, key: b, optional: false}}}
        - {name: FROM_POD, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}
        - {name: FROM_LIMIT, valueFrom: {resourceFieldRef: {containerName: proxy, resource: limits.memory, divisor: 1024Ki}}}
      envFrom:
        - configMap: settings
        - secret: keys
      filesFrom:
        - {mountPath: /etc/settings, configMap: shared.settings, subPath: one.conf, defaultMode: 0400}
        - {mountPath: /etc/keys, secret: keys}
        - {mountPath: /scratch, emptyDir: scratch}
        - {mountPath: /data, persistentVolumeClaim: data}
      additionalPorts:
        - {name: tls, port: 443, protocol: TCP}
      resources:
        requests: {cpu: "0.25", memory: 0.5Gi}
        limits: {cpu: 1, memory: 1024Mi}
      liveness: {path: /live, port: tls, initialDelay: 5, timeout: 2, period: 20, successThreshold: 1, failureThreshold: 5}
      readiness: {path: /ready, port: 443, initialDelay: 0, timeout: 3, period: 5, successThreshold: 2, failureThreshold: 2}
      startup: {path: /started, port: tls, initialDelay: 1, timeout: 1, period: 1, successThreshold: 1, failureThreshold: 60}
    - {name: helper, image: registry.example/helper:3, type: init}
