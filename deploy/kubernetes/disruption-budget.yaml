apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: grapevine
  labels:
    app.kubernetes.io/name: grapevine
spec:
  maxUnavailable: 1
  # A pod that serves nobody should not block the drain of its host.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: grapevine
