// Package tests checks the image, docker-compose.yml, the Kubernetes manifests,
// the Helm chart and the release archives. It is a module of its own, to keep
// Kubernetes' libraries out of the program's go.mod.
package tests
