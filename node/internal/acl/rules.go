package acl

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"slices"
	"strings"
)

type passwordHash [sha256.Size]byte

// Rules is how a user logs in, and what it may do.
type Rules struct {
	unrestricted bool
	selectors    []Selector // the first is the user's own

	enabled, noPassword bool
	passwords           []passwordHash
	skipsSanitizing     bool // kept only to be listed: a node always checks what it restores

	permissions string // the selectors, spelled
	patterns    int
}

// Everything is the rules of a user who needs no password and may do anything.
var Everything = (&Rules{
	enabled: true, noPassword: true,
	selectors: []Selector{{commands: everyCommand, fromAll: true, allKeys: true, allChannels: true}},
}).finish()

// nothing is the rules of a user who has been removed.
var nothing = Editor{}.fresh().finish()

func (r *Rules) clone() *Rules {
	c := *r
	c.passwords, c.selectors = slices.Clone(r.passwords), make([]Selector, len(r.selectors))
	for i := range r.selectors {
		c.selectors[i] = r.selectors[i].clone()
	}
	return &c
}

// finish works out what follows from the selectors, which must not change afterwards.
func (r *Rules) finish() *Rules {
	r.unrestricted, r.patterns = false, 0
	spelled := make([]string, len(r.selectors))
	for i := range r.selectors {
		s := &r.selectors[i]
		r.unrestricted = r.unrestricted || s.allKeys && s.allChannels && s.commands == everyCommand
		r.patterns += len(s.keys) + len(s.channels)
		if spelled[i] = s.String(); i > 0 {
			spelled[i] = "(" + spelled[i] + ")"
		}
	}
	r.permissions = strings.Join(spelled, " ")
	return r
}

// Unrestricted reports whether every call is permitted.
func (r *Rules) Unrestricted() bool { return r.unrestricted }

// Selectors returns the user's own permissions and then those in parentheses, for reading only.
func (r *Rules) Selectors() []Selector { return r.selectors }

// Patterns counts the patterns with which each key or channel of a call may be compared.
func (r *Rules) Patterns() int { return r.patterns }

// HasChannel reports whether any selector has a channel or pattern, so that a subscription to it may stay.
func (r *Rules) HasChannel(name []byte, isPattern bool) bool {
	for i := range r.selectors {
		if r.selectors[i].HasChannel(name, isPattern) {
			return true
		}
	}
	return false
}

// Publishes is a quick check of a command that names one channel and no key. If it reports false, the call may
// still be permitted by its first argument.
func (r *Rules) Publishes(id CommandID, channel []byte) bool {
	head := headOf(channel)
	for i := range r.selectors {
		s := &r.selectors[i]
		if !s.commands.has(id) {
			continue
		}
		for j := range s.channels {
			if s.channels[j].matches(channel, head) {
				return true
			}
		}
		if s.allChannels {
			return true
		}
	}
	return false
}

// NoPassword reports whether any password is right.
func (r *Rules) NoPassword() bool { return r.noPassword }

// Open reports whether anybody can log in.
func (r *Rules) Open() bool { return r.enabled && r.noPassword }

// Admits reports whether the user may log in with a password. It compares digests, so that
// its time tells nothing of the passwords.
func (r *Rules) Admits(password []byte) bool {
	given, matches := sha256.Sum256(password), 0
	for _, hash := range r.passwords {
		matches |= subtle.ConstantTimeCompare(hash[:], given[:])
	}
	return r.enabled && (r.noPassword || matches == 1)
}

// WithOnlyPassword returns the rules with one password or, if it is empty, with none needed.
func (r *Rules) WithOnlyPassword(password string) *Rules {
	c := *r
	if c.noPassword, c.passwords = password == "", nil; password != "" {
		c.passwords = []passwordHash{sha256.Sum256([]byte(password))}
	}
	return &c
}

// Flags lists the rules that are neither passwords nor permissions.
func (r *Rules) Flags() []string {
	flags := []string{"off"}
	if r.enabled {
		flags[0] = "on"
	}
	if r.noPassword {
		flags = append(flags, "nopass")
	}
	if r.skipsSanitizing {
		return append(flags, "skip-sanitize-payload")
	}
	return append(flags, "sanitize-payload")
}

// PasswordHashes lists the SHA-256 of each password, in hexadecimal.
func (r *Rules) PasswordHashes() []string {
	hashes := make([]string, len(r.passwords))
	for i, hash := range r.passwords {
		hashes[i] = hex.EncodeToString(hash[:])
	}
	return hashes
}

// Permissions spells the rules on commands, keys and channels. It holds no secret.
func (r *Rules) Permissions() string { return r.permissions }

// Spelled returns rules that make these, with the hashes of the passwords.
func (r *Rules) Spelled() string { return r.spell(r.PasswordHashes()) }

func (r *Rules) spell(hashes []string) string {
	words := r.Flags()
	for _, hash := range hashes {
		words = append(words, "#"+hash)
	}
	return strings.Join(append(words, r.permissions), " ")
}
