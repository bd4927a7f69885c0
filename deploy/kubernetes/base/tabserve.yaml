# Serves the models that are baked into the image.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tabserve
spec:
  # No replica count: the autoscaler owns it.
  selector:
    matchLabels: { app.kubernetes.io/name: tabserve }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels: { app.kubernetes.io/name: tabserve }
    spec:
      # Otherwise the Service below sets TABSERVE_PORT=tcp://..., which the server reads as its own option.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: tabserve }
      containers:
        - name: tabserve
          image: tabserve:0.4.0
          ports:
            - { name: http, containerPort: 8000 }
          env:
            # No pod starts until this secret exists, so the API is never open by accident.
            - name: TABSERVE_API_KEYS
              valueFrom:
                secretKeyRef: { name: tabserve, key: api-keys }
          resources:
            requests: { cpu: 500m, memory: 256Mi }
            limits: { cpu: "1", memory: 1Gi }
          startupProbe:
            httpGet: { path: /health/live, port: http }
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /health/ready, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /health/live, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            # Keeps accepting requests until the Service has stopped sending them.
            preStop:
              exec:
                command: [sleep, "5"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: tmp
          emptyDir: { sizeLimit: 256Mi }
---
apiVersion: v1
kind: Service
metadata:
  name: tabserve
spec:
  selector: { app.kubernetes.io/name: tabserve }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: tabserve
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: tabserve }
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 80 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tabserve
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: tabserve }
