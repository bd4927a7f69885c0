# Serves the models on a shared volume instead, so that they can change without a new image.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, claim.yaml]
patches:
  - path: mount.yaml
