// Package oncall tests the commands and programs of docs/on-call.md, against redis-server where it has them too.
package oncall
