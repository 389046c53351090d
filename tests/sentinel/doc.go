// Package sentinel tests the Sentinel port on real processes, with real clients and against a real Sentinel.
// The tests with redis-py and Celery are in tests/frameworks.
package sentinel
