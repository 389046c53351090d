package acl

// Reason is why a user was refused. Where selectors refuse for different reasons, the highest is given.
type Reason uint8

// The reasons.
const (
	Permitted Reason = iota
	DeniedCommand
	DeniedKey
	DeniedLogin
	DeniedChannel
)

func (r Reason) String() string { return [...]string{"", "command", "key", "auth", "channel"}[r] }

// Place is where a refused command stood.
type Place uint8

// The places.
const (
	AtTopLevel Place = iota
	InTransaction
	InScript
)

func (p Place) String() string { return [...]string{"toplevel", "multi", "lua"}[p] }

// Denial is a refusal. The zero value is none.
type Denial struct {
	Reason Reason
	// Object is the command, key or channel, or the start of a long one.
	Object string
}

// maxObject bounds what a denial keeps of a name that a client chose.
const maxObject = 1024

// Deny returns the refusal of a key or channel.
func Deny(reason Reason, name []byte) Denial {
	return Denial{reason, string(name[:min(len(name), maxObject)])}
}

// Brief words the denial for the client, as Redis 7.2 does.
func (d Denial) Brief(user string) string {
	if d.Reason == DeniedCommand {
		return d.Full(user)
	}
	return "No permissions to access a " + d.Reason.String()
}

// Full also names the key or channel.
func (d Denial) Full(user string) string {
	verb := "access"
	if d.Reason == DeniedCommand {
		verb = "run"
	}
	return "User " + user + " has no permissions to " + verb + " the '" + d.Object + "' " + d.Reason.String()
}

// SinceQueued words the denial of a command that was permitted when it joined a transaction.
func (d Denial) SinceQueued() string {
	return "ACLs rules changed between the moment the transaction was accumulated and the EXEC call. " +
		"This command is no longer allowed for the following reason: no permission to " + [...]string{
		DeniedCommand: "execute the command or subcommand",
		DeniedKey:     "touch the specified keys",
		DeniedChannel: "access one of the channels used as arguments",
	}[d.Reason]
}
