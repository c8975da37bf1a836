# What each setting in other-platform.flags shows up in.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: {istio.io/rev: default}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: web, namespace: shop}
spec:
  image: registry.example/app:1.0
  port: 8080
  priority: high
  ingresses: [shop.example.com, tools.corp.example, shop.apps.example.com]
  prometheus: {port: 8080}
  accessPolicy: {outbound: {rules: [{application: api}]}}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: api, namespace: shop}
spec:
  image: registry.example/app:1.0
  port: 8080
  routingProvider: Standard
  ingresses: [api.example.com, api.corp.example]
  accessPolicy: {inbound: {rules: [{application: web}]}}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: login, namespace: shop}
spec:
  image: registry.example/app:1.0
  port: 8080
  idporten: {enabled: true}
---
apiVersion: skiperator.kartverket.no/v1beta1
kind: SKIPJob
metadata: {name: report, namespace: shop}
spec:
  image: registry.example/app:1.0
  priority: low
  cron: {schedule: "@yearly"}
