# Runs `grapevine recover` on the volume of a stopped voter; see docs/shared-keys.md. It is not part
# of the kustomization. Name your image, and the claim of the voter that still has the keys.
apiVersion: v1
kind: Pod
metadata:
  name: grapevine-recover
spec:
  restartPolicy: Never
  enableServiceLinks: false
  automountServiceAccountToken: false
  securityContext:
    runAsNonRoot: true
    seccompProfile:
      type: RuntimeDefault
  containers:
    - name: recover
      image: grapevine:local
      args: [recover]
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
      volumeMounts:
        - {name: data, mountPath: /data}
  volumes:
    - name: data
      persistentVolumeClaim:
        claimName: data-grapevine-0
