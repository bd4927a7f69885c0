apiVersion: apps/v1
kind: Deployment
metadata:
  name: tabserve
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: tabserve }
  template:
    spec:
      securityContext:
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch # otherwise each new pod opens the old files to the group
      containers:
        - name: tabserve
          env:
            - { name: TABSERVE_DECISION_LOG, value: /decisions }
          volumeMounts:
            - { name: decisions, mountPath: /decisions }
      volumes:
        - name: decisions
          persistentVolumeClaim: { claimName: tabserve-decisions }
