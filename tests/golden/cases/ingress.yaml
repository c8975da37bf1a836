# Hosts of each class under both providers.
apiVersion: v1
kind: Namespace
metadata:
  name: ingress
  labels: {istio.io/rev: default}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: legacy, namespace: ingress}
spec:
  image: registry.example/app:1.0
  port: 8080
  ingresses: [Legacy.example.com, tools.skip.statkart.no+wildcard]
  istioSettings:
    retries: {attempts: 4, perTryTimeout: 500ms, retryOnHttpResponseCodes: [503, retriable-4xx]}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: standard, namespace: ingress}
spec:
  image: registry.example/app:1.0
  port: 8080
  routingProvider: Standard
  ingresses: [standard.example.com]
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: plain, namespace: ingress}
spec:
  image: registry.example/app:1.0
  port: 8080
  routingProvider: Standard
  redirectToHTTPS: false
  ingresses: [plain.example.com+own-certificate]
