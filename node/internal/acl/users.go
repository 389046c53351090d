package acl

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
)

// DefaultName is that of the user whom a connection has until it logs in as another.
const DefaultName = "default"

// User is what a connection has logged in as. Its rules change under its connections.
type User struct {
	Name  string
	Rules *Rules
}

// Removed reports whether the user has been deleted, and so may do nothing.
func (u *User) Removed() bool { return u.Rules == nothing }

// Definitions is users' rules by name. One that is handed on is not changed again.
type Definitions map[string]*Rules

// Names lists the users in order.
func (d Definitions) Names() []string { return slices.Sorted(maps.Keys(d)) }

// Lines spells each user as ACL LIST and a file have it.
func (d Definitions) Lines() []string {
	lines := d.Names()
	for i, name := range lines {
		lines[i] = "user " + name + " " + d[name].Spelled()
	}
	return lines
}

// Digest is short, and the same wherever the users are, in whatever order they and their passwords were given.
func (d Definitions) Digest() string {
	hash := sha256.New()
	for _, name := range d.Names() {
		hash.Write([]byte(name + " " + d[name].spell(slices.Sorted(slices.Values(d[name].PasswordHashes()))) + "\n"))
	}
	return hex.EncodeToString(hash.Sum(nil)[:4])
}

// WithDefault returns the definitions with a default user. Unless they have their own, it may
// do anything once it has given the password, if there is one.
func (d Definitions) WithDefault(password string) Definitions {
	all := Definitions{DefaultName: Everything.WithOnlyPassword(password)}
	maps.Copy(all, d)
	return all
}

// Users is a node's users.
type Users struct {
	// Default always exists.
	Default *User
	byName  map[string]*User
	version uint64
}

// NewUsers returns a table with only the default user, who needs no password.
func NewUsers() *Users {
	u := &User{Name: DefaultName, Rules: Everything}
	return &Users{Default: u, byName: map[string]*User{DefaultName: u}}
}

// Find returns nil if there is no such user.
func (u *Users) Find(name []byte) *User { return u.byName[string(name)] }

// LogIn returns the user, or nil if the name or password is wrong or the user is off.
func (u *Users) LogIn(name, password []byte) *User {
	found := u.Find(name)
	if found == nil {
		nothing.Admits(password) // so that the time does not tell which names exist
	} else if found.Rules.Admits(password) {
		return found
	}
	return nil
}

// Version grows with every change.
func (u *Users) Version() uint64 { return u.version }

// Definitions returns a copy, which later changes leave alone.
func (u *Users) Definitions() Definitions {
	d := make(Definitions, len(u.byName))
	for name, user := range u.byName {
		d[name] = user.Rules
	}
	return d
}

// Set adds or changes a user, and reports whether its connections may have lost a permission.
func (u *Users) Set(name string, rules *Rules) (narrowed bool) {
	u.version++
	user := u.byName[name]
	if user == nil {
		u.byName[name] = &User{Name: name, Rules: rules}
		return false
	}
	narrowed = !rules.unrestricted && rules.permissions != user.Rules.permissions
	user.Rules = rules
	return narrowed
}

// Remove deletes a user other than the default one, and reports whether there was one.
func (u *Users) Remove(name string) bool {
	user := u.byName[name]
	if user == nil || user == u.Default {
		return false
	}
	u.version++
	user.Rules = nothing
	delete(u.byName, name)
	return true
}

// Change is what Replace did. The names are in order.
type Change struct {
	Added, Changed, Removed []string
	// Narrowed means that some connections may have lost a permission.
	Narrowed bool
}

// Replace makes the users those that are defined, among whom the default one must be.
// The connections of a user that is defined again stay logged in.
func (u *Users) Replace(defined Definitions) (c Change) {
	for _, name := range u.Definitions().Names() {
		if defined[name] == nil && u.Remove(name) {
			c.Removed, c.Narrowed = append(c.Removed, name), true
		}
	}
	for _, name := range defined.Names() {
		switch old := u.byName[name]; {
		case old == nil:
			c.Added = append(c.Added, name)
		case old.Rules.equal(defined[name]):
			continue
		default:
			c.Changed = append(c.Changed, name)
		}
		c.Narrowed = u.Set(name, defined[name]) || c.Narrowed
	}
	return c
}

func (r *Rules) equal(other *Rules) bool {
	return r.permissions == other.permissions && slices.Equal(r.passwords, other.passwords) &&
		r.enabled == other.enabled && r.noPassword == other.noPassword && r.skipsSanitizing == other.skipsSanitizing
}
