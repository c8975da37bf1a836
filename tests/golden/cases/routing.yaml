# A Routing under each provider, and a shared hostname.
apiVersion: v1
kind: Namespace
metadata:
  name: routing
  labels: {istio.io/rev: default}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: app, namespace: routing}
spec:
  image: registry.example/app:1.0
  port: 8080
  additionalPorts: [{name: admin, port: 9090, protocol: TCP}]
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Routing
metadata: {name: legacy, namespace: routing}
spec:
  hostname: legacy.routing.example
  routes:
    - {pathPrefix: /api, targetApp: app, rewriteUri: true}
    - {pathPrefix: /admin, targetApp: app, port: 9090}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Routing
metadata: {name: plain, namespace: routing}
spec:
  hostname: plain.routing.example+wildcard
  redirectToHTTPS: false
  routes:
    - {pathPrefix: /api, targetApp: app, rewriteUri: true}
    - {pathPrefix: /admin, targetApp: app, port: 9090}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Routing
metadata: {name: standard, namespace: routing}
spec:
  hostname: standard.routing.example
  routingProvider: Standard
  routes:
    - {pathPrefix: /api, targetApp: app, rewriteUri: true}
    - {pathPrefix: /admin, targetApp: app, port: 9090}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Routing
metadata: {name: shared, namespace: routing}
spec:
  hostname: shared.routing.example
  routingProvider: Standard
  ownership: Shared
  routes:
    - {pathPrefix: /api, targetApp: app, rewriteUri: true}
    - {pathPrefix: /admin, targetApp: app, port: 9090}
