package rdb

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
)

// Feature is something of Redis that a node cannot hold.
type Feature string

// The features, as an error names them.
const (
	FieldDeadlines Feature = "deadlines on hash fields"
	Modules        Feature = "modules"
	Functions      Feature = "functions"
	HighDatabases  Feature = "databases past the last"
)

// Unsupported is the error for sound content that needs a Feature.
type Unsupported struct {
	Feature Feature
	// Detail says which field, module type, library, database or command needs it.
	Detail string
	// Key is the name of the key that holds the content, if one does.
	Key string
}

func (u *Unsupported) Error() string {
	return fmt.Sprintf("%s are not supported (%s)", u.Feature, u.Detail)
}

// Skip says how to pass over unsupported content. A key of a module's type is
// left out. A hash keeps its fields, and loses their deadlines.
type Skip struct {
	// Note hears of each key, module or library that is affected.
	Note func(*Unsupported)
	// Now is the Unix millisecond before which a field has expired, and is left out.
	Now int64
}

func (r *reader) unsupported(feature Feature, detail string) {
	content := &Unsupported{Feature: feature, Detail: detail, Key: r.entry.Key.Name}
	if r.skip == nil {
		r.fail(content)
	} else if r.err == nil {
		r.skip.Note(content)
	}
}

// function reads a library's code, whose first line names it.
func (r *reader) function() {
	firstLine, _, _ := bytes.Cut(r.blob(), []byte("\n"))
	r.unsupported(Functions, fmt.Sprintf("library %.100q", firstLine))
}

// moduleValue leaves r.entry an empty collection, which is not restored.
func (r *reader) moduleValue() {
	r.entry.Type = List
	r.unsupported(Modules, "a value of type "+r.moduleData())
}

func (r *reader) moduleState() { r.unsupported(Modules, "the state of type "+r.moduleData()) }

// moduleData reads the name of a module's type, and passes over the tagged fields that follow it.
func (r *reader) moduleData() (name string) {
	const end, signedInt, unsignedInt, float, double, text = 0, 1, 2, 3, 4, 5
	id := r.length()
	for tag := r.length(); tag != end; tag = r.length() {
		switch tag {
		case signedInt, unsignedInt:
			r.length()
		case float:
			r.take(4)
		case double:
			r.take(8)
		case text:
			r.blob()
		default:
			r.fail(fmt.Errorf("unknown tag %d in a module's data", tag))
		}
	}
	// Nine letters of six bits each come before ten bits of version.
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	for shift := 58; shift >= 10; shift -= 6 {
		name += string(letters[id>>shift&63])
	}
	return name
}

// timedHash reads a hash whose fields may have deadlines. One in which none has loads as any other.
func (r *reader) timedHash(layout byte) {
	noted := false
	add := func(field, value string, deadline int64) {
		if deadline > 0 && !noted {
			noted = true
			r.unsupported(FieldDeadlines, fmt.Sprintf("field %.100q", field))
		}
		if deadline <= 0 || r.skip != nil && deadline >= r.skip.Now {
			r.add(Element{Name: field, Value: value})
		}
	}
	earliest := int64(1)
	if layout == layoutTimedHash || layout == layoutTimedHashListpack {
		earliest = int64(r.uint64())
	}
	switch {
	case r.version == valkeyVersion && layout == layoutValkeyTimedHash:
		r.repeat(Hash, func() { add(r.text(), r.text(), int64(r.uint64())) })
	case r.version == valkeyVersion:
		r.fail(fmt.Errorf("unknown type %d", layout))
	case layout == layoutTimedHash || layout == layoutEarlyTimedHash:
		r.repeat(Hash, func() {
			// Zero is no deadline, and one is the earliest.
			deadline := int64(r.length())
			if deadline != 0 {
				deadline += earliest - 1
			}
			add(r.text(), r.text(), deadline)
		})
	default:
		r.timedListpack(add)
	}
}

func (r *reader) timedListpack(add func(field, value string, deadline int64)) {
	r.entry.Type = Hash
	items, err := unpackListpack(r.blob())
	r.fail(err)
	for ; len(items) >= 3; items = items[3:] {
		deadline, err := strconv.ParseInt(items[2], 10, 64)
		if err != nil {
			break
		}
		add(items[0], items[1], deadline)
	}
	if len(items) > 0 {
		r.fail(errors.New("a field lacks its value or its deadline"))
	}
}
