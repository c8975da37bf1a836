# What specs are made of. `generator.rs` has the notation. All is valid but what stands under `$odd`, which is merely
# unusual: the API server decides whether it is wrong.
parts:
  - &name {$one: [data, app-config, db.credentials], $odd: [Data, my_data, data-, a.-, .data, a..b, d/a, "a b", 9lives]}
  - &label-key
    $one: [tier, example.com/pool, Zone_1]
    $odd: [a/b/c, /tier, Example.com/pool, "tier ", -tier, "tier:", example.com/]
  - &label-value {$one: [gold, v1.2_3], $odd: ["", "a b", a/b, -a, "*", "a,b"]}
  - &labels
    $one: [{tier: *label-value}, {example.com/pool: *label-value}]
    $odd: [{a/b/c: x}, {"a b": x}, {Example.com/a: x}, {app: other}, {"": x}, {team: other}]
  - &annotations
    $one: [{note: "any text: at all"}, {example.com/role: "arn:aws:iam::1:role/a"}]
    $odd: [{Example.COM/a: x}, {"a b": x}, {a/b/c: x}, {"": x}, {a-: x}, {example_com/a: x}]
  - &port {$one: [8080], $odd: [80, 0, -1, 65535, 65536, 15020, 9090, 4294975376]}
  - &port-name
    $one: [admin, grpc-web]
    $odd: [http, main, Admin, admin_1, a--b, "9090", a-very-long-port-name, metrics, tcp-, istio-metrics, a.b]
  - &port-reference {$one: [8080, main], $odd: ["8080", http, Main, 0, 65536, 80, "", a_b, a--b]}
  - &path {$one: [sub, a/b.yaml, a..b], $odd: [/sub, ../sub, a/../b, a/.., ..data, ".", ./a, a/]}
  - &cpu {$one: [100m, "0.25"], $odd: [1, 2, 0.5, 500, "1 core", -1m, 1e-3, "1e1.5", 1001m, "1.0001", 1000m, +1, .5, 0]}
  - &memory {$one: [64Mi, 100M], $odd: [1Gi, 1024Mi, 1025Mi, 1G, 1.1G, 512MB, 512mi, 1K, 1k, 512m, -1Mi, 1e9, 1.5Gi]}
  - &resources
    $one:
      - {requests: {cpu?: *cpu, memory: *memory}, limits?: {cpu?: {$one: [1, "2"], $odd: [50m, 0]}, memory: 1Gi}}
      - {limits: {memory: *memory, ephemeral-storage?: 1Gi}}
      - {limits: {nvidia.com/gpu: {$one: [1], $odd: [500m, 2, 0, 1000m]}}, requests?: {nvidia.com/gpu: 1}}
      - {limits: {hugepages-2Mi: {$one: [4Mi], $odd: [3Mi, 2M, 0]}, memory: 1Gi}, requests?: {hugepages-2Mi: 4Mi}}
    $odd:
      - {requests: {gpu: 1}}
      - {requests: {storage: 1Gi}}
      - {limits: {Memory: 1Gi}}
      - {requests: {kubernetes.io/batch: 1500m}}
      - {limits: {requests.example.com/a: 1}}
      - {limits: {hugepages-big: 1Gi, cpu: 1}}
      - {limits: {a/b/c: 1}}
  - &key {$one: [password, tls.crt, A_b-c], $odd: [a/b, "a b", ".", "..", ..a, .a, "a:b"]}
  - &variable-name {$one: [LEVEL, my.setting, 1st], $odd: [A=b, "A B", "Æ", "A\t", $A]}
  - &variable
    $one:
      - {name: *variable-name, value?: text}
      - {name: A, valueFrom: {$one: [{secretKeyRef: &key-ref {name: *name, key: *key, optional?: true}}, {configMapKeyRef: *key-ref}]}}
      - name: A
        valueFrom:
          fieldRef:
            fieldPath:
              $one: [metadata.name, status.podIPs, "metadata.labels['app']", "metadata.annotations['Example.com/a']"]
              $odd: [metadata.labels, spec.host, status.phase, status.podIp, "metadata.labels[app]", "metadata.labels['']",
                "metadata.name['a']", "metadata.labels['Example.com/a']", spec.restartPolicy]
      - name: A
        valueFrom:
          resourceFieldRef:
            resource:
              $one: [limits.cpu, requests.memory, limits.ephemeral-storage]
              $odd: [cpu, limit.cpu, limits.hugepages-2Mi, limits.nvidia.com/gpu]
            divisor?: {$one: [1], $odd: [1m, 1Mi, 1024Ki, 1000, "1e3", 2, 100m, 0, 1000m, 1024]}
      - {name: A, valueFrom: {fileKeyRef: {volumeName: {$one: [tmp], $odd: [scratch, cm-data]}, path: *path, key: *variable-name}}}
    $odd:
      - {name: A, valueFrom: {}}
      - {name: A, value: a, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      - {name: A, value: "", valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      - {name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}, secretKeyRef: {name: a, key: b}}}
  - &env {$some: [*variable, *variable]}
  - &env-from {$some: [{configMap: *name}, {secret: *name}]}
  - &mode {$one: [0644, 0400], $odd: [644, 0, 511, 512, -1]}
  - &items {$some: [{key: *key, path: *path, mode?: *mode}, {key: other, path: other}]}
  - &files
    $some:
      - {mountPath: {$one: [/etc/app], $odd: [/tmp, /tmp/, /data, etc, "/a:b", /, /a/../b]}, configMap: *name, subPath?: *path, items?: *items}
      - {mountPath: /keys, secret: *name, defaultMode?: *mode, items?: *items, readOnly?: true}
      - {mountPath: /cache, $one: [{emptyDir: {$one: [scratch, tmp], $odd: [My_Dir]}}, {persistentVolumeClaim: *name}]}
  - &seconds {$one: [1, 30], $odd: [0, -1]}
  - &probe
    $one:
      - {path: {$one: [/ready], $odd: [ready, ""]}, port: *port-reference}
      - {path: /, port: 8080, httpHeaders: [{name: {$one: [X-Probe], $odd: [X_Probe, "X-Probe:", "a b"]}, value: "a b"}]}
      - {grpc: {port: *port, service?: health}}
      - {tcpSocket: {port: *port-reference}}
      - {exec: {command: ["true"]}}
    $odd: [{}, {path: /, port: 8080, grpc: {port: 8080}}, {exec: {command: []}}]
    initialDelay?: *seconds
    timeout?: *seconds
    period?: *seconds
    successThreshold?: {$one: [1], $odd: [2, 0]}
    failureThreshold?: *seconds
  - &probes {$one: [{liveness: *probe}, {readiness: *probe}, {startup: *probe}]}
  - &protocol {$one: [TCP, UDP, SCTP], $odd: [tcp, HTTP]}
  - &ports
    $some:
      - {name: *port-name, port: {$one: [9000], $odd: [8080, 9090, 15020, 0, 70000]}, protocol: *protocol}
      - {name: metrics, port: 9090, protocol: TCP}
  - &user {$one: [1000, 65532], $odd: [0, 1337, 2147483648]}
  - &image {$one: ["registry.example/app:1.0"], $odd: [App, "app:1 ", "app@sha256:00", "https://registry.example/app", "app:_1", app]}
  - &container-name {$odd: [web, web-skipjob, helper, setup, Helper, my_helper, a.b, cloudsql-proxy, istio-proxy, 1st]}
  - &rule
    application: {$one: [other], $odd: [team/other, "*", Other, other.team, "a b"]}
    $one: [{}, {namespace: {$one: [team], $odd: [Team, "*", a.b]}}, {namespacesByLabel: *labels}]
    ports:
      $some:
        - {port: *port-reference, protocol?: *protocol}
        - {port: 9000, endPort: {$one: [9100], $odd: [9000, 8999, 65536, 0]}}
  - &host {$one: [api.example.org], $odd: ["*.example.org", "*", API.example.org, "https://example.org", 192.0.2.1, a_b.example.org, localhost, example.org.]}
  - &ingress
    $one: [shop.example.com, shop.example.com+shop-tls]
    $odd: [Shop.Example.com, "*.example.com", shop, "shop.example.com/a", shop.example.com+Tls, a--b.example.com, 1.example.com,
      aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.example.com]
  - &provider {$one: [Legacy, Standard]}
  - &url-path {$one: [/api, "/api/*"], $odd: [api, "*", "/a*b", "/{*}/a", "/{**}/{*}", "/a b", "/{a}"]}
  - &claims [{claim: {$one: [sub], $odd: [a/b, a.b]}, header: {$one: [x-user], $odd: [x_user, host]}}]
  - &amount {$one: ["10", 500m], $odd: [0, "-1", 10, ten, 1.5, 1Ki]}
  - &metric {name: {$one: [requests_per_second], $odd: [a/b, "50%", ".."]}, selector?: {matchLabels: *labels}}
  - &scaling
    stabilizationWindowSeconds?: {$one: [0, 300], $odd: [3600, 3601]}
    selectPolicy?: {$one: [Max, Disabled], $odd: [max, Average]}
    policies?: [{type: {$one: [Pods, Percent], $odd: [Pod]}, value: *seconds, periodSeconds: {$one: [60], $odd: [0, 1800, 1801]}}]
  - &pace {$one: [1, 50%], $odd: [0, 0%, "1", 101%, 101, -1, 1.5%, "%", -5%]}

# A spec is its kind's `base` with a few features laid over it, in the order in which they stand here.
workload features:
  - {env: *env}
  - {env: *env}
  - {envFrom: *env-from}
  - {filesFrom: *files}
  - {resources: *resources}
  - *probes
  - {additionalPorts: *ports}
  - {image: *image, command?: [run], args?: [--fast], imagePullSecrets?: [{name: *name}], priority?: high}
  - {labels: *labels, team?: *label-value}
  - {nodeSelector: *labels}
  - securityContext: {runAsUser?: *user, runAsGroup?: *user, fsGroup?: *user}
  - serviceAccount: {annotations: *annotations}
  - tolerations:
      $some:
        - {key: *label-key, operator?: {$one: [Equal], $odd: [Exists]}, value?: *label-value, effect?: NoSchedule}
        - {key?: spot, operator: Exists, effect: {$one: [NoExecute], $odd: [NoSchedule]}, tolerationSeconds?: *seconds}
  - initContainers:
      - name: {<<: *container-name, $one: [setup]}
        image: *image
        $one: [{env: *env}, {envFrom: *env-from}, {filesFrom: *files}, {resources: *resources}, {securityContext: {runAsUser: *user}}]
  - podSettings: {annotations: *annotations, terminationGracePeriodSeconds?: *seconds}
  - podSettings:
      annotations:
        $one:
          - {controller.kubernetes.io/pod-deletion-cost: {$one: ["5", "-5"], $odd: ["+5", "05", "-05", high, "3000000000"]}}
          - {seccomp.security.alpha.kubernetes.io/pod: &seccomp {$one: [runtime/default], $odd: [unconfined, docker/default, localhost/a]}}
          - {container.seccomp.security.alpha.kubernetes.io/web: *seccomp}
        $odd:
          - {container.apparmor.security.beta.kubernetes.io/web: {$one: [runtime/default, default, localhost/a, localhost/, ""]}}
          - {kubernetes.io/config.mirror: a}
          - {scheduler.alpha.kubernetes.io/tolerations: {$one: ['[{"key": "a"}]', '[{"value": "a"}]', a, "{}"]}}
  - prometheus:
      port: *port-reference
      path?: /stats
      scrapeInterval?: {$one: [30s, 2m], $odd: [10s, 1m30s, 30s30s, 1m1m, 30s1m, 1h, 015s]}
  - istioSettings: {telemetry: {tracing: [{randomSamplingPercentage: {$one: [5], $odd: [0, 101, 0.5]}}]}}
  - gcp:
      auth?: {serviceAccount: app@project.example}
      cloudSqlProxy?:
        connectionName: "project:region:db"
        ip: {$one: [192.0.2.5], $odd: ["2001:db8::5", 192.0.2.05, db.example]}
        serviceAccount: db@project.example
        version?: {$one: [2.15.1], $odd: ["2.15 ", v2, "a b"]}
  - accessPolicy: {$one: [{inbound: {rules: [*rule]}}, {outbound: {rules: [*rule]}}]}
  - accessPolicy:
      outbound:
        external:
          - host: *host
            $one:
              - ports?:
                  $some:
                    - {name: *port-name, port: *port, protocol: {$one: [HTTP, TLS], $odd: [TCP, UDP]}}
                    - {name: metrics, port: 9090, protocol: HTTPS}
              - ports: [{name: db, port: 5432, protocol: TCP}]
                $one:
                  - {ip: {$one: [192.0.2.7, "2001:db8::7"], $odd: [192.0.2.0/24, 192.0.2, "::ffff:192.0.2.7"]}}
                  - {resolution: DNS}
                  - ranges: [{$one: [192.0.2.0/24, "2001:db8::/64"], $odd: [192.0.2.7, 192.0.2.7/24, 192.0.2.0/33, 0.0.0.0/0, 192.0.2.7/32]}]
                    resolution?: DNS

Application:
  apiVersion: skiperator.kartverket.no/v1alpha1
  base: {image: "registry.example/app:1.0", port: 8080}
  features:
    - {port: *port, appProtocol?: {$one: [http, tcp, udp, grpc, http2]}, servicePort?: {$one: [80], $odd: [9090, 15020, 0]}}
    - additionalPorts:
        - {name: *port-name, port: 9000, protocol: TCP, servicePort: {$one: [90], $odd: [8080, 80, 15020]}, appProtocol?: grpc}
    - resourceLabels: {$one: [{Deployment: *labels}, {Pod: *labels}, {Service: *labels}]}
    - extraContainers:
        - name: {<<: *container-name, $one: [helper]}
          image: *image
          type?: init
          $one: [{env: *env}, {filesFrom: *files}, {resources: *resources}, *probes, {additionalPorts: *ports}]
    - extraContainers:
        - {name: proxy, image: *image, ingressPort: 8443, additionalPorts: [{name: *port-name, port: 8443, protocol: TCP}]}
    - {ingresses: [*ingress], routingProvider?: *provider, redirectToHTTPS?: false}
    - ingresses: [shop.example.com]
      istioSettings:
        retries:
          attempts?: *seconds
          perTryTimeout: {$one: [500ms, 1m30s], $odd: ["0", 0s, 500us, 1500us, "2", "2 s", 1d, PT2S, -2s, 1.5s, 3 days, 1s1h]}
          retryOnHttpResponseCodes?: [{$one: [503, 5xx, "502"], $odd: [404, 4xx]}]
    - authorizationSettings: {allowAll?: true, allowList: [*url-path]}
    - ingresses: [shop.example.com]
      idporten:
        enabled: true
        clientURI?: {$one: ["https://shop.example.com"], $odd: ["http://shop.example.com", "http://localhost:80"]}
        redirectPath?: *url-path
        scopes?: ["a:b"]
        sessionLifetime?: {$one: [3600], $odd: [7201]}
        requestAuthentication?: {enabled: true, paths?: [*url-path], outputClaimToHeaders?: *claims}
    - maskinporten:
        enabled: true
        scopes?:
          consumes?: [{name: "a:b"}]
          exposes:
            - {enabled: true, name: {$one: [orders], $odd: [a, a/b.c]}, product: shop, consumers?: [{orgno: "123456789"}], allowedIntegrations?: [maskinporten]}
    - ingresses?: [shop.example.com]
      oidc:
        - issuer: {$one: ["https://login.example.org"], $odd: [login, "https://login.example.org/*", "http://login.example.org"]}
          jwksUri?:
            $one: ["https://login.example.org/keys"]
            $odd: [/keys, login.example.org/keys, "ftp://login.example.org", "https://login.example.org:x/", "https://a b/",
              "HTTPS://login.example.org", "https://login.example.org/%zz", "https:login.example.org"]
          audiences: [{$one: [shop], $odd: ["*"]}]
          tokenLocation?: cookie
          paths?: [*url-path]
          outputClaimToHeaders?: *claims
    - replicas: {$one: [0, 3, {min: *seconds, max: 40, targetCpuUtilization?: 70}], $odd: ["3", 1.5, 3000000000, {min: 6}, {min: 3000000000, max: 3000000001}]}
    - replicas:
        min: 1
        max: 4
        targetCpuUtilization?: 70
        metrics:
          - $one:
              - {type: Resource, resource: {name: memory, target: {$one: [{type: Utilization, averageUtilization: *seconds}, &average {type: AverageValue, averageValue: *amount}]}}}
              - {type: ContainerResource, containerResource: {name: {$one: [cpu], $odd: [gpu]}, container: web, target: *average}}
              - {type: {$one: [Pods], $odd: [External, Pod]}, pods: {metric: *metric, target: *average}}
              - {type: External, external: {metric: *metric, target: &target {$one: [*average, {type: Value, value: *amount}], $odd: [{type: Value, value: "1", averageValue: "1"}, {type: Utilization, averageUtilization: 5}]}}}
              - {type: Object, object: {metric: *metric, target: *target, describedObject: {apiVersion?: {$one: [v1], $odd: [a/b/c]}, kind: Service, name: web}}}
    - replicas: {min: 1, max: 4, behavior: {scaleUp?: *scaling, scaleDown: *scaling}}
    - strategy: {$one: [{type: Recreate}, {rollingUpdate: {maxSurge?: *pace, maxUnavailable?: *pace}}, {rollingUpdate: {maxSurge: 0, maxUnavailable: *pace}}]}
      progressDeadlineSeconds?: *seconds
    - &stateful
      replicas: 2
      strategy: null
      progressDeadlineSeconds: null
      stateful:
        enabled: true
        partition?: *seconds
        volumeClaimTemplates:
          - name: {$one: [data], $odd: [pg_data, Data, a.b, tmp, cm-data, 1st]}
            mountPath: {$one: [/data], $odd: [/tmp, /keys, data, /a/../b]}
            $one: [{}, {subPath: *path}, {labels: *labels}, {annotations: *annotations}]
            spec:
              accessModes: {$one: [[ReadWriteOnce], [ReadWriteOncePod], [ReadWriteOnce, ReadOnlyMany]], $odd: [[RWO], [ReadWriteOncePod, ReadWriteOnce]]}
              resources: {requests: {storage: {$one: [1Gi], $odd: [0, 1GB, 10m, 10, -1Gi]}}}
              $one:
                - {storageClassName: *name}
                - {volumeAttributesClassName: *name}
                - {volumeMode: {$one: [Block, Filesystem], $odd: [block]}}
                - {selector: {matchLabels: *labels}}
                - selector:
                    matchExpressions:
                      - {key: *label-key, $one: [{operator: In, values: [*label-value]}, {operator: {$one: [Exists], $odd: [In, Gt]}}], $odd: [{operator: Exists, values: [a]}]}
                - {dataSource: &source {$one: [{kind: PersistentVolumeClaim, name: old}, {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: old}]}}
                - {dataSourceRef: {<<: *source, namespace?: {$one: [other], $odd: [a.b]}}}
              $odd: [{dataSource: *source, dataSourceRef: {<<: *source, namespace?: other}}]
    - *stateful

SKIPJob:
  apiVersion: skiperator.kartverket.no/v1beta1
  base: {image: "registry.example/app:1.0"}
  features:
    - job: {activeDeadlineSeconds?: *seconds, backoffLimit?: *seconds, ttlSecondsAfterFinished?: *seconds, suspend?: true}
      restartPolicy?: OnFailure
    - &cron
      cron:
        schedule:
          $one: ["0 3 * * *", "*/5 1-4,22 ? JAN-jun mon-fri", "@daily", "@every 1h30m", "5/15 * 31 12 0"]
          $odd: ["0 3 * * 7", "60 * * * *", "0 24 * * *", "0 0 0 * *", "0 0 * 13 *", "0 3 * *", "0 0 3 * * *", "@nightly", "@reboot",
            "@every 1d", "@every -1s", "@Daily", "TZ=UTC 0 3 * * *", "CRON_TZ=UTC @daily", "*/0 * * * *", "5-1 * * * *", "0 0 L * *",
            "0 0 * * 1#2", "0 0 * * fri-sun", "0 0 * * monday", "1,,2 * * * *", "*-5 * * * *", "1-2-3 * * * *", "1/2/3 * * * *",
            " 0  3 * * * ", "+5 * * * *", "-5 * * * *", "*/100 * * * *", ", * * * *"]
        timeZone?: {$one: [Europe/Oslo, UTC, America/Argentina/Salta, Etc/GMT+1], $odd: [europe/oslo, Oslo, CET, CEST, Local, "+01:00", UTC+1, Europe, Europe/Bergen]}
        allowConcurrency?: {$one: [Forbid], $odd: [false, forbid]}
        startingDeadlineSeconds?: *seconds
    - *cron
    - *cron
    - *cron

Routing:
  apiVersion: skiperator.kartverket.no/v1alpha1
  base:
    hostname: *ingress
    routes:
      $some:
        - pathPrefix: {$one: [/api, /api/v1/], $odd: [api, "/api/*", "/a b", /a//b, /a/../b, "/a%2Fb", "/a%zz", "/a#b", "/a?b", /æ, /a/.]}
          targetApp: {$one: [target], $odd: [missing, Target, target.other]}
          port?: {$one: [8080], $odd: [0, 80, 15020, 70000]}
          rewriteUri?: true
        - {pathPrefix: /, targetApp: target}
  features:
    - {routingProvider: *provider}
    - {redirectToHTTPS: false}
    - {hostname: shop.example.com, routingProvider: Standard, ownership: Shared}

names:
  $one: [web]
  $odd: [3d-viewer, Web, my_app, web.v2, web-, w, aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa,
    aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa, aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa,
    aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa,
    aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa]
