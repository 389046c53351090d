# The manifests of ../kubernetes, with the first three pods as voters on one keyspace. Further
# replicas are gateways. The image is named there.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

# Its disruption budget lets one pod go at a time, however many there are, which keeps a majority.
resources:
  - ../kubernetes

patches:
  - path: statefulset.yaml
  # Two voters on one host would be lost together.
  - target: {kind: StatefulSet, name: grapevine}
    patch: |
      - {op: replace, path: /spec/template/spec/topologySpreadConstraints/0/whenUnsatisfiable, value: DoNotSchedule}
