apiVersion: apps/v1
kind: Deployment
metadata:
  name: tabserve
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: tabserve }
  template:
    spec:
      containers:
        - name: tabserve
          volumeMounts:
            - { name: models, mountPath: /models, readOnly: true }
      volumes:
        - name: models
          persistentVolumeClaim: { claimName: tabserve-models, readOnly: true }
