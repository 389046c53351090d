package acl

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// Fault is what is wrong with a rule, in Redis's words.
type Fault string

// The faults.
const (
	faultSyntax        Fault = "Syntax error"
	faultUnknownName   Fault = "Unknown command or category name in ACL"
	faultSubcommandArg Fault = "Allowing first-arg of a subcommand is not supported"
	faultNoPassword    Fault = "The password you are trying to remove from the user does not exist"
	faultHash          Fault = "The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters"
	faultAfterAllKeys  Fault = "Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not have any effect. " +
		"Try 'resetkeys' to start with an empty list of patterns"
	faultAfterAllChannels Fault = "Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does not have any effect. " +
		"Try 'resetchannels' to start with an empty list of channels"
	// FaultUnmatched is that of a selector whose parenthesis is never closed.
	FaultUnmatched Fault = "Unmatched parenthesis in acl selector"
)

// RuleError is a rule that cannot be applied. Its message leaves out the rule, which may hold a password.
type RuleError struct {
	Rule string
	// Word is the index of the rule's first word.
	Word  int
	Fault Fault
}

func (e *RuleError) Error() string { return string(e.Fault) }

// Editor applies rules.
type Editor struct {
	Catalog *Catalog
	// AllChannels is what a new user or selector starts with: acl-pubsub-default.
	AllChannels bool
}

// Apply returns what the words make of some rules or, if those are nil, of a new user's. Any error is a *RuleError.
func (e Editor) Apply(old *Rules, words []string) (*Rules, error) {
	rules, err := joinSelectors(words)
	if err != nil {
		return nil, err
	}
	r := e.fresh()
	if old != nil {
		r = old.clone()
	}
	for _, rule := range rules {
		if rule.Fault = e.applyToUser(r, rule.Rule); rule.Fault != "" {
			return nil, &rule
		}
	}
	return r.finish(), nil
}

func (e Editor) fresh() *Rules { return &Rules{selectors: []Selector{{allChannels: e.AllChannels}}} }

// joinSelectors makes one rule of the words from "(" to ")". The results have no Fault yet.
func joinSelectors(words []string) (rules []RuleError, err error) {
	for i := 0; i < len(words); i++ {
		first := i
		for strings.HasPrefix(words[first], "(") && !strings.HasSuffix(words[i], ")") {
			if i++; i == len(words) {
				return nil, &RuleError{Rule: words[first], Word: first, Fault: FaultUnmatched}
			}
		}
		rules = append(rules, RuleError{Rule: strings.Join(words[first:i+1], " "), Word: first})
	}
	return rules, nil
}

func (e Editor) applyToUser(r *Rules, rule string) Fault {
	switch word := lower(rule); {
	case word == "":
	case word == "on", word == "off":
		r.enabled = word == "on"
	case word == "sanitize-payload", word == "skip-sanitize-payload":
		r.skipsSanitizing = word != "sanitize-payload"
	case word == "nopass", word == "resetpass":
		r.noPassword, r.passwords = word == "nopass", nil
	case word == "clearselectors":
		r.selectors = r.selectors[:1]
	case word == "reset":
		*r = *e.fresh()
	case strings.ContainsRune("><#!", rune(rule[0])):
		return r.applyPassword(rule[0], rule[1:])
	case rule[0] == '(':
		s := Selector{allChannels: e.AllChannels}
		for _, inner := range Words(rule[1 : len(rule)-1]) {
			if strings.HasSuffix(inner, ")") {
				return faultSyntax // it would end the selector when the rules are read from a file
			}
			if fault := e.applyToSelector(&s, inner); fault != "" {
				return fault
			}
		}
		r.selectors = append(r.selectors, s)
	default:
		return e.applyToSelector(&r.selectors[0], rule)
	}
	return ""
}

func (r *Rules) applyPassword(sign byte, text string) Fault {
	hash := passwordHash(sha256.Sum256([]byte(text)))
	if sign == '#' || sign == '!' {
		decoded, err := hex.DecodeString(text)
		if err != nil || len(decoded) != len(hash) || text != lower(text) {
			return faultHash
		}
		hash = passwordHash(decoded)
	}
	switch i := slices.Index(r.passwords, hash); {
	case sign == '>' || sign == '#':
		if r.noPassword = false; i < 0 {
			r.passwords = append(r.passwords, hash)
		}
	case i < 0:
		return faultNoPassword
	default:
		r.passwords = slices.Delete(r.passwords, i, i+1)
	}
	return ""
}

func (e Editor) applyToSelector(s *Selector, rule string) Fault {
	switch word := lower(rule); {
	case word == "allkeys", word == "~*", word == "resetkeys":
		s.allKeys, s.keys = word != "resetkeys", nil
	case word == "allchannels", word == "&*", word == "resetchannels":
		s.allChannels, s.channels = word != "resetchannels", nil
	case word == "allcommands", word == "+@all":
		s.commands, s.fromAll, s.firstArguments, s.commandRules = everyCommand, true, nil, nil
	case word == "nocommands", word == "-@all":
		s.commands, s.fromAll, s.firstArguments, s.commandRules = commandSet{}, false, nil, nil
	case rule[0] == '~', rule[0] == '%':
		return s.addKeys(rule)
	case rule[0] == '&':
		return s.addChannels(rule[1:])
	case rule[0] == '+', rule[0] == '-':
		return s.applyCommandRule(e.Catalog, word)
	default:
		return faultSyntax
	}
	return ""
}

func (s *Selector) addKeys(rule string) Fault {
	if s.allKeys {
		return faultAfterAllKeys
	}
	letters, text, found := strings.Cut(rule, "~")
	access := FullAccess
	if letters != "" {
		letters, access = lower(letters[1:]), NoAccess
		if strings.Contains(letters, "r") {
			access |= ReadAccess
		}
		if strings.Contains(letters, "w") {
			access |= WriteAccess
		}
	}
	if !found || access == NoAccess || strings.Trim(letters, "rw") != "" || !IsOneWord(text) {
		return faultSyntax
	}
	if i := slices.IndexFunc(s.keys, func(p keyPattern) bool { return p.text == text }); i >= 0 {
		s.keys[i].access |= access
	} else {
		s.keys = append(s.keys, keyPattern{newGlob(text), access})
	}
	return ""
}

func (s *Selector) addChannels(text string) Fault {
	switch {
	case s.allChannels:
		return faultAfterAllChannels
	case !IsOneWord(text):
		return faultSyntax
	case !slices.ContainsFunc(s.channels, func(g glob) bool { return g.text == text }):
		s.channels = append(s.channels, newGlob(text))
	}
	return ""
}

// applyCommandRule takes a sign and then a category, a command, a subcommand or a first argument, in lower case.
func (s *Selector) applyCommandRule(catalog *Catalog, rule string) Fault {
	name, allow := rule[1:], rule[0] == '+'
	if id, known := catalog.byName[name]; known {
		s.setCommand(catalog, id, allow)
	} else if category, isCategory := strings.CutPrefix(name, "@"); isCategory {
		wanted := CategoryNamed(category)
		if wanted == 0 {
			return faultUnknownName
		}
		for id, entry := range catalog.commands {
			if entry.categories&wanted != 0 {
				s.setCommand(catalog, CommandID(id), allow)
			}
		}
	} else if fault := s.applyFirstArgument(catalog, name, allow); fault != "" && !isOnlyInRedis(name) {
		return fault
	}
	s.commandRules = append(slices.DeleteFunc(s.commandRules, func(earlier string) bool {
		return earlier[1:] == name || strings.HasPrefix(earlier[1:], name+"|")
	}), rule)
	return ""
}

func (s *Selector) setCommand(catalog *Catalog, id CommandID, allow bool) {
	s.commands.put(id, allow)
	for _, sub := range catalog.commands[id].subcommands {
		s.commands.put(sub, allow)
	}
	s.firstArguments = slices.DeleteFunc(s.firstArguments, func(a firstArgument) bool { return a.command == id })
}

func (s *Selector) applyFirstArgument(catalog *Catalog, name string, allow bool) Fault {
	bar := strings.LastIndexByte(name, '|')
	if bar < 0 || !allow {
		return faultUnknownName
	}
	command, word := name[:bar], name[bar+1:]
	switch id, known := catalog.byName[command]; {
	case !known && !isOnlyInRedis(command):
		return faultUnknownName
	case strings.Contains(command, "|"):
		return faultSubcommandArg
	case word == "" || !IsOneWord(word):
		return faultSyntax
	case !known: // as in "+debug|sleep"
	case len(catalog.commands[id].subcommands) > 0:
		return faultUnknownName
	case !s.hasFirstArgument(id, []byte(word)):
		s.firstArguments = append(s.firstArguments, firstArgument{id, word})
	}
	return ""
}

const spaces = " \t\n\v\f\r"

// Words splits text at ASCII white space. Other spaces may be part of a password.
func Words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(spaces, r) })
}

// IsOneWord reports whether a name or pattern can be written to a file and read again.
func IsOneWord(text string) bool { return !strings.ContainsAny(text, spaces+"\x00") }
