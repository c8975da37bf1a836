apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: web, namespace: shop}
spec: {image: registry.example/web:1.0, port: 8080, ingresses: [web.example.com]}
