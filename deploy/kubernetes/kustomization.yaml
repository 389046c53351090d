# Create the Secret named grapevine first, as docs/deploying.md shows.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - statefulset.yaml
  - services.yaml
  - disruption-budget.yaml
  - network-policy.yaml

# Name the image that you built and pushed.
images:
  - name: grapevine
    newName: grapevine
    newTag: local
