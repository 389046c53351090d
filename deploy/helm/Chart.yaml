apiVersion: v2
name: grapevine
description: A Redis-compatible pub/sub gateway, with keys that its nodes can share
type: application
version: 0.1.0
# The pause before a pod stops is a sleep action, which older versions lack.
kubeVersion: ">=1.30.0-0"
