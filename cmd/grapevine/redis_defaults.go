package main

// redisSaveRules are those of a Redis whose file has no save line.
const redisSaveRules = "3600 1 300 100 60 10000"

// followRedis keeps what a file promised to its author under Redis, where a node's
// defaults and further ports would lose data or let others in.
func (s *setup) followRedis() {
	// Shared keys are on disk anyway.
	if !s.given("save") && s.Keys && len(s.SharedKeys) == 0 {
		_ = s.Set("save", redisSaveRules)
		s.notes = append(s.notes, `the file has no save line, so snapshots follow Redis's rules, `+redisSaveRules+`; save "" turns them off`)
	}

	hasPassword := s.given("requirepass", "requirepass-file", "user", "aclfile")
	guarded := hasPassword || s.TLSPort != 0 && s.TLSAuthClients == "yes"
	meshed := s.given("join", "advertise", "gossip-bind", "cluster-key", "cluster-key-file", "shared-keys", "sentinel-port")
	// To Redis that line opens one port, which still asks who a client is. The mesh would not ask.
	if s.inFile("protected-mode") && !s.ProtectedMode && s.given("bind") && guarded && !meshed {
		s.GossipBind = "127.0.0.1"
		s.notes = append(s.notes, "the mesh listens on 127.0.0.1 alone, since without a cluster-key anyone who reached it could read every message; "+
			"set cluster-key or gossip-bind to let other machines join")
	}

	switch socketOnly := s.UnixSocket != "" && s.Port == 0 && s.TLSPort == 0; {
	case socketOnly && (!hasPassword || !s.given("cluster-key", "cluster-key-file")):
		s.notes = append(s.notes, "the HTTP and mesh ports are open although port is 0, and unixsocketperm does not guard them; "+
			"requirepass and cluster-key do")
	case !socketOnly && (hasPassword || !s.ProtectedMode) && !s.given("bind"):
		s.notes = append(s.notes, "the file has no bind line, so the node listens on 127.0.0.1 alone, where Redis would listen on every address")
	}
}
