apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "grapevine.metadata" (list . "" dict) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "grapevine.selector" . | nindent 6 }}
