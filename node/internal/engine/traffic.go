package engine

// Totals counts what a client has sent. Its outbox counts what it is sent.
type Totals struct {
	// Input is the bytes of its commands.
	Commands, Input uint64
	// Published includes the messages of its scripts and the keyspace events of its writes.
	Published uint64
}
