# A made-up lending library, with one of most things that `import` reads.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: desk
  labels: {app: desk, part-of: library, tier: front}
spec:
  selector:
    matchLabels: {app: desk}
  progressDeadlineSeconds: 120
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels: {app: desk, part-of: library, team: loans}
      annotations: {example.com/owner: loans}
    spec:
      serviceAccountName: desk
      priorityClassName: skip-high
      terminationGracePeriodSeconds: 45
      nodeSelector: {pool: general}
      tolerations:
        - {key: spot, operator: Exists, effect: NoSchedule}
      securityContext: {runAsUser: 1000, runAsGroup: 2000, fsGroup: 3000, runAsNonRoot: true}
      initContainers:
        - name: migrate
          image: registry.example/migrate:1.0
          args: [--database=postgres://ledger-0.ledger/loans]
          securityContext: &hardened
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
        - name: shipper
          image: registry.example/shipper:1.0
          restartPolicy: Always
          securityContext: {<<: *hardened, runAsUser: 1001}
          ports:
            - {name: health, containerPort: 2020}
          startupProbe:
            tcpSocket: {port: health}
      containers:
        - name: desk
          image: registry.example/desk:1.0
          command: [/desk]
          args: [serve, "yes", "0644"]
          securityContext: *hardened
          ports:
            - {name: web, containerPort: 8080}
            - {name: admin, containerPort: 9090}
          env:
            - {name: CATALOGUE, value: "catalogue:50"}
            - {name: COVERS, value: "https://covers.example.com/v1"}
            - name: TOKEN
              valueFrom:
                secretKeyRef: {name: tokens, key: desk}
          envFrom:
            - configMapRef: {name: desk}
          resources:
            requests: {cpu: 0.5, memory: 128Mi}
            limits: {memory: 256Mi}
          readinessProbe:
            httpGet:
              path: /ready
              port: web
              httpHeaders:
                - {name: X-Probe, value: ready}
            periodSeconds: 5
          livenessProbe:
            exec:
              command: [/desk, alive]
            initialDelaySeconds: 7
            failureThreshold: 4
          volumeMounts:
            - {name: keys, mountPath: /keys, readOnly: true}
            - {name: cache, mountPath: /cache}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: keys
          secret:
            secretName: tokens
            defaultMode: 0440
            items:
              - {key: desk, path: token}
        - {name: cache, emptyDir: {}}
        - {name: scratch, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata: {name: desk}
spec:
  selector: {app: desk}
  ports:
    - {name: http, port: 80, targetPort: web}
    - {name: admin, port: 90, targetPort: 9090, appProtocol: http}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: desk
  annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/desk"}
imagePullSecrets:
  - name: registry-login
---
apiVersion: v1
kind: ConfigMap
metadata: {name: desk}
data: {MAIL: "smtp.example.com:587"}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: desk}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: desk}
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
    - type: Pods
      pods:
        metric: {name: open_loans}
        target: {type: AverageValue, averageValue: 30}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 600}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: desk}
spec:
  minAvailable: 50%
  selector:
    matchLabels: {app: desk}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: catalogue}
spec:
  selector:
    matchLabels: {component: catalogue}
  template:
    metadata:
      labels: {component: catalogue}
    spec:
      containers:
        - name: server
          image: registry.example/catalogue:1.0
          env:
            - {name: SERVICE, value: catalogue}
            - {name: DB_HOST, value: ledger}
          readinessProbe:
            grpc: {port: 5050}
---
apiVersion: v1
kind: Service
metadata: {name: catalogue}
spec:
  selector: {component: catalogue}
  ports:
    - {port: 50, targetPort: 5050}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reminders}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: reminders}
  template:
    metadata:
      labels: {app: reminders}
    spec:
      containers:
        - name: reminders
          image: registry.example/reminders:1.0
          args: [--desk, "http://desk/loans"]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: ledger}
spec:
  serviceName: ledger
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: ledger}
  template:
    metadata:
      labels: {app: ledger}
    spec:
      containers:
        - name: ledger
          image: registry.example/ledger:1.0
          ports:
            - containerPort: 5432
          volumeMounts:
            - {name: data, mountPath: /data, subPath: live}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        storageClassName: fast
        resources:
          requests: {storage: 1Gi}
---
apiVersion: v1
kind: Service
metadata: {name: ledger}
spec:
  clusterIP: None
  selector: {app: ledger}
  ports:
    - {name: tcp-sql, port: 5432}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: fines}
spec:
  schedule: "0 3 * * *"
  timeZone: Europe/Oslo
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: fines
              image: registry.example/fines:1.0
              env:
                - {name: ADMIN, value: "http://desk:90"}
---
apiVersion: batch/v1
kind: Job
metadata: {name: seed}
spec:
  activeDeadlineSeconds: 300
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: seed, image: "registry.example/seed:1.0"}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: library}
spec:
  tls:
    - hosts: [desk.example.com, staff.example.com]
  rules:
    - host: desk.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: desk, port: {number: 80}}
    - host: staff.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: desk, port: {name: http}}
          - path: /admin
            pathType: Prefix
            backend:
              service: {name: desk, port: {name: admin}}
