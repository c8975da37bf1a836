apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: misspelt, namespace: shop}
spec: {image: registry.example/web:1.0, port: 8080, ingreses: [web.example.com]}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: bad-host, namespace: shop}
spec: {image: registry.example/web:1.0, port: 8080, ingresses: [not a host]}
