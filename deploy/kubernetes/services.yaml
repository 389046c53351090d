# For pub/sub clients, which may use any node.
apiVersion: v1
kind: Service
metadata:
  name: grapevine
  labels:
    app.kubernetes.io/name: grapevine
spec:
  selector:
    app.kubernetes.io/name: grapevine
  ports:
    - {name: redis, port: 6379, targetPort: redis, protocol: TCP}
---
# Resolves to every pod, for joining and scraping. It also gives each pod a name, such
# as grapevine-0.grapevine-mesh, for clients that use keys.
apiVersion: v1
kind: Service
metadata:
  name: grapevine-mesh
  labels:
    app.kubernetes.io/name: grapevine
spec:
  clusterIP: None
  # Lets pods that start together find each other before they take clients. A pod retries
  # this name for the few seconds of its start-up wait. If DNS takes longer to list the
  # others, the pod turns ready alone and joins them once it does.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: grapevine
  ports:
    - {name: redis, port: 6379, targetPort: redis, protocol: TCP}
    - {name: mesh-tcp, port: 7946, targetPort: mesh-tcp, protocol: TCP}
    - {name: mesh-udp, port: 7946, targetPort: mesh-udp, protocol: UDP}
    - {name: http, port: 8379, targetPort: http, protocol: TCP}
