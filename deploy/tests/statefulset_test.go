package tests

import (
	"strconv"
	"strings"
	"testing"
)

func TestStatefulSetScalesAndReplacesPodsUnderLoad(t *testing.T) {
	forEach(t, withOwnKeys, scaleAndReplace)
}

func scaleAndReplace(t *testing.T, m manifests) {
	k, load := newKubelet(t, m), newTraffic(t)
	pods, clients := make([]*pod, 5), make([]*nodeClients, 5)
	// Clients arrive as soon as the probes pass, without waiting for the mesh.
	start := func(ordinals ...int) {
		for i, p := range k.start(ordinals...) {
			pods[ordinals[i]], clients[ordinals[i]] = p, load.attach(p.endpoint)
		}
	}
	check := func(step string, replicas int) {
		t.Log(step)
		var nodes []endpoint
		for _, p := range pods[:replicas] {
			nodes = append(nodes, p.endpoint)
		}
		load.check()
		awaitMesh(t, nodes...)
		if reply := nodes[0].dial(t).Do("PUBSUB", "NUMSUB", loadChannel); reply.Field(loadChannel).Text != strconv.Itoa(replicas) {
			t.Fatalf("with %d pods, NUMSUB is %s", replicas, reply)
		}
	}
	replace := func(ordinal int) {
		old := pods[ordinal]
		k.sandbox() // some other pod takes the address that came free
		start(ordinal)
		if pods[ordinal].ip == old.ip {
			t.Fatalf("%s came back on %s", old.name, old.ip)
		}
		pods[ordinal].dial(t).Check(`"`+old.name+`"`, "GET", "owner")
	}

	start(0, 1, 2)
	check("three pods", 3)
	for _, p := range pods[:3] {
		p.dial(t).Check("+OK", "SET", "owner", p.name)
	}
	if reply := pods[0].connect(t).Do("GET", "owner"); !reply.IsError("NOAUTH") {
		t.Errorf("without the password: got %s", reply)
	}
	if table := docker(t, "exec", pods[0].node, "grapevine", "status"); strings.Count(table, "alive") != 2 {
		t.Errorf("grapevine status printed:\n%s", table)
	}
	k.checkOptions(pods[:3])

	start(3, 4)
	check("scaled up", 5)

	load.expectEnd(clients[3], false)
	load.expectEnd(clients[4], false)
	k.delete(pods[3], pods[4])
	load.awaitEvent(clients[0], "leave", clients[3])
	load.awaitEvent(clients[0], "leave", clients[4])
	check("scaled down", 3)

	load.expectEnd(clients[0], false)
	k.delete(pods[0])
	replace(0)
	check("a deleted pod is replaced", 3)
	load.checkNoGaps()

	lost := clients[1]
	load.expectEnd(lost, true)
	k.destroy(pods[1])
	replace(1)
	load.awaitEvent(clients[0], "gap", lost)
	load.awaitEvent(clients[2], "gap", lost)
	check("a lost pod is replaced", 3)
}
