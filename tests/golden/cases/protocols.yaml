# gRPC behind Service ports, OIDC issuers, a stateful worker, and hosts whose addresses move.
apiVersion: v1
kind: Namespace
metadata:
  name: protocols
  labels: {istio.io/rev: default}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: api, namespace: protocols}
spec:
  image: registry.example/app:1.0
  port: 8080
  servicePort: 80
  appProtocol: grpc
  additionalPorts: [{name: web, port: 9090, protocol: TCP, servicePort: 90, appProtocol: http2}]
  ingresses: [xn--blbr-roah.example.com]
  extraContainers:
    - name: helper
      image: registry.example/app:1.0
      additionalPorts: [{name: helper, port: 7070, protocol: TCP, servicePort: 70, appProtocol: http}]
  oidc:
    - {issuer: "https://login.example", audiences: [shop]}
    - issuer: https://partners.example
      jwksUri: https://keys.partners.example/jwks
      audiences: [orders, stock]
      forwardJwt: false
      tokenLocation: header
      outputClaimToHeaders: [{claim: sub, header: x-partner}]
      paths: [/shop.Orders/*]
      ignorePaths: [/shop.Orders/Track]
  accessPolicy:
    inbound:
      rules: [{application: worker}]
  stateful:
    enabled: true
    volumeClaimTemplates:
      - {name: data, mountPath: /data, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: worker, namespace: protocols}
spec:
  image: registry.example/app:1.0
  accessPolicy:
    outbound:
      rules: [{application: api}]
      external:
        - {host: db.example.org, resolution: DNS, ranges: [10.20.0.0/24], ports: [{name: sql, port: 5432, protocol: TCP}]}
        - {host: cache.example.org, ranges: [10.40.0.0/20], ports: [{name: redis, port: 6379, protocol: TCP}]}
  stateful:
    enabled: true
    volumeClaimTemplates:
      - {name: data, mountPath: /data, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
apiVersion: skiperator.kartverket.no/v1beta1
kind: SKIPJob
metadata: {name: report, namespace: protocols}
spec:
  image: registry.example/app:1.0
  cron: {schedule: "0 3 1 1 *"}
  additionalPorts: [{name: debug, port: 7070, protocol: TCP, servicePort: 70, appProtocol: http}]
  accessPolicy:
    outbound:
      external:
        - {host: db.example.org, resolution: DNS, ranges: [10.20.0.0/24], ports: [{name: sql, port: 5432, protocol: TCP}]}
