# From web: an open call, a one-sided one, a dangling one and an external host.
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: web, namespace: shop}
spec:
  image: registry.example/web:1.0
  port: 8080
  accessPolicy:
    outbound:
      rules: [{application: api}, {application: admin}, {application: absent}]
      external: [{host: allowed.example.com}]
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: api, namespace: shop}
spec:
  image: registry.example/api:1.0
  port: 8080
  accessPolicy: {inbound: {rules: [{application: web}]}}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: admin, namespace: shop}
spec: {image: registry.example/admin:1.0, port: 8080}
