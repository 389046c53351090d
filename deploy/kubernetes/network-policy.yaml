apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: grapevine
  labels:
    app.kubernetes.io/name: grapevine
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: grapevine
  policyTypes: [Ingress, Egress]
  ingress:
    # The mesh: only the nodes themselves.
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: grapevine
      ports:
        - {port: 7946, protocol: TCP}
        - {port: 7946, protocol: UDP}
    # Clients: this namespace, and those labelled grapevine-client=true.
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels:
              grapevine-client: "true"
      ports:
        - {port: 6379, protocol: TCP}
    # Metrics and the status page: this namespace, and the one named monitoring.
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - {port: 8379, protocol: TCP}
  egress:
    - to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: grapevine
      ports:
        - {port: 7946, protocol: TCP}
        - {port: 7946, protocol: UDP}
    # DNS, wherever the cluster runs it.
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
