# Records every decision on a volume. To keep the models on a volume too, replace ../base by ../volume.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, claim.yaml]
patches:
  - path: mount.yaml
