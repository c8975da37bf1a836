# Clients of both providers, and the policies that demand their tokens.
apiVersion: v1
kind: Namespace
metadata:
  name: identity
  labels: {istio.io/rev: default}
---
apiVersion: v1
kind: Secret
metadata: {name: people, namespace: identity}
stringData:
  IDPORTEN_ISSUER: https://people.example
  IDPORTEN_JWKS_URI: https://people.example/keys
  IDPORTEN_CLIENT_ID: people-client
---
apiVersion: v1
kind: Secret
metadata: {name: machines, namespace: identity}
stringData:
  MASKINPORTEN_ISSUER: https://machines.example
  MASKINPORTEN_JWKS_URI: https://machines.example/keys
  MASKINPORTEN_CLIENT_ID: machines-client
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: app, namespace: identity}
spec:
  image: registry.example/app:1.0
  port: 8080
  ingresses: [identity.example.com]
  authorizationSettings: {allowList: [/actuator/health, /public]}
  accessPolicy: {inbound: {rules: [{application: caller}]}}
  idporten:
    enabled: true
    clientName: Maps
    clientURI: https://identity.example.com/start
    integrationType: api_klient
    scopes: [openid, "maps:read"]
    redirectPath: /login/
    frontchannelLogoutPath: /logout
    postLogoutRedirectPath: /goodbye
    postLogoutRedirectURIs: ["https://example.com/"]
    accessTokenLifetime: 600
    sessionLifetime: 3600
    requestAuthentication:
      enabled: true
      secretName: people
      forwardJwt: true
      tokenLocation: cookie
      outputClaimToHeaders: [{claim: sub, header: x-subject}]
      paths: [/people*]
      ignorePaths: [/people/open, /actuator/people]
  maskinporten:
    enabled: true
    clientName: maps-machine
    scopes:
      consumes: [{name: "other:data.read"}]
      exposes:
        - enabled: true
          name: tiles.read
          product: maps
          separator: /
          atMaxAge: 120
          allowedIntegrations: [maskinporten]
          consumers: [{orgno: "123456789", name: A partner}]
          accessibleForAll: false
          delegationSource: altinn
          visibility: private
    requestAuthentication:
      enabled: true
      secretName: machines
      forwardJwt: false
      tokenLocation: header
      outputClaimToHeaders: [{claim: sub, header: x-subject}]
      paths: [/machines*]
      ignorePaths: [/machines/open, /actuator/machines]
