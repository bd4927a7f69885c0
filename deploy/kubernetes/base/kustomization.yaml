apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [tabserve.yaml]
images:
  - name: tabserve
    newName: tabserve # your registry's name for the image
    newTag: 0.4.0
