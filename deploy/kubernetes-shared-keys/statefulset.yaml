apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: grapevine
spec:
  template:
    spec:
      containers:
        - name: grapevine
          env:
            - name: GRAPEVINE_SHARED_KEYS
              value: grapevine-0,grapevine-1,grapevine-2
          # A new pod is not ready until it votes again and has caught up, so neither an update nor
          # a drain takes the next voter before that. Without a leader it passes: pub/sub needs none.
          startupProbe:
            httpGet: {path: /startupz, port: http}
            # Time to find the leader, if there is one.
            initialDelaySeconds: 10
            periodSeconds: 2
            timeoutSeconds: 2
            # An hour to load or copy the keys.
            failureThreshold: 1800
