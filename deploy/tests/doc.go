// Package tests checks the image, docker-compose.yml and the Kubernetes
// manifests. It is a module of its own, to keep Kubernetes' libraries out of
// the program's go.mod.
package tests
