# The image that you built and pushed.
image:
  repository: grapevine
  tag: local
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 3

# The name of the StatefulSet and the clients' Service. By default it comes from the release's.
fullnameOverride: ""

auth:
  # A Secret with the keys password and cluster-key. Use one with tools that render the chart
  # without asking the cluster, as Argo CD and `helm template` do: each run would make new values.
  existingSecret: ""
  # Without one, whichever of these is empty is made up at the first install. Upgrades and
  # uninstalls keep it.
  password: ""
  clusterKey: ""

# Running pods pick up a change of the users. Unless one is named default, the password guards that user.
users:
  # Names with their ACL rules, such as
  #   orders: on >secret ~orders:* &orders.* +@all -@dangerous
  rules: {}
  # Or a Secret whose key users.acl is an ACL file.
  existingSecret: ""

sharedKeys:
  enabled: false
  # The first pods vote, and further replicas are gateways. Once the cluster is founded,
  # leave this as it is and use MESH VOTERS.
  voters: 3

# Replaces the plain ports for clients and HTTP. Running pods pick up a renewed certificate.
tls:
  enabled: false
  # A Secret with tls.crt, tls.key and ca.crt, as cert-manager writes it. Only the check of
  # clients' certificates and the ServiceMonitor need ca.crt.
  existingSecret: ""
  # none, optional or required.
  clientCertificates: none

# Sends Sentinel clients to a pod, so they must run inside the cluster. With TLS they get the
# pod's name, and the certificate must cover *.NAME-mesh.NAMESPACE.svc.
sentinel:
  enabled: false
  port: 26379
  # A Secret whose key password guards this port, which otherwise has none.
  passwordSecret: ""

# Serves browsers, which show tokens, on port 8380 and a Service of its own, NAME-public.
# Pages of another origin need settings.http-allow-origin.
browsers:
  enabled: false
  # The secrets with which your backend signs, of 32 bytes or more. A change replaces the pods.
  tokenSecrets: []
  # Or a Secret whose key token-secret has them, one to a line. Restart the pods after a change.
  existingSecret: ""
  # Or, or as well, a Secret whose key token-keys has public keys as PEM or JWKS. Running pods pick up a change.
  keysSecret: ""
  service:
    type: ClusterIP
    port: 8380
    annotations: {}
  ingress:
    enabled: false
    className: ""
    host: ""
    # To share your app's host, list /ws, /subscribe, /publish, /presence and /grapevine.js.
    paths: [/]
    # A Secret with the host's certificate.
    tlsSecret: ""
    # They go over the chart's own, which keep streams open and tokens out of the access log in ingress-nginx.
    # Another controller must allow WebSockets, not buffer, and let a stream be quiet for 75 s.
    annotations: {}

# Any other setting of docs/settings.md, under the name of its flag.
settings:
  appendonly: "yes"
  maxmemory: 256mb

persistence:
  # Without it, a pod's keys end with the pod.
  enabled: true
  size: 2Gi
  # Empty for the cluster's default.
  storageClass: ""

resources:
  requests:
    cpu: 500m
    memory: 1Gi
  # No CPU limit: a throttled node slows the publishers of its peers.
  limits:
    memory: 1Gi

service:
  type: ClusterIP
  annotations: {}

# The mesh port is for the nodes alone, and they may reach only each other and DNS.
networkPolicy:
  enabled: true
  clientsFrom:
    - podSelector: {}
    - namespaceSelector:
        matchLabels:
          grapevine-client: "true"
  httpFrom:
    - podSelector: {}
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring
  # Who may reach the port for browsers, such as your ingress controller. Empty for everybody.
  browsersFrom: []

# For the Prometheus Operator. The job has the StatefulSet's name.
serviceMonitor:
  enabled: false
  # Those by which your Prometheus selects monitors.
  labels: {}
  interval: 15s
  # A Secret with the username and password of a user who may run INFO. By default
  # Prometheus gives the password of auth, which fails if the users include default.
  basicAuthSecret: ""
  # Fields of the operator's tlsConfig. By default ca is ca.crt of the TLS Secret, and serverName
  # is NAME.NAMESPACE.svc. Where client certificates are required, give cert and keySecret.
  tlsConfig: {}

# A PrometheusRule with the alerts of docs/operating.md, for this release's pods. It needs the ServiceMonitor.
alerts:
  enabled: false
  # Those by which your Prometheus selects rules.
  labels: {}

# A ConfigMap with the dashboard, and the labels by which Grafana's sidecar finds it.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
