package token

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/golang-jwt/jwt/v5"
)

// MaxSubjectBytes is the longest sub.
const MaxSubjectBytes = 256

const (
	maxInfoBytes = 2 << 10
	// clockSkew is how early a token may come. Many libraries set nbf to the moment of signing,
	// by a clock that may be ahead of the node's.
	clockSkew = 5 * time.Second
	// lastSecond ends the year 9999. A later time was given in milliseconds, and would never come.
	lastSecond = 253402300799
)

// rawClaims is a token's claims by their exact names. A struct would also take "SUB" for "sub",
// and an identity provider may let its users name claims of their own.
type rawClaims struct {
	jwt.RegisteredClaims // empty; its methods make this a jwt.Claims
	byName               map[string]json.RawMessage
}

// UnmarshalJSON implements json.Unmarshaler.
func (c *rawClaims) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, &c.byName) }

// get returns nil for a claim that is absent or null.
func (c *rawClaims) get(name string) json.RawMessage {
	if raw := c.byName[name]; string(raw) != "null" {
		return raw
	}
	return nil
}

func (c *rawClaims) grant(now time.Time, audience, issuer string) (g *Grant, err error) {
	g = new(Grant)
	if g.Expires, err = c.lifetime(now); err != nil {
		return nil, err
	}
	if err = c.checkParties(audience, issuer); err != nil {
		return nil, err
	}
	if g.Subject, err = c.subject(); err != nil {
		return nil, err
	}
	if g.Info, err = c.info(); err != nil {
		return nil, err
	}
	subscribe, err := c.list("subscribe")
	if err != nil {
		return nil, err
	}
	publish, err := c.list("publish")
	if err != nil {
		return nil, err
	}
	g.subscribe, g.publish = newGlobs(subscribe), newGlobs(publish)
	return g, nil
}

// lifetime returns the token's end, if it is good now.
func (c *rawClaims) lifetime(now time.Time) (time.Time, error) {
	end, err := c.time("exp")
	if err != nil {
		return end, err
	}
	start, err := c.time("nbf")
	switch {
	case err != nil:
	case end.IsZero():
		err = errors.New("the token has no exp")
	case !now.Before(end):
		err = ErrExpired
	case now.Add(clockSkew).Before(start):
		err = errors.New("the token is not valid yet (nbf)")
	}
	return end, err
}

// time returns the zero time for an absent claim.
func (c *rawClaims) time(name string) (time.Time, error) {
	raw := c.get(name)
	if raw == nil {
		return time.Time{}, nil
	}
	var seconds float64
	if json.Unmarshal(raw, &seconds) != nil || seconds < 0 || seconds > lastSecond {
		return time.Time{}, fmt.Errorf("the token's %s is not a number of seconds since 1970", name)
	}
	return time.UnixMilli(int64(math.Round(seconds * 1000))), nil
}

func (c *rawClaims) checkParties(audience, issuer string) error {
	if audience != "" {
		if named, err := c.list("aud"); err != nil || !slices.Contains(named, audience) {
			return errors.New("the token is for another audience (aud)")
		}
	}
	if issuer != "" {
		var named string
		if json.Unmarshal(c.get("iss"), &named) != nil || named != issuer {
			return errors.New("the token is from another issuer (iss)")
		}
	}
	return nil
}

// subject also takes a whole number, since many backends pass on the id from their database.
func (c *rawClaims) subject() (string, error) {
	raw := c.get("sub")
	subject := string(raw)
	if isNumber := strings.Trim(subject, "-0123456789") == ""; !isNumber && (!utf8.Valid(raw) || json.Unmarshal(raw, &subject) != nil) {
		return "", errors.New("the token's sub is neither text nor a whole number")
	}
	switch {
	case subject == "":
		return "", errors.New("the token has no sub")
	case len(subject) > MaxSubjectBytes:
		return "", fmt.Errorf("the token's sub is longer than %d bytes", MaxSubjectBytes)
	}
	return subject, nil
}

func (c *rawClaims) info() ([]byte, error) {
	raw := c.get("info")
	if raw == nil {
		return nil, nil
	}
	// It goes into text frames as it is, and a browser closes on one that is not UTF-8.
	var compact bytes.Buffer
	if !utf8.Valid(raw) || json.Compact(&compact, raw) != nil {
		return nil, errors.New("the token's info is not UTF-8")
	}
	if compact.Len() > maxInfoBytes {
		return nil, fmt.Errorf("the token's info is longer than %d bytes", maxInfoBytes)
	}
	return bytes.Clone(compact.Bytes()), nil
}

// list takes one string for a list of one.
func (c *rawClaims) list(name string) ([]string, error) {
	var entries jwt.ClaimStrings
	if raw := c.get(name); raw != nil && json.Unmarshal(raw, &entries) != nil {
		return nil, fmt.Errorf("the token's %s is not a list of strings", name)
	}
	return entries, nil
}
